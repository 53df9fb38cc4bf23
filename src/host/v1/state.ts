import type { ToolContext } from "@opencode-ai/plugin";
import type { AssistantMessage, PermissionRequest } from "@opencode-ai/sdk/v2/client";
import { RecentMap } from "../../util/recent.ts";
import type { Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import type { Rule } from "../rules.ts";
import { AdapterState } from "../state.ts";
import type { Connection } from "./api.ts";
import type { RawMessage } from "./messages.ts";

export class V1State extends AdapterState {
  /** The directory of each session that is in a turn. */
  readonly busy = new Map<string, string>();
  /** The newest assistant message of each session. */
  readonly steps = new RecentMap<string, AssistantMessage>(500);
  /** The ids of steps and of text parts that have begun. */
  readonly begun = new RecentMap<string, true>(400);
  /** The messages and system prompt of a session's latest request, which the host does not store as sent. */
  readonly sentMessages = new RecentMap<string, RawMessage[]>(4);
  readonly sentSystem = new RecentMap<string, string[]>(50);
  /** Titles and compactions pass through the same hook, and only `chat.params`, which follows, names the agent. */
  readonly systemsInFlight = new RecentMap<string, string[]>(50);
  /** By session: the first undone message. */
  readonly reverts = new RecentMap<string, string>(500);
  /** By delivery: tells its sender that the host has stored it. */
  readonly receipts = new RecentMap<string, () => void>(500);
  /** Sessions that were spawned and have had no message yet. */
  readonly fresh = new RecentMap<string, true>(500);
  /** Each open ask, with the directory whose instance holds it. */
  readonly asks = new RecentMap<string, { directory: string; callID?: string; request?: PermissionRequest }>(500);
  /** The running calls of our tools, through which their sessions can ask. */
  readonly toolCalls = new Map<ToolContext, Rule[]>();
  /** Permissions for which the user has answered "always", which no rule shows. */
  readonly alwaysAllowed = new Set<string>();
  /** By worktree: the MCP servers that are on in the chat that is about to use it. */
  readonly servers = new RecentMap<string, string[]>(100);
  /** Directories with a running instance. */
  readonly instances = new Set<string>();

  async untilIdle(sessionID: string): Promise<void> {
    while (this.busy.has(sessionID)) await this.until(() => !this.busy.has(sessionID));
  }
}

/** One for each directory. */
export interface Adapter {
  readonly connection: Connection;
  readonly state: V1State;
  readonly host: Host;
  readonly extension: Extension;
}
