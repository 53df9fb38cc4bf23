import { RecentMap } from "../../util/recent.ts";
import type { Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import { AdapterState } from "../state.ts";
import type { Input } from "../tool-calls.ts";
import type { ModelRef } from "../types.ts";
import type { Context, RawAsk } from "./api.ts";
import type { Selection } from "./caller.ts";
import type { UiLink } from "./ui-link.ts";

export class V2State extends AdapterState {
  /** By directory. */
  readonly instances = new Map<string, Adapter>();
  /** An event that belongs to no one directory reaches the instance of each. */
  readonly handled = new RecentMap<string, true>(1000);
  readonly busy = new Set<string>();
  /** Sessions known to have no parent, whose requests need nothing looked up. */
  readonly chats = new RecentMap<string, true>(500);
  /** Sessions whose turn the plugin itself is ending, and sessions that are gone. */
  readonly interrupted = new RecentMap<string, true>(500);
  readonly deleted = new RecentMap<string, true>(500);
  /** How far each message has come. `request` is one that a model is to answer. */
  readonly inbox = new RecentMap<string, { request: boolean; delivered: boolean }>(2000);
  /** By session: the message in the prompt hook, and the model at work. */
  readonly incoming = new RecentMap<string, string>(500);
  readonly models = new RecentMap<string, ModelRef>(500);
  /** What a chat that has chosen no agent and no model uses. Finding that takes a few percent of a turn. */
  readonly defaults = new WeakMap<Context, Selection>();
  /** Only a call's first event names its tool, and only a later one holds its input. */
  readonly inputs = new RecentMap<string, { name: string; input: Input }>(500);
  /** Each open ask. Only the instance that made one can answer it. */
  readonly asks = new RecentMap<string, { context: Context; callID?: string; request?: RawAsk }>(500);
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

/** One for each directory. */
export interface Adapter {
  readonly context: Context;
  readonly state: V2State;
  readonly ui: UiLink;
  readonly host: Host;
  readonly extension: Extension;
}
