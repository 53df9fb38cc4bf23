// What the end-to-end tests need of a running OpenCode, whichever version it is.
import { markOn } from "../../src/host/marks.ts";
import type { Reply } from "./model.ts";
import type { Files } from "./sandbox.ts";

type Permissions = Record<string, string | Record<string, string>>;

/** Written in 1.x's terms. The 2.x driver translates. */
export interface Setup {
  options?: unknown;
  permission?: Permissions;
  agents?: Record<string, { prompt?: string; mode?: string; model?: string; permission?: Permissions }>;
  commands?: Record<string, { template: string }>;
  /** MCP servers, each a copy of mcp-server.ts that logs to `<name>.log` in the home folder. */
  servers?: string[];
  /** The plugin's spec. The checkout by default, and none if null. */
  plugin?: string | null;
  /** Merged into the config as it is. */
  config?: Record<string, unknown>;
  /** Also connects the three providers of `MODELS` in providers/index.ts, each to its stand-in. */
  standIns?: boolean;
  /** False turns off the host's snapshots for /undo, which take a quarter to a half of each step's processor time. */
  snapshots?: boolean;
  /** More environment variables for OpenCode. */
  env?: Record<string, string>;
  files?: Files;
  git?: boolean;
  /** Where in the workspace OpenCode starts. */
  subfolder?: string;
}

export interface Using {
  agent?: string;
  /** As "provider/model". */
  model?: string;
  variant?: string;
  attachments?: { mime: string; url: string; filename?: string }[];
}

export interface SeenSession {
  id: string;
  parentID?: string;
  title: string;
  agent?: string;
  model?: string;
  variant?: string;
  directory: string;
}

export interface SeenMessage {
  role: "user" | "assistant";
  /** All of its text, hidden or not. */
  text: string;
  /** The part of it that the terminal draws. */
  visible: string;
  /** A delivery that starts a turn. */
  wakes?: boolean;
  tools: { name: string; status: string; output: string; progress?: string }[];
}

export function wakes(carrier: { metadata?: Record<string, unknown> }): boolean {
  const { delivery, quiet } = markOn(carrier);
  return delivery !== undefined && !quiet;
}

export interface SeenAsk {
  id: string;
  sessionID: string;
  /** A permission's 1.x name, or "question". */
  permission: string;
  patterns: string[];
  title?: string;
}

export interface Driver {
  readonly version: 1 | 2;
  readonly binary: string;
  readonly pid: number;
  /** Every notice shown so far, and every ask made. */
  readonly toasts: string[];
  readonly asks: SeenAsk[];
  /** Calls of the host's own tools, whose names and arguments differ by version. */
  readonly tools: {
    bash(command: string): Reply;
    write(file: string, content: string): Reply;
    read(file: string): Reply;
    delegate(agent: string, prompt: string, resume?: string): Reply;
    question(text: string): Reply;
  };
  writeConfig(setup: Setup): void;
  /** Adds the plugin as the docs tell a user to. Write the config first, with `plugin: null`. */
  install(spec: string): Promise<void>;
  start(): Promise<void>;
  /** With SIGKILL. */
  kill(): Promise<void>;
  /** Resolves with the first truthy value of `check`, which runs again after each event of the host's. */
  until<T>(check: () => T | Promise<T>): Promise<NonNullable<T>>;

  createChat(rules?: { permission: string; pattern: string; action: string }[]): Promise<string>;
  /** Both resolve when the session is at rest again. */
  prompt(sessionID: string, text: string, using?: Using): Promise<void>;
  command(sessionID: string, name: string, text: string, using?: Using): Promise<void>;
  /** Adds a user message and starts no turn. */
  post(sessionID: string, text: string): Promise<void>;
  abort(sessionID: string): Promise<void>;
  /** `model` is for 1.x. 2.x uses the session's. */
  compact(sessionID: string, model?: string): Promise<void>;
  /** As the terminal's /undo: takes back the latest message that is not undone yet, and all after it. */
  undo(sessionID: string): Promise<void>;
  /** Brings back all that is undone. */
  redo(sessionID: string): Promise<void>;
  isUndone(sessionID: string): Promise<boolean>;
  remove(sessionID: string): Promise<void>;
  /** `words` are the reason for a rejection, or the answer to a question. */
  answer(ask: SeenAsk, reply: "once" | "reject", words?: string): Promise<void>;
  /** As the terminal's /fork-timeline, at the chat's end. Returns the new chat. */
  clone(sessionID: string): Promise<string>;
  /** As the user does from the list of MCP servers. */
  switchServer(name: string, isOn: boolean): Promise<void>;
  isBusy(sessionID: string): boolean;
  /** From the host itself, where the events that `isBusy` goes by can come after what they caused is stored. */
  askIfBusy?(sessionID: string): Promise<boolean>;
  sessions(): Promise<SeenSession[]>;
  children(sessionID: string): Promise<SeenSession[]>;
  messages(sessionID: string): Promise<SeenMessage[]>;
}

export function describeServers(home: string, names: string[] = []) {
  const program = [process.execPath, `${import.meta.dir}/mcp-server.ts`];
  return Object.fromEntries(
    names.map((name) => [name, { type: "local", command: [...program, `${home}/${name}.log`] }]),
  );
}

/** Each has input tokens at $1 a million and output tokens at $2, except `free`, which has no price. */
export const PROVIDERS = {
  alpha: { main: 1_000_000, other: 1_000_000, tiny: 10_000, free: 1_000_000 },
  beta: { main: 1_000_000 },
  gamma: { main: 1_000_000 },
};
