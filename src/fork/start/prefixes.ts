// A provider caches a prefix only once an answer to it has begun. So of forks that share one, the first goes ahead.
import { createHash } from "node:crypto";
import type { Turn } from "../../host/host.ts";
import { RecentMap } from "../../util/recent.ts";
import type { Fork } from "../store/record.ts";

/** Below this, the wait would cost more than it saves. */
const WORTH_WAITING_TOKENS = 10_000;
const LONGEST_WAIT_MS = 5000;
/** Caches last five minutes from their last use. */
const WARM_MS = 270_000;

export function estimateTokens(texts: string[], reads: Turn["reads"] = []): number {
  const all = [...texts, ...reads.map(({ output }) => output)];
  return Math.ceil(all.reduce((sum, text) => sum + text.length, 0) / 4);
}

/** Names the start of a fork's first request, if waiting for that to be cached is worth it. */
export function findPrefix({ cache }: Fork, turn?: Turn): string | undefined {
  if (!cache || !turn?.shared) return undefined;
  const { shared, agent, model } = turn;
  if (cache.uncachedTokens + estimateTokens(shared.hidden, shared.reads) <= WORTH_WAITING_TOKENS) return undefined;
  const identity = [cache.group, agent, model.providerID, model.modelID, model.variant, shared];
  return createHash("sha256").update(JSON.stringify(identity)).digest("hex");
}

/** How a run says whether the provider has begun to answer it. Only the first call counts. */
export type Report = (isCached: boolean) => void;

export class Prefixes {
  private readonly leaders = new Map<string, Promise<void>>();
  private readonly cachedAt = new RecentMap<string, number>(100);

  /** `wait` is set for a run that should let another go first. */
  enter(prefix: string, signal: AbortSignal): { wait?: Promise<unknown>; report: Report } {
    const leader = this.leaders.get(prefix);
    const isWarm = Date.now() - (this.cachedAt.get(prefix) ?? 0) < WARM_MS;
    const leading = leader || isWarm ? undefined : Promise.withResolvers<void>();
    if (leading) this.leaders.set(prefix, leading.promise);
    let hasReported = false;
    const report: Report = (isCached) => {
      if (hasReported) return;
      hasReported = true;
      if (isCached) this.cachedAt.set(prefix, Date.now());
      if (leading) this.leaders.delete(prefix);
      leading?.resolve();
    };
    if (!leader || isWarm) return { report };
    const { promise: wait, resolve } = Promise.withResolvers<unknown>();
    const timer = setTimeout(resolve, LONGEST_WAIT_MS);
    signal.addEventListener("abort", resolve);
    void leader.then(resolve);
    return { report, wait: wait.finally(() => clearTimeout(timer)) };
  }
}
