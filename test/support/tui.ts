// The real OpenCode's terminal UI in a private multiplexer, with the plugin installed from a tarball.
import { afterAll, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Setup } from "./driver.ts";
import { installPlugin, npmEnvironment, packedSpec } from "./install.ts";
import { call, type Step } from "./model.ts";
import { type MultiplexerName, startTerminal, type Terminal } from "./multiplexers.ts";
import { HOST, OpenCode } from "./opencode.ts";

const TIMEOUT_MS = 90_000;

export interface Launch {
  width?: number;
  height?: number;
  multiplexer?: MultiplexerName;
  args?: string[];
  env?: Record<string, string>;
}

type Text = string | RegExp;
type Sight = Text | { text: Text; times: number };

/** For `see`: exactly once, and not at all. */
export const once = (text: Text): Sight => ({ text, times: 1 });
export const no = (text: Text): Sight => ({ text, times: 0 });

function shows(screen: string, sight: Sight): boolean {
  const count = (text: Text) =>
    typeof text === "string"
      ? screen.split(text).length - 1
      : [...screen.matchAll(new RegExp(text, `${text.flags}g`))].length;
  return typeof sight === "object" && "times" in sight ? count(sight.text) === sight.times : count(sight) > 0;
}

/** With its name in front, or 1.x would install the tarball again for each directory, attempts' worktrees included. */
const namedSpec = () => `opencode-boomerang@${packedSpec()}`;

/** Installs once, for any number of terminals. */
export class Installation {
  readonly oc: OpenCode;
  private options: unknown;

  constructor(private readonly setup: Setup = {}) {
    this.oc = new OpenCode({ ...setup, plugin: null });
  }

  async install(): Promise<void> {
    // 2.x installs what its config names when it starts.
    if (HOST === 1) await installPlugin(this.oc.host.binary, this.oc.sandbox, namedSpec());
    else Object.assign(this.oc.sandbox.env, npmEnvironment());
    this.configure();
    this.stopAnimations();
  }

  /** Redrawing a spinner takes most of a core. */
  private stopAnimations(): void {
    const { home, configFolder } = this.oc.sandbox;
    const [file, settings] =
      HOST === 1
        ? [path.join(home, ".local/state/opencode/kv.json"), { animations_enabled: false }]
        : [path.join(configFolder, "cli.json"), { animations: false }];
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify(settings));
  }

  configure(options: unknown = this.setup.options): void {
    // A running 2.x loads its plugins again when the file is written.
    if (options !== this.options) this.oc.host.writeConfig({ ...this.setup, options, plugin: namedSpec() });
    this.options = options;
  }

  async launch({ multiplexer = "tmux", width = 100, height = 36, args, env }: Launch = {}): Promise<Tui> {
    const { host, sandbox } = this.oc;
    // Without the flag, 2.x would leave a background service behind.
    const command = [host.binary, ...(args ?? (HOST === 2 ? ["--standalone"] : []))];
    const options = { command, env: { ...sandbox.env, ...env }, cwd: sandbox.workspace, width, height };
    const tui = new Tui(this.oc, await startTerminal(multiplexer, options));
    // A run that bails out skips its hooks, and tmux would keep OpenCode alive.
    const { directory } = tui.terminal;
    process.on("exit", () => spawnSync(`${directory}/tmux`, ["-S", `${directory}/tmux.socket`, "kill-server"]));
    // On 2.x the first start installs the plugin's dependencies.
    await tui.terminal.waitForText(/Scripted \w+/, 2 * TIMEOUT_MS).catch(async (error) => {
      await tui.stop();
      throw error;
    });
    tui.terminal.noteProcesses();
    return tui;
  }
}

type Define = (title: string, body: (tui: Tui) => Promise<void>) => void;
/** `anyHost` is for a flow that touches nothing in which the hosts differ, and runs on one of them. */
export type Flow = Define & { anyHost: Define };

/**
 * Tests that each start on the home screen, at 80 columns, with the default model, a clean tree, and no race or rating.
 * Starting a terminal takes seconds, so one is handed on, but only by a test that passed and left no fork running.
 */
export function shareTerminal(installation: Installation): Flow {
  const { sandbox } = installation.oc;
  const start = sandbox.git("rev-parse", "HEAD");
  let kept: Tui | undefined;
  afterAll(() => kept?.stop());
  const flow: Define = (title, body) =>
    test(title, async () => {
      sandbox.git("reset", "-q", "--hard", start);
      sandbox.git("clean", "-qfd");
      // A test that failed may have left forks to recover, or the file that two forks wait on.
      const left = [path.join(sandbox.data, "running"), path.join(sandbox.home, "waiting")];
      const stored = [sandbox.path(".git/boomerang/races"), path.join(sandbox.data, "history.jsonl")];
      for (const name of kept ? stored : [...stored, ...left]) rmSync(name, { recursive: true, force: true });
      installation.configure();
      const isNew = !kept;
      const tui = kept ?? (await installation.launch({ width: 80, height: 30 }));
      kept = undefined;
      try {
        // OpenCode remembers the model that a test which failed had chosen.
        if (isNew) await tui.reset();
        await body(tui);
        await tui.reset();
        kept = tui;
      } finally {
        if (!kept) await tui.stop();
      }
    }, 300_000);
  return Object.assign(flow, { anyHost: (title, body) => HOST === 2 && flow(title, body) });
}

