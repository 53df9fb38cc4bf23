import { writeFileSync } from "node:fs";
import path from "node:path";
import { createOpencodeClient, type GlobalEvent, type Part, type Session } from "@opencode-ai/sdk/v2/client";
import { parseModel } from "../../src/host/models.ts";
import {
  type Driver,
  describeServers,
  PROVIDERS,
  type SeenAsk,
  type SeenMessage,
  type SeenSession,
  type Setup,
  type Using,
  wakes,
} from "./driver.ts";
import { installPlugin } from "./install.ts";
import { call, type ScriptedModel } from "./model.ts";
import { Changes, followEvents, freePort, startServer } from "./process.ts";
import { MODELS } from "./providers/index.ts";
import { PROJECT, type Sandbox } from "./sandbox.ts";

function toSeen({ id, parentID, title, agent, model, directory }: Session): SeenSession {
  return {
    id,
    parentID,
    title,
    agent,
    directory,
    model: model && `${model.providerID}/${model.id}`,
    variant: model?.variant,
  };
}

function toolsIn(parts: Part[]): SeenMessage["tools"] {
  return parts.flatMap((part) => {
    if (part.type !== "tool") return [];
    const { state } = part;
    const output = state.status === "completed" ? state.output : state.status === "error" ? state.error : "";
    return [{ name: part.tool, status: state.status, output, progress: state.input.progress as string | undefined }];
  });
}

const fileParts = ({ attachments = [] }: Using) => attachments.map((file) => ({ type: "file" as const, ...file }));

