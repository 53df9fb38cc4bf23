import type { z } from "zod";
import type { Host } from "./host.ts";
import type { SharedState } from "./state.ts";
import type { Ask, Attachment, Caller, HostEvent, ModelRef, TurnFlags } from "./types.ts";

export interface ToolContext {
  caller: Caller;
  flags?: TurnFlags;
  /** Fires when the user stops the turn. May also fire after the tool has returned. */
  signal: AbortSignal;
  /** Applies the caller's permission rules, asking the user if they say so. Rejects when refused. */
  ask(ask: Ask): Promise<void>;
  /** Shows a line on the running call. The model never sees it. */
  progress(line: string): void;
}

export interface ToolResult {
  /** What the model reads. */
  content: string;
  /** Plain JSON, stored with the call and never sent to a model. */
  details?: unknown;
  /** Why the work failed or was stopped. The terminal half then draws the call as failed. */
  failed?: string;
}

export interface ToolSpec {
  name: string;
  description: string;
  schema: z.ZodObject;
  /** Validates `input` itself. A thrown error becomes the call's error. */
  execute(input: unknown, context: ToolContext): Promise<string | ToolResult>;
}

export interface CommandInput {
  sessionID: string;
  /** Everything after the command's name. */
  text: string;
  /** Fit to pass as a `Turn`'s attachments. */
  attachments: Attachment[];
  /** The chat is in a turn. */
  busy?: boolean;
}

/** Starts a turn in which the user says `text`, the model also reads the instruction, and tools see `flags`. */
export interface CommandTurn {
  text: string;
  flags: TurnFlags;
}

export interface CommandSpec {
  name: string;
  description: string;
  /** It may start work with no turn, and that must go by the agent and model now selected, not by the last turn's. */
  usesSelection?: boolean;
  /** Returns nothing when the command needs no model turn. Shows its own errors, and does not throw. */
  execute(input: CommandInput): Promise<CommandTurn | undefined>;
}

/** Added unless an agent of that name exists. */
export interface AgentSpec {
  name: string;
  description: string;
  prompt?: string;
  permission: Record<string, "allow" | "deny">;
}

export interface PromptStart {
  sessionID: string;
  agent: string;
  model: ModelRef;
  /** The words that the user sees, without the hidden ones. */
  text?: string;
}

export interface ToolEnd {
  sessionID: string;
  /** Unique among the session's open calls. */
  callID: string;
}

export interface ToolStart extends ToolEnd {
  /** What it can do to files by itself. A subagent's calls are reported on their own. `unknown` is another's tool. */
  effect: "none" | "files" | "shell" | "unknown";
  /** The absolute paths that a file tool is about to write, create, move or delete. It follows `rewritePaths`. */
  readonly writes: string[];
  /** Of a shell call. `cwd` is absolute, and follows `rewritePaths`. */
  command?: string;
  readonly cwd?: string;
  /** Set when the call starts a subagent. `resumes` is the session it would reuse. */
  delegation?: { resumes?: string };
  /** The call would move a session to another directory, or leave work running after the turn. */
  escapes?: boolean;
  /** Passes each file or folder argument through `change`. */
  rewritePaths(change: (file: string) => string): void;
}

/** The plugin as host-neutral data and handlers, for an adapter to register. */
export interface Extension {
  tools: ToolSpec[];
  commands: CommandSpec[];
  agents: AgentSpec[];
  /** Permissions that ask unless the user's config says otherwise. */
  asksByDefault: string[];
  /** This directory is an attempt's worktree, whose work git already keeps: the host need not snapshot it. */
  isWorktree: boolean;
  /** In a worktree: the program to run in place of `shell`, the one that the host would use. */
  wrapShell?(shell: string | undefined): string | undefined;
  onEvent(event: HostEvent): void;
  /** Awaited before any user message is stored. Returns hidden text to add to it, or throws to refuse it. */
  beforePrompt(prompt: PromptStart): Promise<string[]>;
  /** Awaited before each request to a model, on a host that can start one with no prompt. Throws to refuse it. */
  beforeStep(sessionID: string): Promise<void>;
  /** Awaited before any tool runs. Throws to refuse it. */
  beforeTool(call: ToolStart): Promise<void>;
  /**
   * Called once for each call that `beforeTool` saw, however it ended, and after the host's formatter. It is awaited
   * before the session's next call begins and before its `run` resolves, and if the call succeeded, before the model goes on.
   */
  afterTool?(call: ToolEnd): Promise<void> | void;
  /** For a compacted child: the text to put before its summary, if any. `inRequest` has the messages that it still sees. */
  recallTask(sessionID: string, inRequest: Set<string | undefined>): Promise<string>;
  /** Prepares inherited context for a provider other than the one it came from. */
  redact<T>(value: T): Promise<T>;
  /** Answers a request of the terminal half. */
  serve(method: string, input: unknown): Promise<unknown>;
  /** Called once the host takes requests. */
  start(): void;
  dispose(): Promise<void>;
}

export type CreateExtension = (host: Host, options: unknown, shared: SharedState) => Extension;