/** Acts as a user would, through keys and the screen alone. */
export class Tui {
  constructor(
    readonly oc: OpenCode,
    readonly terminal: Terminal,
  ) {}

  screen = () => this.terminal.capture();
  stop = () => this.terminal.stop();

  /**
   * Waits for one screen that shows all of these. It returns nothing to assert on, because a screen that has some of
   * what is expected may be only half drawn.
   */
  see(...expected: Sight[]): Promise<void> {
    return this.watch((screen) => expected.every((one) => shows(screen, one)), `Expected ${Bun.inspect(expected)}`);
  }

  /** Waits for a screen that shows none of these. */
  lose(...expected: Text[]): Promise<void> {
    return this.see(...expected.map(no));
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.terminal.press(key);
  }

  /** Presses a key, waits for its dialog, and answers that. */
  async confirm(key: string, sights: Sight[], answer = "Enter"): Promise<void> {
    await this.press(key);
    await this.see(...sights);
    await this.press(answer);
  }

  /** Types, and waits for the text's end to show, since an Enter that came with it would count as pasted. */
  async type(text: string): Promise<void> {
    const squeeze = (screen: string) => screen.replace(/[\s┃]/g, "");
    const count = (screen: string) => squeeze(screen).split(squeeze(text).slice(-8)).length;
    const before = count(await this.screen());
    await this.terminal.type(text);
    await this.watch((screen) => count(screen) > before, `Typing "${text}" did not show`);
  }

  async send(text: string): Promise<void> {
    const [, name, rest = text] = /^\/(\w+) (.*)$/s.exec(text) ?? [];
    if (name) await this.typeCommand(name);
    if (rest) await this.type(rest);
    await this.press("Enter");
  }

  /** A command with no arguments. */
  command = (name: string) => this.send(`/${name} `);

  /** Picks a command of the terminal's own from the completion list, by its name and description. */
  async complete(name: string, description: string): Promise<void> {
    await this.terminal.type(`/${name}`);
    await this.see(new RegExp(`┃ +/${name} *(?:\\n| {3})`), description);
    await this.press("Enter");
  }

  async palette(title: string): Promise<void> {
    await this.press("C-p");
    await this.see("Commands");
    await this.terminal.type(title);
    await this.see(new RegExp(`${title}[^]*${title}`));
    await this.press("Enter");
  }

  async switchModel(name: string): Promise<void> {
    await this.palette("Switch model");
    await this.see("Select model");
    await this.type(name);
    await this.lose("Scripted tiny");
    // Of the providers that have it, the first is listed last.
    await this.press("Up", "Enter");
    await this.lose("Select model");
    // It is asked only the first time.
    await this.see(/Select variant|· Scripted/);
    if ((await this.screen()).includes("Select variant")) await this.press("Enter");
    await this.lose("Select variant");
  }

  /**
   * A key right after Escape would be read as Alt and that key, so this waits for `text` to go. It must be text that
   * no toast can cover, such as a hint at the foot of the screen.
   */
  async escape(text: Text): Promise<void> {
    await this.see(text);
    await this.press("Escape");
    await this.lose(text);
  }

  async clearPrompt(text: string): Promise<void> {
    await this.see(text);
    await this.press("C-c");
    await this.lose(text);
  }

  async goHome(): Promise<void> {
    // In one write: sent apart, the host can drop the leader key in between, and type the "n".
    if (!(await this.screen()).includes("Ask anything")) await this.terminal.press("C-x", "n");
    await this.see("Ask anything", /Scripted \w+ \w+/);
  }

  /** Leaves the terminal as it was launched. */
  async reset(): Promise<void> {
    await this.resize(80, 30);
    await this.goHome();
    if (!(await this.screen()).includes("Scripted main alpha")) await this.switchModel("Scripted main");
    await this.see("Ask anything", "Scripted main alpha");
  }

  /** Starts a chat, whose first message gets `answer`. A longer one would be under any toast that is still up. */
  async newChat(answer = "Hello back."): Promise<void> {
    await this.goHome();
    await this.send(`hello ${this.oc.script(answer)}`);
    await this.see(answer);
  }

  /** Makes the chat's model call one tool. */
  callTool(name: string, input: object, then: Step = "Back in the chat."): Promise<void> {
    return this.send(`go ${this.oc.script(call(name, input), then)}`);
  }

  /** tmux only. */
  async resize(width: number, height: number): Promise<void> {
    await this.terminal.run("resize-window", "-x", String(width), "-y", String(height));
  }

  /** OpenCode empties the prompt if its completion list is still open when it finds words after the space. */
  private async typeCommand(name: string): Promise<void> {
    const listed = new RegExp(`┃ /${name} {2,}[a-z]`, "i");
    await this.terminal.type(`/${name}`);
    await this.see(listed, new RegExp(`┃ +/${name} *(?:\\n| {3}|│)`));
    await this.terminal.type(" ");
    await this.lose(listed);
  }

  private async watch(accept: (screen: string) => boolean, failure: string): Promise<void> {
    const deadline = Date.now() + TIMEOUT_MS;
    // Each look starts a process, so a long wait looks less often and leaves the processor to OpenCode.
    for (let pause = 20; ; pause = Math.min(pause * 1.2, 120)) {
      const screen = await this.screen();
      if (accept(screen)) return;
      if (Date.now() > deadline) throw new Error(`${failure} in:\n${screen}`);
      await Bun.sleep(pause);
    }
  }
}
