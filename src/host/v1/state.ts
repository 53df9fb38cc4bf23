import type { ToolContext } from "@opencode-ai/plugin";
import type { AssistantMessage, PermissionRequest, ToolPart } from "@opencode-ai/sdk/v2/client";
import { RecentMap } from "../../util/recent.ts";
import type { Rule } from "../rules.ts";
import { AdapterState, type Adapter as AnyAdapter } from "../state.ts";
import type { Connection } from "./api.ts";
import type { ChildLink } from "./inherit.ts";
import type { RawMessage } from "./messages.ts";
import type { UiLink } from "./ui-link.ts";

export class V1State extends AdapterState<{ directory: string; request?: PermissionRequest }> {
  /** The newest assistant message of each session. */
  readonly steps = new RecentMap<string, AssistantMessage>(500);
  /** The newest message on its way into each session. It may yet be refused. */
  readonly arriving = new RecentMap<string, string>(500);
  /** By session: how often the plugin has stopped it. */
  readonly stops = new RecentMap<string, number>(500);
  /** The ids of steps and of text parts that have begun. */
  readonly begun = new RecentMap<string, true>(400);
  /** The messages and system prompt of a session's latest request, which the host does not store as sent. */
  readonly sentMessages = new RecentMap<string, RawMessage[]>(4);
  readonly sentSystem = new RecentMap<string, string[]>(50);
  /** Titles and compactions pass through the same hook, and only `chat.params`, which follows, names the agent. */
  readonly systemsInFlight = new RecentMap<string, string[]>(50);
  /** By session. Null for one with no parent. */
  readonly links = new RecentMap<string, ChildLink | null>(1000);
  /** By child, until its turn ends. A follow-up builds it again from the parent's stored messages. */
  readonly prefixes = new Map<string, { plain: RawMessage[]; redacted?: RawMessage[] }>();
  readonly compacting = new Set<string>();
  /** By delivery: tells its sender that the host has stored it. */
  readonly receipts = new RecentMap<string, () => void>(500);
  /** Sessions that were spawned and have had no message yet. */
  readonly fresh = new RecentMap<string, true>(500);
  /** By message and call: the parts of running calls, as their events last showed them. */
  readonly running = new RecentMap<string, ToolPart>(500);
  /** The running calls of our tools, through which their sessions can ask. */
  readonly toolCalls = new Map<ToolContext, Rule[]>();
  /** Permissions for which the user has answered "always", which no rule shows. */
  readonly alwaysAllowed = new Set<string>();
  /** By worktree: the MCP servers that are on in the chat that is about to use it. */
  readonly servers = new RecentMap<string, string[]>(100);
  /** Directories with a running instance. */
  readonly instances = new Set<string>();

  override endTurn(sessionID: string): void {
    this.prefixes.delete(sessionID);
    this.compacting.delete(sessionID);
    super.endTurn(sessionID);
  }

  async untilIdle(sessionID: string): Promise<void> {
    while (this.busy.has(sessionID)) await this.until(() => !this.busy.has(sessionID));
  }
}

export interface Adapter extends AnyAdapter<V1State> {
  connection: Connection;
  ui: UiLink;
  /** What the config hook found. `depthLimit` is the one that sessions outside a fork keep. */
  config: { commands: string[]; depthLimit: number; plugins: string[] };
}
