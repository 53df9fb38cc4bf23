import { RecentMap } from "../../util/recent.ts";
import { AdapterState, type Adapter as AnyAdapter } from "../state.ts";
import type { Input } from "../tool-calls.ts";
import type { ModelRef } from "../types.ts";
import type { Context, RawAsk } from "./api.ts";
import type { AgentAndModel } from "./caller.ts";
import type { ChildLink } from "./inherit.ts";
import type { Prefix } from "./live-context.ts";
import type { ModelMessage } from "./messages.ts";
import type { UiLink } from "./ui-link.ts";

export class V2State extends AdapterState<{ context: Context; request?: RawAsk }> {
  /** By directory. */
  readonly instances = new Map<string, Adapter>();
  /** An event that belongs to no one directory reaches the instance of each. */
  readonly handled = new RecentMap<string, true>(1000);
  /** By session. Null for one with no parent. */
  readonly links = new RecentMap<string, ChildLink | null>(1000);
  /** By their own ids. */
  readonly prefixes = new RecentMap<string, Prefix>(20);
  /** The messages and system prompt of a session's latest request, which the host does not store as sent. */
  readonly sentMessages = new RecentMap<string, ModelMessage[]>(20);
  readonly sentSystem = new RecentMap<string, Prefix["system"]>(50);
  /** By the prompt that asks for one: a request that the host is to build and not send. */
  readonly previews = new Map<string, ModelMessage[] | undefined>();
  /** By compaction: the turns that it kept as text, with the folds in them. */
  readonly keptTurns = new RecentMap<string, string | undefined>(20);
  /** Sessions whose turn the plugin itself is ending, and sessions that are gone. */
  readonly interrupted = new RecentMap<string, true>(500);
  readonly deleted = new RecentMap<string, true>(500);
  /** How far each message has come. `request` is one that a model is to answer. */
  readonly inbox = new RecentMap<string, { request: boolean; delivered: boolean }>(2000);
  /** By session: the message in the prompt hook, and the model at work. */
  readonly incoming = new RecentMap<string, string>(500);
  readonly models = new RecentMap<string, ModelRef>(500);
  /** Only a call's first event names its tool, and only a later one holds its input. */
  readonly inputs = new RecentMap<string, { name: string; input: Input }>(500);
  /** Asks that must be put although the host's own rules allow them. Agents from the config never get a plugin's rules. */
  readonly mustAsk = new Set<string>();
  /** By worktree: the MCP servers that are off in the chat that uses it. */
  readonly serversOff = new RecentMap<string, string[]>(100);
  /** For an editor: when each chat's latest prompt or command began, when each session was made, and which have rested. */
  readonly begun = new RecentMap<string, number>(500);
  readonly created = new RecentMap<string, number>(500);
  readonly rested = new RecentMap<string, true>(500);
  readonly inCommand = new Set<string>();
}

export interface Adapter extends AnyAdapter<V2State> {
  context: Context;
  ui: UiLink;
  /** What a chat that has chosen no agent and no model uses. Finding that takes a few percent of a turn. */
  defaults?: AgentAndModel;
}
