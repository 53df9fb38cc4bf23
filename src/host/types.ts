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
}

export type Part =
  /** `synthetic` text was added by the host or a plugin, not typed or said. */
  { type: "text"; text: string; synthetic: boolean } | ToolCall | ({ type: "file" } & Attachment);

export interface Message {
  id: string;
  role: "user" | "assistant";
  time: number;
  parts: Part[];
  /** The summary that a compaction wrote. */
  summary?: boolean;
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
  /** A step's running total. `final` marks the step that gave the answer. */
  | { type: "usage"; stepID: string; usage: Usage; final: boolean }
  /** A step's stream ended with no reason given, and the host is about to ask again. */
  | { type: "cut-short"; stepID: string }
  | { type: "command-failed"; callID: string; command: string; exitCode: number | null }
  /** A rule, not the user, refused a call. */
  | { type: "denied"; description: string }
  | { type: "asked"; ask: PendingAsk }
  | { type: "answered"; askID: string; rejected: boolean }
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
