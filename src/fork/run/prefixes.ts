// A provider caches a prefix only once an answer to it has begun. So of forks that share one, the first goes ahead.
import { createHash } from "node:crypto";
import type { Turn } from "../../host/host.ts";
import { RecentMap } from "../../util/recent.ts";
import type { Fork } from "../store/record.ts";

/** Providers cache no shorter prefix. */
const LEAST_CACHED_TOKENS = 1024;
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

/**
 * A fork cannot know whether others will start with it. Where the prefix is too small to wait for, it keeps only a
 * briefing that outweighs the files, since forks that start together often have different ones.
 */
export function arrangeForCache(fork: Fork, turn: Turn): Turn {
  if (findPrefix(fork, turn)) return turn;
  const { hidden = [], reads = [] } = turn.shared ?? {};
  const [common, files] = [estimateTokens(hidden), estimateTokens([], reads)];
  if (fork.record.context === "full" || common + files < LEAST_CACHED_TOKENS)
    return { ...turn, shared: undefined, hidden: [...hidden, ...(turn.hidden ?? [])], reads };
  return files < common ? { ...turn, shared: { hidden, reads: [] }, reads } : turn;
}

export class Prefixes {
  private readonly leaders = new Map<string, Promise<void>>();
  private readonly cachedAt = new RecentMap<string, number>(100);

  /** Returns a wait, for a run that should let another go first. `isAnswered` says whether its own answer began. */
  enter(prefix: string, signal: AbortSignal, isAnswered: Promise<boolean>): Promise<unknown> | undefined {
    const noted = isAnswered.then((isCached) => {
      if (isCached) this.cachedAt.set(prefix, Date.now());
      if (this.leaders.get(prefix) === noted) this.leaders.delete(prefix);
    });
    if (Date.now() - (this.cachedAt.get(prefix) ?? 0) < WARM_MS) return undefined;
    const leader = this.leaders.get(prefix);
    if (!leader) return void this.leaders.set(prefix, noted);
    const { promise, resolve } = Promise.withResolvers<unknown>();
    const timer = setTimeout(resolve, LONGEST_WAIT_MS);
    signal.addEventListener("abort", resolve);
    return Promise.race([promise, leader]).finally(() => clearTimeout(timer));
  }
}
