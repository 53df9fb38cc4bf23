// An in-memory host, for orders of events that the real one rarely produces. No turn ends until the test ends it.
import { afterEach, beforeEach } from "bun:test";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { App, ForkEvent } from "../../src/fork/app.ts";
import { guardPrompt } from "../../src/fork/guard/guards.ts";
import { Registry } from "../../src/fork/registry.ts";
import type { Delivery, Host, SpawnRequest, Turn } from "../../src/host/host.ts";
import { parseModel } from "../../src/host/models.ts";
import { ALLOW_ALL } from "../../src/host/rules.ts";
import type { Caller, FailureKind, Message, Notice, Outcome, SessionInfo } from "../../src/host/types.ts";
import { createApp } from "../../src/plugin/app.ts";

const MODEL = parseModel("alpha/main");
let ids = 0;

/** One stretch of work in a session. Messages that arrive meanwhile join it. */
export class FakeTurn {
  readonly messages: Turn[] = [];
  readonly ending = Promise.withResolvers<Outcome>();

  constructor(
    private readonly fake: FakeHost,
    readonly session: SessionInfo,
  ) {}

  /** Any host event of this session. */
  emit(event: object): void {
    this.fake.app.registry.route({ sessionID: this.session.id, ...event });
  }

  spend(cost: number, final = false): void {
    this.emit({ type: "usage", stepID: `step_${++ids}`, usage: { cost, tokens: 100 }, output: 10, final });
  }

  answer(text = "Done.", cost = 0): void {
    this.spend(cost, true);
    this.end({ kind: "answered", text });
  }

  fail(cause: string, failure: FailureKind = "other"): void {
    this.end({ kind: "unanswered", cause, failure, text: "" });
  }

  private end(outcome: Outcome): void {
    if (this.fake.open.get(this.session.id) === this) this.fake.open.delete(this.session.id);
    this.ending.resolve(outcome);
  }
}

export class FakeHost {
  readonly sessions = new Map<string, SessionInfo>();
  /** Every turn so far, and those that have not ended, by session. */
  readonly turns: FakeTurn[] = [];
  readonly open = new Map<string, FakeTurn>();
  readonly delivered: (Delivery & { sessionID: string })[] = [];
  readonly notices: Notice[] = [];
  readonly events: ForkEvent[] = [];
  /** Replace any method to delay it or make it fail. */
  readonly host: Host;
  readonly app: App;
  readonly chat: SessionInfo;
  /** Called for each new turn. Set it where the order does not matter. */
  respond?: (turn: FakeTurn) => unknown;
  /** Awaited between `host.run` and the plugin's prompt hook. */
  beforeHook?: () => Promise<unknown>;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private taken = 0;

  constructor(root: string, options: object = {}) {
    this.chat = this.create({ title: "Chat", directory: root, agent: "build", model: MODEL, rules: [] });
    this.host = this.createHost(root);
    const publish = (event: ForkEvent) => this.log(this.events, event);
    this.app = { ...createApp(this.host, options, new Registry()), publish };
  }

  /** As a tool call of the chat would see it. */
  caller(more: Partial<Caller> = {}): Caller {
    return {
      session: this.chat,
      agent: "build",
      model: MODEL,
      rules: [ALLOW_ALL],
      request: { id: `msg_${++ids}`, time: Date.now() },
      async *history() {},
      todos: async () => [],
      liveContext: async () => ({ tokens: 100, handle: undefined }),
      ...more,
    };
  }

  /** Resolves with the first truthy value of `check`, which runs again after everything that the fake records. */
  async until<T>(check: () => T): Promise<NonNullable<T>> {
    for (;;) {
      const value = check();
      if (value) return value;
      await once(this.changes, "change");
    }
  }

  /** The oldest turn that this has not returned before. */
  nextTurn(): Promise<FakeTurn> {
    const index = this.taken++;
    return this.until(() => this.turns[index]);
  }

  /** The user types into a session. Resolves once the message is stored, and rejects if the plugin refuses it. */
  async type(sessionID: string, text: string): Promise<void> {
    await this.post(sessionID, { agent: "build", model: MODEL, text });
  }

  private log<T>(list: T[], item: T): void {
    list.push(item);
    this.changes.emit("change");
  }

  private create({ inherit: _, stored, ...request }: Partial<SpawnRequest>): SessionInfo {
    const session = { ...request, id: `ses_${++ids}`, usage: { cost: 0, tokens: 0 }, stored: structuredClone(stored) };
    this.sessions.set(session.id, session);
    return session;
  }

