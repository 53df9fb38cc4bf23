import { SharedState } from "../host/state.ts";
import type { Caller, HostEvent } from "../host/types.ts";
import { KeyedQueue } from "../util/queue.ts";
import { RecentMap } from "../util/recent.ts";
import { Semaphore } from "../util/semaphore.ts";
import type { App } from "./app.ts";
import { UndoneChats } from "./finish/undone.ts";
import type { Run } from "./run/run.ts";
import type { Ending } from "./run/watch.ts";
import type { Lineage } from "./store/lineage.ts";

const SHARED_MS = 2000;

/** What the rest of the plugin needs of a race while it runs. */
export interface RaceHandle {
  readonly app: App;
  /** The chat that set it going. */
  readonly source: string;
  /** The turn that did. The race stops if that is undone. */
  readonly request?: { time: number };
  readonly background: boolean;
  readonly ended: Promise<void>;
  stop(ending: Ending, attempt?: number): void;
}

/** Everything that is running. One serves the whole process, since an attempt's events come from its own directory. */
export class Registry extends SharedState {
  readonly runs = new Map<string, Run>();
  readonly races = new Map<string, RaceHandle>();
  /** What forks have spent in all, and how much of that is not in the history yet. */
  readonly meter = { total: 0, unrecorded: 0 };
  /** Readings and entries of spending take turns. */
  readonly accounts = new KeyedQueue();
  readonly lineages = new RecentMap<string, Lineage>(1000);
  /** By chat, the forks and races that its history tells of. See `readInherited`. */
  readonly inherited = new RecentMap<string, Set<string>>(100);
  /** The typed commands whose consent a call has used. */
  readonly usedCommands = new RecentMap<string, true>(500);
  readonly undone = new UndoneChats();
  /** For `maxConcurrent`. */
  readonly concurrency = new Semaphore();
  /** Messages to one session take turns, so that two never both find it at rest. */
  readonly messages = new KeyedQueue();
  private readonly turnEnds = new Map<string, PromiseWithResolvers<void>>();
  private readonly reads = new WeakMap<Caller, Map<string, Promise<unknown>>>();

  /** The calls of one message have one caller, so forks that start together share what is read for them. */
  once<T>(caller: Caller, what: string, read: () => Promise<T>): Promise<T> {
    const reads = this.reads.get(caller) ?? new Map();
    this.reads.set(caller, reads);
    if (!reads.has(what)) {
      reads.set(what, read());
      setTimeout(() => reads.delete(what), SHARED_MS).unref();
    }
    return reads.get(what);
  }

  /** For any session: resolves at its next answer, failure, undo or deletion. */
  untilTurnEnds(sessionID: string): Promise<void> {
    const end = this.turnEnds.get(sessionID) ?? Promise.withResolvers<void>();
    this.turnEnds.set(sessionID, end);
    return end.promise;
  }

  route(event: HostEvent): void {
    const { sessionID } = event;
    if (event.type === "usage" ? event.final : ["failed", "reverted", "deleted"].includes(event.type)) {
      this.turnEnds.get(sessionID)?.resolve();
      this.turnEnds.delete(sessionID);
    }
    const about = event.type === "created" ? (event.parentID ?? "") : sessionID;
    const run = [...this.runs.values()].find(({ watch }) => watch.sessions.has(about));
    run?.watch.handle(event);
    run?.conversation.handle(event);
    if (event.type === "deleted")
      this.stopAll((_, source) => source === sessionID, { status: "stopped", cause: "its parent was deleted" });
  }

  stopAll(belongs: (app: App, source: string) => boolean, ending: Ending): void {
    for (const race of this.races.values()) if (belongs(race.app, race.source)) race.stop(ending);
    for (const { watch } of this.runs.values()) if (belongs(watch.app, watch.fork.record.source)) watch.stop(ending);
  }
}
