import type { Driver, SeenAsk, Setup, Using } from "./driver.ts";
import { DriverV1 } from "./driver-v1.ts";
import { DriverV2 } from "./driver-v2.ts";
import { call, ScriptedModel, type Step } from "./model.ts";
import { Sandbox } from "./sandbox.ts";

const DRIVERS = { 1: DriverV1, 2: DriverV2 };
export type Version = keyof typeof DRIVERS;

/** BOOMERANG_HOST picks the OpenCode version that the end-to-end tests run on. */
export const HOST = Number(process.env.BOOMERANG_HOST ?? 1) as Version;

/** The real OpenCode in a sandbox, talking to a scripted model. */
export class OpenCode {
  readonly model = new ScriptedModel();
  readonly sandbox: Sandbox;
  readonly host: Driver;

  constructor(
    private setup: Setup = {},
    private readonly version: Version = HOST,
  ) {
    this.sandbox = new Sandbox(setup.files, { git: setup.git });
    Object.assign(this.sandbox.env, setup.env);
    this.host = this.anotherHost();
    this.host.writeConfig(setup);
  }

  /** An OpenCode process, not yet started, on this home and workspace. */
  anotherHost(): Driver {
    return new DRIVERS[this.version](this.sandbox, this.model, this.sandbox.path(this.setup.subfolder ?? ""));
  }

  get tools(): Driver["tools"] {
    return this.host.tools;
  }

  script(...steps: Step[]): string {
    return this.model.script(...steps);
  }

  async chat(rules?: Parameters<Driver["createChat"]>[0]): Promise<Chat> {
    return new Chat(this, await this.host.createChat(rules));
  }

  /** Runs one fork from a new chat, and returns the tool's result. */
  async fork(steps: Step[], input: object = {}, using?: Using) {
    const chat = await this.chat();
    const task = this.script(...steps);
    return { chat, task, result: await chat.call("fork_session", { prompt: task, ...input }, using) };
  }

  toast(text: string | RegExp): Promise<string> {
    const shows = (toast: string) => (typeof text === "string" ? toast.includes(text) : text.test(toast));
    return this.host.until(() => this.host.toasts.find(shows));
  }

  /** The oldest ask that this has not returned before. */
  nextAsk(): Promise<SeenAsk> {
    return this.host.until(() => this.host.asks.shift());
  }

  /** Kills OpenCode with SIGKILL, and starts it again on the same home. */
  async restart(changes: Setup = {}): Promise<void> {
    await this.host.kill();
    this.setup = { ...this.setup, ...changes };
    Object.assign(this.sandbox.env, changes.env);
    this.host.writeConfig(this.setup);
    await this.host.start();
  }

  async stop(): Promise<void> {
    await this.host.kill();
    this.model.stop();
    this.sandbox.remove();
  }

  [Symbol.asyncDispose] = () => this.stop();
}

export class Chat {
  constructor(
    private readonly opencode: OpenCode,
    readonly id: string,
    private readonly host: Driver = opencode.host,
  ) {}

  say = (text: string, using?: Using) => this.host.prompt(this.id, text, using);
  command = (name: string, text: string, using?: Using) => this.host.command(this.id, name, text, using);
  messages = () => this.host.messages(this.id);
  children = () => this.host.children(this.id);
  undo = () => this.host.undo(this.id);
  redo = () => this.host.redo(this.id);
  abort = () => this.host.abort(this.id);

  /** Makes the model call one tool, and returns its output or error. */
  async call(tool: string, input: unknown, using?: Using): Promise<string> {
    await this.say(this.opencode.script(call(tool, input)), using);
    return this.lastResult();
  }

  async lastResult(): Promise<string> {
    return (await this.messages()).flatMap(({ tools }) => tools).at(-1)?.output ?? "";
  }

  /** What a stopped call had to say. 1.x has it as the call's output, and 2.x as a message after it. */
  stoppedResult(): Promise<string> {
    return this.host.until(async () => {
      const text = this.host.version === 1 ? await this.lastResult() : (await this.messages()).at(-1)?.text;
      return text?.match(/^(task|race)_id[\s\S]*/)?.[0];
    });
  }

  /** Waits for a message that holds `text`, and for the chat to come to rest. */
  async received(text: string): Promise<string> {
    const message = await this.host.until(async () => {
      const all = await this.messages();
      const at = all.findIndex((one) => one.text.includes(text));
      // The chat still looks at rest just after a message that will wake it.
      const isDue = all[at]?.wakes && !all.slice(at).some(({ role }) => role === "assistant");
      return isDue ? undefined : all[at];
    });
    await this.host.until(async () => !(await this.host.askIfBusy?.(this.id)) && !this.host.isBusy(this.id));
    return message.text;
  }
}

export async function startOpenCode(setup?: Setup, version?: Version): Promise<OpenCode> {
  const opencode = new OpenCode(setup, version);
  await opencode.host.start();
  return opencode;
}

/** The value of a result line such as `status: done`. */
export function field(result: string, name: string): string {
  return new RegExp(`^${name}: (.*)$`, "m").exec(result)?.[1] ?? `(no ${name} in: ${result})`;
}
