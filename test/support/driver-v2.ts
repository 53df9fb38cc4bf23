import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseModel } from "../../src/host/models.ts";
import type { Rule } from "../../src/host/rules.ts";
import type { RawEvent, RawMessage, RawSession } from "../../src/host/v2/api.ts";
import { fromRawRules, toRawRules } from "../../src/host/v2/permissions.ts";
import { RPC, type RpcEvents } from "../../src/host/v2/rpc.ts";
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
import { npmEnvironment } from "./install.ts";
import { call, type ScriptedModel } from "./model.ts";
import { Changes, followEvents, freePort, startServer } from "./process.ts";
import { MODELS } from "./providers/index.ts";
import { PROJECT, type Sandbox } from "./sandbox.ts";

/** These would poll their servers' usual ports on this machine. */
const LOCAL_PROVIDERS = ["ollama", "lmstudio", "vllm"].map((name) => `-opencode.provider.${name}`);

const mapValues = <From, To>(record: Record<string, From> = {}, change: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

function toRuleset(permissions: Setup["permission"] = {}) {
  const rules = Object.entries(permissions).flatMap(([permission, given]) =>
    Object.entries(typeof given === "string" ? { "*": given } : given).map(([pattern, action]) => {
      return { permission, pattern, action } as Rule;
    }),
  );
  return toRawRules(rules);
}

function toSeen({ id, parentID, title = "", agent, model, location: { directory } }: RawSession): SeenSession {
  const name = model && `${model.providerID}/${model.id}`;
  return { id, parentID, title, agent, directory, model: name, variant: model?.variant };
}

function toUserMessage({
  type,
  text = "",
  description = "",
  metadata,
}: {
  type: string;
  text?: string;
  description?: string;
  metadata?: Record<string, unknown>;
}): SeenMessage {
  const visible = type === "user" ? text : description;
  return { role: "user", text, visible, wakes: wakes({ metadata }) || undefined, tools: [] };
}

const filesOf = ({ attachments = [] }: Using) => attachments.map(({ url, filename }) => ({ uri: url, name: filename }));

export class DriverV2 implements Driver {
  readonly version = 2;
  /** BOOMERANG_OPENCODE_V2 names another 2.x binary to test. */
  readonly binary =
    process.env.BOOMERANG_OPENCODE_V2 ?? path.join(PROJECT, "node_modules/@opencode/cli/bin/opencode.exe");
  readonly toasts: string[] = [];
  readonly asks: SeenAsk[] = [];
  readonly tools = {
    bash: (command: string) => call("shell", { command }),
    write: (path: string, content: string) => call("write", { path, content }),
    read: (path: string) => call("read", { path, offset: 1 }),
    delegate: (agent: string, prompt: string, sessionID?: string) =>
      call("subagent", { description: "Help", agent, prompt, sessionID }),
    question: (question: string) =>
      call("question", {
        questions: [{ question, header: "Choice", options: [{ label: "Yes", description: "Go on" }] }],
      }),
  };
  pid = 0;
  /** For a terminal to attach with `--server` and OPENCODE_PASSWORD. */
  url = "";
  readonly password = crypto.randomUUID();
  /** Each event of the host's. */
  readonly events: RawEvent[] = [];
  readonly commandErrors: string[] = [];
  private readonly headers = { authorization: `Basic ${btoa(`opencode:${this.password}`)}` };
  private readonly changes = new Changes();
  private readonly busy = new Set<string>();
  private readonly progress = new Map<string, string>();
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
    const providers = mapValues<Record<string, number>, object>(PROVIDERS, (models, id) => ({
      package: "@opencode/ai/providers/openai-compatible",
      settings: { baseURL: this.model.urlFor(id), apiKey: "none" },
      models: mapValues(models, (context, name) => ({
        name: `Scripted ${name}`,
        cost: name === "free" ? undefined : { input: 1, output: 2 },
        variants: [{ id: "high", body: { reasoning_effort: "high" } }],
        capabilities: { tools: true, input: ["text", "image"], output: ["text"] },
        limit: { context: context === 1_000_000 ? 1e8 : context, output: 1000 },
      })),
    }));
    for (const id of standIns ? Object.keys(MODELS) : [])
      providers[id] = {
        settings: { baseURL: this.model.urlFor(id), apiKey: "none", ...(id === "openai" && { transport: "http" }) },
      };
    const allowed = Object.keys(providers).map((resource) => ({ action: "provider.use", resource, effect: "allow" }));
    const whole = {
      model: "alpha/main",
      providers,
      policies: [{ action: "provider.use", resource: "*", effect: "deny" }, ...allowed],
      permissions: toRuleset(permission),
      agents: mapValues(agents, (one) => ({
        system: one.prompt,
        mode: one.mode,
        model: one.model,
        permissions: toRuleset(one.permission),
      })),
      commands,
      mcp: { servers: describeServers(this.sandbox.home, servers) },
      snapshots,
      formatter: false,
      lsp: false,
      update: "disable",
      ...config,
      plugins: [
        ...LOCAL_PROVIDERS,
        // The stand-ins are for seeing what is done with real errors, under the host's real waits.
        ...(standIns ? [] : [path.join(import.meta.dir, "quick-retries")]),
        ...(plugin === null ? [] : [{ package: plugin, options }]),
        ...((config?.plugins as unknown[] | undefined) ?? []),
      ],
    };
    writeFileSync(path.join(this.sandbox.configFolder, "opencode.json"), JSON.stringify(whole, null, 2));
  }

  /** `plugin add` takes only registry and git specs. A folder or a tarball is written into the config. */
  async install(spec: string): Promise<void> {
    const { env, workspace: cwd, configFolder } = this.sandbox;
    Object.assign(env, npmEnvironment());
    if (spec.includes("git+")) {
      const adding = Bun.spawn([this.binary, "plugin", "add", spec], { cwd, env, stdin: "ignore", stderr: "pipe" });
      if ((await adding.exited) !== 0) throw new Error(await adding.stderr.text());
      return;
    }
    const file = path.join(configFolder, "opencode.json");
    const config = JSON.parse(readFileSync(file, "utf8"));
    writeFileSync(file, JSON.stringify({ ...config, plugins: [...config.plugins, spec] }));
  }

  async start(): Promise<void> {
    const port = await freePort();
    // The host would load the plugin again, in mid-test, whenever a file of the checkout is saved.
    const env = { ...this.sandbox.env, OPENCODE_PASSWORD: this.password, OPENCODE_DISABLE_FILEWATCHER: "1" };
    const argv = [this.binary, "serve", "--hostname", "127.0.0.1", "--port", String(port)];
    this.server = await startServer(argv, this.directory, env, /listening on/);
    this.pid = this.server.pid;
    this.url = `http://127.0.0.1:${port}`;
    await followEvents<RawEvent>(`${this.url}/api/event`, this.headers, (event) => this.hear(event));
    // A directory's plugins load when it is first used, and an RPC call waits for that.
    await this.rpc("none", {}).catch(() => {});
  }

  async kill(): Promise<void> {
    await this.server?.kill();
    this.busy.clear();
  }

  /** Any route of the host's, below /api. */
  async request<Body = undefined>(method: string, route: string, body?: object): Promise<Body> {
    const headers = { ...this.headers, "content-type": "application/json" };
    const init = { method, headers, body: body && JSON.stringify(body), timeout: false };
    const response = await fetch(`${this.url}/api/${route}`, init);
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${route}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : (undefined as Body);
  }

  /** Calls the server half as the terminal half does. */
  async rpc<Output>(method: string, input: object): Promise<Output> {
    const route = `rpc/${RPC.id}/${method}?location[directory]=${encodeURIComponent(this.directory)}`;
    return (await this.request<{ output: Output }>("POST", route, { input })).output;
  }

  until = <T>(check: () => T | Promise<T>) => this.changes.until(check);
  isBusy = (sessionID: string) => this.busy.has(sessionID);

  async createChat(rules?: unknown): Promise<string> {
    const permissions = rules ? toRawRules(rules as Rule[]) : undefined;
    const chat = { title: "Test chat", location: { directory: this.directory }, permissions };
    return (await this.request<{ data: RawSession }>("POST", "session", chat)).data.id;
  }

  async prompt(sessionID: string, text: string, using: Using = {}): Promise<void> {
    await this.select(sessionID, using);
    await this.request("POST", `session/${sessionID}/prompt`, { text, files: filesOf(using) });
    await this.rest(sessionID);
  }

  async command(sessionID: string, name: string, text: string, using: Using = {}): Promise<void> {
    const wasBusy = await this.isActive(sessionID);
    await this.select(sessionID, using);
    await this.request("POST", `session/${sessionID}/command`, { name, text, files: filesOf(using) }).catch((error) => {
      // With no terminal half, a command's reply comes back as an error.
      if (!error.message.includes("CommandExecutionError")) throw error;
      this.commandErrors.push(error.message);
    });
    // A command typed during a turn need not wait for that turn.
    if (!wasBusy) await this.rest(sessionID);
  }

  post = (sessionID: string, text: string) =>
    this.request("POST", `session/${sessionID}/prompt`, { text, resume: false });
  abort = (sessionID: string) => this.request("POST", `session/${sessionID}/interrupt`);
  remove = (sessionID: string) => this.request("DELETE", `session/${sessionID}`);

  async compact(sessionID: string): Promise<void> {
    await this.request("POST", `session/${sessionID}/compact`, {});
    await this.rest(sessionID);
  }

  async undo(sessionID: string): Promise<void> {
    const from = await this.undoneFrom(sessionID);
    const { data } = await this.request<{ data: RawMessage[] }>(
      "GET",
      `session/${sessionID}/message?order=desc&limit=200`,
    );
    const standing = data.slice(data.findIndex(({ id }) => id === from) + 1);
    const messageID = standing.find(({ type }) => type === "user")?.id;
    await this.request("POST", `session/${sessionID}/revert/stage`, { messageID });
  }

  redo = (sessionID: string) => this.request("DELETE", `session/${sessionID}/revert`);
  isUndone = async (sessionID: string) => !!(await this.undoneFrom(sessionID));

  private async undoneFrom(sessionID: string): Promise<string | undefined> {
    return (await this.request<{ data: RawSession }>("GET", `session/${sessionID}`)).data.revert?.messageID;
  }

  answer({ id, sessionID, permission }: SeenAsk, decision: "once" | "reject", words?: string): Promise<void> {
    if (permission !== "question")
      return this.request("POST", `session/${sessionID}/permission/${id}/reply`, { decision, message: words });
    if (decision === "reject") return this.request("DELETE", `session/${sessionID}/form/${id}`);
    return this.request("POST", `session/${sessionID}/form/${id}/reply`, { answer: { q0: words ?? "Yes" } });
  }

  switchServer = (name: string, isOn: boolean) =>
    this.request(
      "POST",
      `experimental/mcp/${name}/${isOn ? "connect" : "disconnect"}?location[directory]=${encodeURIComponent(this.directory)}`,
    );
  clone = async (sessionID: string) =>
    (await this.request<{ data: RawSession }>("POST", `session/${sessionID}/fork`, {})).data.id;
  sessions = () => this.list("");
  children = (sessionID: string) => this.list(`&parentID=${sessionID}`);

  /** What waits in the session's inbox comes last, as in the terminal. */
  async messages(sessionID: string): Promise<SeenMessage[]> {
    type Waiting = { id: string; type: string; payload: { text?: string; description?: string } };
    const { data: waiting } = await this.request<{ data: Waiting[] }>("GET", `session/${sessionID}/inbox`);
    const stored: RawMessage[] = [];
    for (let query = "order=asc"; ; ) {
      type Page = { data: RawMessage[]; cursor: { next?: string } };
      const { data, cursor } = await this.request<Page>("GET", `session/${sessionID}/message?limit=200&${query}`);
      stored.push(...data);
      if (data.length < 200 || !cursor.next) break;
      query = `cursor=${cursor.next}`;
    }
    const pending = waiting.filter(({ id, payload }) => payload.text && !stored.some((one) => one.id === id));
    return [
      ...stored.flatMap((message) => this.toSeenMessage(message)),
      ...pending.map(({ type, payload }) => toUserMessage({ type, ...payload })),
    ];
  }

  private toSeenMessage(message: RawMessage): SeenMessage[] {
    if (message.type === "user" || message.type === "synthetic") return [toUserMessage(message)];
    if (message.type !== "assistant") return [];
    const textOf = (parts: { type: string; text?: string }[]) =>
      parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
    const tools = message.content.flatMap((part) => {
      if (part.type !== "tool") return [];
      const { name, state, id } = part;
      const output =
        state.status === "completed" ? textOf(state.content) : state.status === "error" ? state.error.message : "";
      return [
        {
          name,
          status: state.status,
          output,
          progress: state.status === "running" ? this.progress.get(id) : undefined,
        },
      ];
    });
    return [{ role: "assistant", text: textOf(message.content), visible: textOf(message.content), tools }];
  }

  private async list(filter: string): Promise<SeenSession[]> {
    const { data } = await this.request<{ data: RawSession[] }>("GET", `session?limit=1000${filter}`);
    return data.sort((a, b) => a.time.created - b.time.created).map(toSeen);
  }

  /** The agent and the model belong to the session, not to a message. */
  private async select(sessionID: string, { agent, model, variant }: Using): Promise<void> {
    if (agent) await this.request("POST", `session/${sessionID}/agent`, { agent });
    if (!model && !variant) return;
    const { providerID, modelID: id } = parseModel(model ?? "alpha/main");
    await this.request("POST", `session/${sessionID}/model`, { model: { providerID, id, variant } });
  }

  private async rest(sessionID: string): Promise<void> {
    await this.request("POST", `experimental/session/${sessionID}/wait`);
    // The events come by another connection, a little later.
    await this.until(async () => !this.isBusy(sessionID) || (await this.isActive(sessionID)));
  }

  private async isActive(sessionID: string): Promise<boolean> {
    return sessionID in (await this.request<{ data: object }>("GET", "session/active")).data;
  }

  private hear(event: RawEvent): void {
    const { type, data } = event;
    if (this.model.recording) this.events.push(event);
    if (type === `rpc.${RPC.id}.notice`) {
      const { title = "boomerang", message } = (data as RpcEvents["notice"]).notice;
      this.toasts.push(`${title}: ${message}`);
    }
    if (type === "session.execution.started") this.busy.add(data.sessionID);
    else if (type.startsWith("session.execution.")) this.busy.delete((data as { sessionID: string }).sessionID);
    if (type === "session.tool.progress") this.progress.set(data.id, data.metadata.progress as string);
    if (type === "permission.asked") {
      const [{ permission }] = fromRawRules([{ action: data.action, resource: "*", effect: "ask" }]);
      this.asks.push({
        id: data.id,
        sessionID: data.sessionID,
        permission,
        patterns: data.resources,
        title: data.metadata?.title as string | undefined,
      });
    }
    if (type === "form.created")
      this.asks.push({ id: data.form.id, sessionID: data.form.sessionID, permission: "question", patterns: [] });
    this.changes.announce();
  }
}
