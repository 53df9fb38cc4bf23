import { messageOf } from "../../util/errors.ts";
import { KeyedQueue } from "../../util/queue.ts";
import { RecentMap } from "../../util/recent.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";

export class Changes {
  /** By the session's directory. */
  readonly stores = new RecentMap<string, Promise<Repo>>(20);
  /** By fork, for its current run: why some of what it writes is missed. */
  readonly gaps = new Map<string, string>();
  /** Saves of one fork's change take turns. */
  readonly saves = new KeyedQueue();
}

/** A failure to track a call does not stop it, and is named in the fork's result. */
export function noteGap({ registry }: App, forkID: string, error: unknown): undefined {
  registry.part(Changes).gaps.set(forkID, messageOf(error));
}

export function storeOf({ host, registry }: App): Promise<Repo> {
  const { stores } = registry.part(Changes);
  const store =
    stores.get(host.directory) ?? import("../../workspace/repo.ts").then((repo) => repo.openStore(host.directory));
  stores.set(host.directory, store);
  store.catch(() => stores.delete(host.directory));
  return store;
}
