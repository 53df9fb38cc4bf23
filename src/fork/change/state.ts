import { KeyedQueue } from "../../util/queue.ts";
import { RecentMap } from "../../util/recent.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";

export class Changes {
  /** By the root of the tree. */
  readonly stores = new RecentMap<string, Promise<Repo>>(20);
  /** By fork, for its current run: why some of what it writes is missed. */
  readonly gaps = new Map<string, string>();
  /** Saves of one fork's change take turns. */
  readonly saves = new KeyedQueue();
}

export function storeOf({ host, registry }: App): Promise<Repo> {
  const { stores } = registry.part(Changes);
  const store =
    stores.get(host.directory) ?? import("../../workspace/repo.ts").then((repo) => repo.openStore(host.directory));
  stores.set(host.directory, store);
  store.catch(() => stores.delete(host.directory));
  return store;
}
