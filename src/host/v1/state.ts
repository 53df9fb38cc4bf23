import { EventEmitter } from "node:events";
import type { AssistantMessage } from "@opencode-ai/sdk/v2/client";
import { KeyedQueue } from "../../util/queue.ts";
import { RecentMap } from "../../util/recent.ts";
import { processWide } from "../../util/shared.ts";
import { OpenCalls } from "../open-calls.ts";
import type { RawMessage } from "./messages.ts";

/** What the adapter knows across directories. Every map is bounded, or emptied when a turn ends. */
export const state = processWide("v1-state", () => ({
  /** Emits `idle:<session>`, `busy:<session>`, `changed:<session>` and `stored:<delivery key>`. */
  signals: new EventEmitter().setMaxListeners(0),
  calls: new OpenCalls(),
  /** What is stored on each session, as last seen. */
  stored: new RecentMap<string, unknown>(500),
  writes: new KeyedQueue(),
  /** The directory of each session that is in a turn. */
  busy: new Map<string, string>(),
  /** The newest assistant message and user message of each session. */
  steps: new RecentMap<string, AssistantMessage>(500),
  requests: new RecentMap<string, string>(500),
  /** The messages and system prompt of a session's latest request, which the host does not store as sent. */
  sentMessages: new RecentMap<string, RawMessage[]>(4),
  sentSystem: new RecentMap<string, string[]>(50),
  /** By session: the first undone message, and the time until which nothing may be posted. */
  reverts: new RecentMap<string, string>(500),
  holds: new RecentMap<string, number>(500),
  /** Sessions that were spawned and have had no message yet. */
  fresh: new RecentMap<string, true>(500),
  /** Each open ask, with the directory whose instance holds it. */
  asks: new RecentMap<string, { directory: string; permission?: string; callID?: string }>(500),
  /** Permissions for which the user has answered "always", which no rule shows. */
  alwaysAllowed: new Set<string>(),
  /** Directories with a running instance. */
  instances: new Set<string>(),
}));

/** Resolves at the next `name` signal. `cancel` stops listening. */
export function nextSignal(name: string): { arrived: Promise<void>; cancel(): void } {
  const { promise, resolve } = Promise.withResolvers<void>();
  state.signals.once(name, resolve);
  return { arrived: promise, cancel: () => state.signals.off(name, resolve) };
}

const HOLD_MS = 1500;

/** The chat looks free, but a turn or an undo is about to begin. A turn that does begin ends the hold. */
export function holdPosts(sessionID: string): void {
  state.holds.set(sessionID, Date.now() + HOLD_MS);
}

export async function untilIdle(sessionID: string): Promise<void> {
  while (state.busy.has(sessionID)) await nextSignal(`idle:${sessionID}`).arrived;
}