  private async post(sessionID: string, message: Turn): Promise<FakeTurn> {
    await guardPrompt(this.app, { sessionID, agent: message.agent, model: message.model, text: message.text });
    const running = this.open.get(sessionID);
    const turn = running ?? new FakeTurn(this, this.sessions.get(sessionID));
    this.open.set(sessionID, turn);
    this.log(turn.messages, message);
    if (running) return turn;
    this.log(this.turns, turn);
    // A step is announced before it has cost anything.
    turn.emit({ type: "usage", stepID: `step_${++ids}`, usage: { cost: 0, tokens: 0 }, final: false });
    setTimeout(() => this.respond?.(turn));
    return turn;
  }

  private async *readMessages(sessionID: string): AsyncGenerator<Message> {
    const sent = this.turns.filter(({ session }) => session.id === sessionID).flatMap(({ messages }) => messages);
    for (const { text } of sent.reverse())
      yield { id: `msg_${++ids}`, role: "user", time: Date.now(), parts: [{ type: "text", text, synthetic: false }] };
  }

  private createHost(root: string): Host {
    const nothing = async () => {};
    const models = ["alpha/main", "beta/main", "gamma/main"].map((name) => ({ ...parseModel(name), usableTokens: 0 }));
    return {
      directory: root,
      root,
      oneShot: false,
      outsidePatterns: ["../*"],
      instructionFiles: ["AGENTS.md"],
      depthLimit: async () => 1,
      permissionPath: (file) => path.relative(root, file),
      agents: async () =>
        ["build", "orchestrator", "boomerang-judge"].map((name) => ({
          name,
          hidden: name !== "build",
          rules: [ALLOW_ALL],
        })),
      agentRules: async () => [ALLOW_ALL],
      models: async () => models,
      session: async (id) => structuredClone(this.sessions.get(id)),
      stored: async (id) => structuredClone(this.sessions.get(id)?.stored),
      untilIdle: async (id) => void (await this.open.get(id)?.ending.promise),
      projectSessions: async () => structuredClone([...this.sessions.values()].reverse()),
      children: async (id) => structuredClone([...this.sessions.values()].filter(({ parentID }) => parentID === id)),
      caller: async (id) => this.caller({ session: this.sessions.get(id), request: undefined }),
      transcript: (id) => this.readMessages(id),
      transcriptGap: async () => undefined,
      spawn: async (request) => structuredClone(this.create(request)),
      store: async (id, fields) => {
        const session = this.sessions.get(id);
        session.stored = structuredClone({ ...session.stored, ...fields });
        this.changes.emit("change");
        return structuredClone(session);
      },
      restrict: async (id, rules) => void Object.assign(this.sessions.get(id), { rules }),
      ownRules: () => [],
      run: async (id, message) => {
        await this.beforeHook?.();
        return this.post(id, message).then(
          ({ ending }) => ending.promise,
          (error) => ({ kind: "unanswered", failure: "other", cause: error.message, text: "" }),
        );
      },
      follow: async (id) => (await this.until(() => this.open.get(id))).ending.promise,
      interrupt: async (id) => this.open.get(id)?.fail("Aborted", "aborted"),
      deliver: async (sessionID, delivery) => {
        const isKnown = delivery.repeat && this.delivered.some(({ key }) => key === delivery.key);
        if (!isKnown && delivery.isWanted?.() !== false) this.log(this.delivered, { ...delivery, sessionID });
      },
      showAsk: async () => true,
      notify: (notice) => this.log(this.notices, notice),
      reply: async (_, notice) => this.log(this.notices, notice),
      ui: { emit: () => {}, isPresent: async () => false },
      warm: nothing,
      reject: nothing,
      release: nothing,
      open: nothing,
    };
  }
}

/** Gives each test a throwaway data folder. The function it returns makes a host, by default on an empty workspace. */
export function useFakeHost(): (options?: object, root?: string) => FakeHost {
  const callers = process.env.XDG_DATA_HOME;
  const made: FakeHost[] = [];
  let folder = "";
  beforeEach(() => {
    folder = realpathSync(mkdtempSync(path.join(tmpdir(), "boomerang-fake-")));
    mkdirSync(path.join(folder, "workspace"));
    process.env.XDG_DATA_HOME = path.join(folder, "data");
  });
  afterEach(async () => {
    // A run that ended later would write to the caller's own data folder.
    for (const fake of made.splice(0)) {
      fake.app.registry.stopAll(() => true, { status: "stopped" });
      await fake.until(() => fake.app.registry.runs.size === 0);
    }
    if (callers === undefined) delete process.env.XDG_DATA_HOME;
    else process.env.XDG_DATA_HOME = callers;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return (options, root = path.join(folder, "workspace")) => {
    const fake = new FakeHost(root, options);
    made.push(fake);
    return fake;
  };
}