export class DriverV1 implements Driver {
  readonly version = 1;
  /** BOOMERANG_OPENCODE_V1 names another 1.x binary to test. */
  readonly binary =
    process.env.BOOMERANG_OPENCODE_V1 ?? path.join(PROJECT, "node_modules/opencode-ai/bin/opencode.exe");
  readonly toasts: string[] = [];
  readonly asks: SeenAsk[] = [];
  readonly tools = {
    bash: (command: string) => call("bash", { command, description: "Run it" }),
    write: (filePath: string, content: string) => call("write", { filePath, content }),
    read: (filePath: string) => call("read", { filePath }),
    delegate: (agent: string, prompt: string, task_id?: string) =>
      call("task", { description: "Help", subagent_type: agent, prompt, task_id }),
    question: (question: string) =>
      call("question", {
        questions: [{ question, header: "Choice", options: [{ label: "Yes", description: "Go on" }] }],
      }),
  };
  client = createOpencodeClient();
  pid = 0;
  url = "";
  readonly password = crypto.randomUUID();
  private readonly changes = new Changes();
  private readonly busy = new Set<string>();
  private readonly askDirectories = new Map<string, string>();
  private server?: Awaited<ReturnType<typeof startServer>>;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly model: ScriptedModel,
    private readonly directory: string,
  ) {}

  writeConfig({
    options = {},
    permission,
    agents,
    commands,
    plugin = PROJECT,
    config,
    standIns,
    servers,
    snapshots,
  }: Setup): void {
    const provider = Object.entries(PROVIDERS).map(([id, models]): [string, object] => {
      const described = Object.entries(models).map(([name, context]) => {
        const cost = name === "free" ? undefined : { input: 1, output: 2 };
        const variants = { high: { reasoningEffort: "high" } };
        const modalities = { input: ["text", "image"], output: ["text"] };
        return [
          name,
          {
            name: `Scripted ${name}`,
            cost,
            variants,
            modalities,
            limit: { context: context === 1_000_000 ? 1e8 : context, output: 1000 },
          },
        ];
      });
      const access = { baseURL: this.model.urlFor(id), apiKey: "none" };
      return [id, { npm: "@ai-sdk/openai-compatible", options: access, models: Object.fromEntries(described) }];
    });
    for (const id of standIns ? Object.keys(MODELS) : [])
      provider.push([id, { options: { baseURL: this.model.urlFor(id), apiKey: "none" } }]);
    const whole = {
      model: "alpha/main",
      enabled_providers: provider.map(([id]) => id),
      provider: Object.fromEntries(provider),
      plugin: plugin === null ? [] : [[plugin, options]],
      permission,
      agent: agents,
      command: commands,
      mcp: describeServers(this.sandbox.home, servers),
      snapshot: snapshots,
      formatter: false,
      lsp: false,
      ...config,
    };
    writeFileSync(path.join(this.sandbox.configFolder, "opencode.json"), JSON.stringify(whole, null, 2));
  }

  install = async (spec: string) => void (await installPlugin(this.binary, this.sandbox, spec));

  async start(): Promise<void> {
    const port = await freePort();
    const { password } = this;
    const env = { ...this.sandbox.env, OPENCODE_SERVER_PASSWORD: password };
    const argv = [this.binary, "serve", "--hostname", "127.0.0.1", "--port", String(port)];
    this.server = await startServer(argv, this.directory, env, /listening on/);
    this.pid = this.server.pid;
    const baseUrl = `http://127.0.0.1:${port}`;
    this.url = baseUrl;
    const headers = { authorization: `Basic ${btoa(`opencode:${password}`)}` };
    this.client = createOpencodeClient({ baseUrl, headers, directory: this.directory });
    await followEvents<GlobalEvent>(`${baseUrl}/global/event`, headers, (event) => this.hear(event));
    await this.client.app.agents({}, { throwOnError: true });
  }

  async kill(): Promise<void> {
    await this.server?.kill();
    this.busy.clear();
  }

  until = <T>(check: () => T | Promise<T>) => this.changes.until(check);
  isBusy = (sessionID: string) => this.busy.has(sessionID);
  askIfBusy = async (sessionID: string) =>
    ((await this.client.session.status()).data?.[sessionID]?.type ?? "idle") !== "idle";

  async createChat(permission?: unknown): Promise<string> {
    const { data } = await this.client.session.create(
      { title: "Test chat", permission: permission as never },
      { throwOnError: true },
    );
    return data.id;
  }

  async prompt(sessionID: string, text: string, using: Using = {}): Promise<void> {
    const { agent, model, variant } = using;
    const parts = [{ type: "text" as const, text }, ...fileParts(using)];
    await this.client.session.prompt(
      { sessionID, agent, variant, model: model ? parseModel(model) : undefined, parts },
      { throwOnError: true },
    );
  }

  async command(sessionID: string, command: string, text: string, using: Using = {}): Promise<void> {
    const { agent, model, variant } = using;
    // A command that starts no turn can only say so with an error.
    await this.client.session.command({
      sessionID,
      command,
      arguments: text,
      agent,
      model,
      variant,
      parts: fileParts(using),
    });
  }

  async post(sessionID: string, text: string): Promise<void> {
    await this.client.session.prompt(
      { sessionID, noReply: true, parts: [{ type: "text", text }] },
      { throwOnError: true },
    );
  }

  abort = async (sessionID: string) => void (await this.client.session.abort({ sessionID }));
  remove = async (sessionID: string) => void (await this.client.session.delete({ sessionID }));
  compact = async (sessionID: string, model = "alpha/main") =>
    void (await this.client.session.summarize({ sessionID, ...parseModel(model) }, { throwOnError: true }));

  async undo(sessionID: string): Promise<void> {
    const { session } = this.client;
    const from = (await session.get({ sessionID })).data?.revert?.messageID ?? "~";
    const { data } = await session.messages({ sessionID }, { throwOnError: true });
    const messageID = data.findLast(({ info }) => info.role === "user" && info.id < from)?.info.id;
    await session.revert({ sessionID, messageID }, { throwOnError: true });
  }

  redo = async (sessionID: string) => void (await this.client.session.unrevert({ sessionID }, { throwOnError: true }));
  isUndone = async (sessionID: string) => !!(await this.client.session.get({ sessionID })).data?.revert;

  async answer({ id: requestID, permission }: SeenAsk, reply: "once" | "reject", words?: string): Promise<void> {
    const directory = this.askDirectories.get(requestID);
    if (permission !== "question") await this.client.permission.reply({ requestID, directory, reply, message: words });
    else if (reply === "reject") await this.client.question.reject({ requestID, directory });
    else await this.client.question.reply({ requestID, directory, answers: [[words ?? "Yes"]] });
  }

  switchServer = async (name: string, isOn: boolean) =>
    void (await this.client.mcp[isOn ? "connect" : "disconnect"]({ name }, { throwOnError: true }));
  clone = async (sessionID: string) => (await this.client.session.fork({ sessionID }, { throwOnError: true })).data.id;
  sessions = async () => ((await this.client.session.list({ limit: 1000 })).data ?? []).map(toSeen);
  children = async (sessionID: string) =>
    ((await this.client.session.children({ sessionID })).data ?? [])
      .sort((a, b) => a.time.created - b.time.created)
      .map(toSeen);

  async messages(sessionID: string): Promise<SeenMessage[]> {
    const { data } = await this.client.session.messages({ sessionID }, { throwOnError: true });
    return data.map(({ info, parts }) => ({
      role: info.role,
      text: parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"),
      visible: parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n"),
      wakes: parts.some((part) => part.type === "text" && wakes(part)) || undefined,
      tools: toolsIn(parts),
    }));
  }

  private hear({ directory, payload: event }: GlobalEvent): void {
    if (event.type === "tui.toast.show") this.toasts.push(`${event.properties.title}: ${event.properties.message}`);
    if (event.type === "session.status")
      this.busy[event.properties.status.type === "idle" ? "delete" : "add"](event.properties.sessionID);
    if (event.type === "permission.asked" || event.type === "question.asked") {
      this.askDirectories.set(event.properties.id, directory);
      const title = event.type === "permission.asked" ? (event.properties.metadata.title as string) : undefined;
      this.asks.push({ permission: "question", patterns: [], ...event.properties, title });
    }
    this.changes.announce();
  }
}
