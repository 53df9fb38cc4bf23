import { EventEmitter } from "node:events";
import { KeyedQueue, SharedJobs } from "../util/queue.ts";
import { RecentMap } from "../util/recent.ts";
import type { Extension } from "./extension.ts";
import type { Host } from "./host.ts";
import { Mailbox } from "./mailbox.ts";
import { OpenCalls } from "./open-calls.ts";
import type { Caller, HostEvent, PendingAsk, SessionInfo, TurnFlags } from "./types.ts";

const HOLD_MS = 1500;

/**
 * All that the plugin keeps in memory. One serves the whole process: OpenCode calls the plugin again for each directory,
 * and may load its modules again too, yet a fork in a worktree must be seen by the copy that started it.
 */
export class SharedState {
  private readonly parts = new Map<string, object>();

  /** Made on first use. Kept by class name, as a module that is loaded twice has two classes. */
  part<State extends object>(Part: new () => State): State {
    if (!this.parts.has(Part.name)) this.parts.set(Part.name, new Part());
    return this.parts.get(Part.name) as State;
  }
}

/** What either adapter knows across directories. Every map is bounded, or emptied when a turn ends. */
export class AdapterState<AskDetails = object> extends SharedState {
  readonly calls = new OpenCalls();
  readonly mailbox = new Mailbox();
  /** By session: writes of its metadata, and news of its undo, which a redo must not overtake. */
  readonly writes = new KeyedQueue();
  readonly undos = new KeyedQueue();
  /** By chat. Rejecting one of its asks rejects all, so those that it makes for its forks go one at a time. */
  readonly relays = new KeyedQueue();
  /** By message: its calls start together, and have one caller. */
  readonly callers = new SharedJobs<[Caller, TurnFlags | undefined]>();
  /** By session: what is stored on it as last seen, and the latest message that it is to answer. */
  readonly stored = new RecentMap<string, unknown>(500);
  readonly requests = new RecentMap<string, string>(500);
  /** By session: the time until which nothing may be posted, and a count of the turns begun and undos ended. */
  readonly holds = new RecentMap<string, number>(500);
  readonly changes = new RecentMap<string, number>(500);
  /** The directory of each session that is in a turn. */
  readonly busy = new Map<string, string>();
  /** By session: the first undone message. Only 1.x reads it, as it has no event for an undo. */
  readonly reverts = new RecentMap<string, string>(500);
  /** Each open ask. Only the instance that made one can answer it. */
  readonly asks = new RecentMap<string, AskDetails & { callID?: string }>(500);
  private readonly events = new EventEmitter().setMaxListeners(0);

  remember(session: SessionInfo): SessionInfo {
    this.stored.set(session.id, session.stored);
    return session;
  }

  beginTurn(sessionID: string, directory: string): void {
    this.busy.set(sessionID, directory);
    this.holds.delete(sessionID);
    this.noteChange(sessionID);
  }

  endTurn(sessionID: string): void {
    this.busy.delete(sessionID);
    void this.calls.end(sessionID);
  }

  openAsk(ask: PendingAsk, details: AskDetails): HostEvent {
    this.asks.set(ask.id, { ...details, callID: ask.callID });
    return { type: "asked", sessionID: ask.sessionID, ask };
  }

  closeAsk(sessionID: string, askID: string, rejected: boolean): HostEvent {
    const callID = this.asks.get(askID)?.callID;
    this.asks.delete(askID);
    return { type: "answered", sessionID, askID, rejected, callID };
  }

  /** The chat looks free, but a turn or an undo is about to begin. A turn that does begin ends the hold. */
  holdPosts(sessionID: string): void {
    this.holds.set(sessionID, Date.now() + HOLD_MS);
  }

  noteChange(sessionID: string): void {
    this.changes.set(sessionID, (this.changes.get(sessionID) ?? 0) + 1);
    this.announce();
  }

  /** Call it after each event of the host's. */
  announce(): void {
    this.events.emit("event");
  }

  /** Checks again at each `announce`. False if the time runs out first. */
  async until(check: () => boolean, timeoutMs?: number): Promise<boolean> {
    if (check()) return true;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const listener = (): void => void (check() && resolve(true));
    const timer = timeoutMs === undefined ? undefined : setTimeout(resolve, timeoutMs, false).unref();
    this.events.on("event", listener);
    return promise.finally(() => {
      clearTimeout(timer);
      this.events.off("event", listener);
    });
  }
}

/** One for each directory. */
export interface Adapter<State extends AdapterState = AdapterState> {
  state: State;
  host: Host;
  extension: Extension;
}
