import type { Activity } from "./activity.ts";
import type { Remedy } from "./failure-table.ts";
import type { Rule } from "./rules.ts";

export interface ModelRef {
  providerID: string;
  modelID: string;
  variant?: string;
}

export interface ModelInfo extends ModelRef {
  /** How many tokens a request may hold before the host compacts it. 0 when unknown. */
  usableTokens: number;
  /** What it takes besides text: "image", "pdf", "audio", "video". Ask `accepts` in models.ts. */
  inputs?: string[];
}

export interface SessionInfo {
  id: string;
  parentID?: string;
  title: string;
  directory: string;
  /** Of the latest prompt. */
  agent?: string;
  model?: ModelRef;
  /** The session's rules, which override its agent's. */
  rules: Rule[];
  /** This session alone, without its children. */
  usage: Usage;
  /** What the plugin stored on it, unvalidated. Hosts copy it to clones and children. */
  stored: unknown;
  /** While the user has undone its latest turns: the `requestID` of the first undone message. */
  revertedFrom?: string;
}

export interface Usage {
  cost: number;
  tokens: number;
  /** How many of `tokens` were read from the provider's cache. */
  cached?: number;
}

export interface Attachment {
  mime: string;
  url: string;
  filename?: string;
  /** The `file://` URL that the host read it from, where `url` holds the content. */
  origin?: string;
  /** Why it cannot be passed to a fork. `url` then holds a note that says so. */
  problem?: string;
}

/** A folder's `AGENTS.md`, whose source is its path, or a skill, whose source is its name. */
export interface Instructions {
  source: string;
  text: string;
}

export interface UserAnswer {
  question: string;
  answer: string;
}

export interface ToolCall {
  type: "tool";
  name: string;
  input: unknown;
  /** The error, if it failed. */
  output: string;
  state: "running" | "done" | "failed";
  /** The files it read or changed, as it named them. */
  read: string[];
  changed: string[];
  /** The permission that it needs, by its 1.x name, if that is not `name`. */
  permission?: string;
  /** The argument that says most about it: a command, path, pattern, URL or skill. */
  subject?: string;
  /** Where a search looked or a command ran, as given. */
  folder?: string;
  /** Of a shell command that has ended. Null if it was killed or timed out. */
  exitCode?: number | null;
  /** Of a read that asked for part of a file. */
  range?: { offset?: number; limit?: number };
  /** Once done. A write has no `before`. A patch has one for each file, with that file's part of it as `after`. */
  edits?: { file: string; before?: string; after: string }[];
  /** Set if the user refused it: their reason, which may be empty. */
  refusal?: string;
  /** What the user answered to its questions. */
  answers?: UserAnswer[];
  /** What the host attached to its output. */
  instructions?: Instructions[];
  /** What a tool of ours returned beside its text, unvalidated. */
  details?: unknown;
}

export interface TextPart {
  type: "text";
  text: string;
  /** Added by the host or a plugin, not typed or said. */
  synthetic: boolean;
  /** Set if the text is instructions that the host added. */
  instructions?: Instructions[];
  /** It is a delivery of ours, with its `details`, unvalidated. */
  delivered?: boolean;
  details?: unknown;
}

export type Part = TextPart | ToolCall | ({ type: "file" } & Attachment);

/** What was read of a file or folder, before any host's formatting. */
export interface Excerpt {
  kind: "file" | "directory";
  /** A file's lines without their endings, or a folder's entries with `/` after each subfolder. */
  lines: string[];
  /** The number of `lines[0]`, from 1. */
  firstLine: number;
  /** How many lines or entries there are in all, where known. */
  total?: number;
  /** Why it stops before the end: the byte cap, the line cap, or the range that was asked for. */
  cut?: "bytes" | "lines" | "range";
}

export interface FileRead extends Excerpt {
  input: { filePath: string; offset?: number; limit?: number };
  /** What OpenCode 1.x's Read tool prints for `input`. */
  output: string;
  /** Its folders' `AGENTS.md`, which `output` holds already. */
  instructions?: string;
}

export interface AgentInfo {
  name: string;
  hidden: boolean;
  /** The one that its config names. */
  model?: ModelRef;
  /** The host's defaults and the user's global rules are among them. */
  rules: Rule[];
}

