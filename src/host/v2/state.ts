import { EventEmitter } from "node:events";
import { KeyedQueue } from "../../util/queue.ts";
import { RecentMap } from "../../util/recent.ts";
import { processWide } from "../../util/shared.ts";
import { OpenCalls } from "../open-calls.ts";
import type { ModelRef } from "../types.ts";
import type { Context } from "./api.ts";

export interface Instance {
  context: Context;
  /** Resolves once every event that the host has published for this directory has been handled. */
  catchUp(): Promise<void>;
}

/** What the adapter knows across directories. Every map is bounded, or emptied when a turn ends. */
export const state = processWide("v2-state", () => ({
  changes: new EventEmitter().setMaxListeners(0),
  calls: new OpenCalls(),
  /** What is stored on each session, as last seen. */
  stored: new RecentMap<string, unknown>(500),
  writes: new KeyedQueue(),
  /** By directory. */
  instances: new Map<string, Instance>(),
  busy: new Set<string>(),
  /** Sessions known to have no parent, whose requests need nothing looked up. */
  chats: new RecentMap<string, true>(500),
  /** Sessions whose turn the plugin itself is ending, and sessions that are gone. */
  interrupted: new RecentMap<string, true>(500),
  deleted: new RecentMap<string, true>(500),
  /** How far each message has come. `request` is one that a model is to answer. */
  inbox: new RecentMap<string, { request: boolean; delivered: boolean }>(2000),
  /** By session: the message in the prompt hook, the latest one being answered, and the model at work. */
  incoming: new RecentMap<string, string>(500),
  requests: new RecentMap<string, string>(500),
  models: new RecentMap<string, ModelRef>(500),
  /** By session: the event that last ended an undo, and the time until which nothing may be posted. */
  revertChanges: new RecentMap<string, string>(500),
  holds: new RecentMap<string, number>(500),
  /** Only the instance that made an ask can answer it. */
  askers: new RecentMap<string, Context>(500),
}));

const HOLD_MS = 1500;

/** The chat looks free, but a turn or an undo is about to begin. A turn that does begin ends the hold. */
export function holdPosts(sessionID: string): void {
  state.holds.set(sessionID, Date.now() + HOLD_MS);
}

/** Checks again after each event of the host's. False if the time runs out first. */
export function until(check: () => boolean, timeoutMs: number): Promise<boolean> {
  if (check()) return Promise.resolve(true);
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const listener = (): void => void (check() && resolve(true));
  const timer = setTimeout(resolve, timeoutMs, false);
  state.changes.on("change", listener);
  return promise.finally(() => {
    clearTimeout(timer);
    state.changes.off("change", listener);
  });
}