export interface Message {
  id: string;
  role: "user" | "assistant";
  time: number;
  parts: Part[];
  /** The summary that a compaction wrote. */
  summary?: boolean;
  /** On a step: the files that the host saw change during it, by any means. Absolute, or from the root. */
  changed?: string[];
  error?: string;
  /** A step that has not ended. */
  open?: boolean;
  /** A user message that the host added to carry a turn across a compaction. */
  resumesTurn?: boolean;
  /** It holds only deliveries that asked for no answer, so it began no turn. */
  quiet?: boolean;
  /** Set on a message that one of our commands sent. */
  flags?: TurnFlags;
  /** On a user message: what events call it. */
  requestID?: string;
  /** Give it to `transcript` to start again at this message. */
  position?: string;
}

export interface Ask {
  permission: string;
  patterns: string[];
  /** One line that says what would happen, shown as the question. */
  title?: string;
  /** For clients that show more than the title. */
  details?: Record<string, string>;
  /** Asks the user even if the rules allow it, or they once said "always". A denial still holds. */
  force?: true;
}

/** The flags of the command that started a turn. */
export interface TurnFlags {
  /** Unique to one typed command. The adapter sets it; older messages have none. */
  id?: string;
  command: string;
  values: unknown;
  /** What the command told the model to do. */
  instruction: string;
}

/** The session that a tool call or a command came from, as it is at that moment. */
export interface Caller {
  session: SessionInfo;
  agent: string;
  model: ModelRef;
  /** Its agent's rules, then the session's. */
  rules: Rule[];
  /** The user message of the turn that a tool call came from. A command belongs to no turn. */
  request?: { id: string; time: number };
  /** What the user attached to that message, fit to pass as a `Turn`'s attachments. */
  attachments?: Attachment[];
  /** Newest first, history from before a compaction included, undone turns left out. */
  history(): AsyncIterable<Message>;
  todos(): Promise<string[]>;
  /** What its model sees now, frozen. */
  liveContext(): Promise<LiveContext>;
}

export interface LiveContext {
  tokens: number;
  /** The id of its newest message. */
  through?: string;
  /** Meaningful to the adapter that made it, and to nothing else. */
  handle: unknown;
}

export type FailureKind =
  /** Out of credit, a rejected key, or down: another provider may do better. */
  "provider" | "aborted" | "overflow" | "other";

export type Outcome =
  | { kind: "answered"; text: string }
  /** `text` is whatever the last step said. */
  | { kind: "unanswered"; cause: string; failure: FailureKind; text: string };

export interface PendingAsk {
  id: string;
  sessionID: string;
  kind: "permission" | "question";
  /** Such as `bash: rm -r build`. */
  description: string;
  /** The `ToolStart.callID` of the call that waits for it. */
  callID?: string;
}

export type HostEvent = { sessionID: string } & (
  | { type: "created"; parentID?: string }
  | { type: "deleted" }
  /**
   * The user undid the message whose `requestID` is `from`, written at the time `at`, and all after it.
   * So a turn is undone if its `Caller.request.time` is `at` or later. Sent again whenever that point moves.
   */
  | { type: "reverted"; from: string; at: number }
  /** The user brought all undone turns back. Not sent when their next message drops those for good. */
  | { type: "restored" }
  | { type: "activity"; activity: Activity }
  /** A step's answer has begun, so the provider has cached its request. */
  | { type: "answering" }
  /**
   * A step's running total. `output` counts what it wrote, without reasoning. `final` marks the step that gave the answer.
   * `stepID` ends its message's `id`.
   */
  | { type: "usage"; stepID: string; usage: Usage; output?: number; final: boolean }
  /** A step's stream ended with no reason given, and the host is about to ask again. */
  | { type: "cut-short"; stepID: string }
  | { type: "command-failed"; callID: string; command: string; exitCode: number | null }
  /** A rule, not the user, refused a call. */
  | { type: "denied"; description: string }
  | { type: "asked"; ask: PendingAsk }
  | { type: "answered"; askID: string; rejected: boolean; callID?: string }
  /** The user refused a call, such as `bash: rm -r build`, and said why. It follows `answered`. */
  | { type: "user-refused"; description: string; reason: string }
  | { type: "user-answered"; answers: UserAnswer[] }
  /** `requestID` names the user message being answered, and `model` is the one that failed. */
  | {
      type: "retry";
      requestID: string;
      model: ModelRef;
      attempt: number;
      waitMs: number;
      cause: string;
      advice?: Remedy;
    }
  | { type: "failed"; requestID: string; model: ModelRef; failure: FailureKind; cause: string }
);

export interface Notice {
  message: string;
  level: "info" | "success" | "warning" | "error";
  title?: string;
  durationMs?: number;
}
