// A pool grows with the number of attempts at work, and shrinks again once they have all ended.
import path from "node:path";
import { type PoolState, whileClaimed } from "./claim.ts";
import { deleteWorktree, isHeld, isReusable, listWorktrees, readState } from "./state.ts";
import type { BeforeDelete } from "./types.ts";

/** Three attempts, and a worktree for tests. */
const MAX_IDLE = 4;
/** Longer than the gap between one part or test run of a race and the next. */
const QUIET_MS = 10_000;

/** Goes by rank, not by count, so that every process agrees on which worktrees stay. */
function isSurplus(root: string): boolean {
  const pooled = listWorktrees(path.dirname(root)).filter((worktree) => readState(worktree).phase !== "kept");
  return isReusable(readState(root)) && pooled.indexOf(root) >= MAX_IDLE;
}

export async function trimPool(pool: string, beforeDelete?: BeforeDelete): Promise<void> {
  const roots = listWorktrees(pool);
  if (roots.length <= MAX_IDLE) return;
  const isBusy = (root: string): boolean => Date.now() - readState(root).updatedAt < QUIET_MS || isHeld(root);
  if (roots.some(isBusy)) return;
  for (const root of roots) {
    await whileClaimed(
      root,
      () => isSurplus(root),
      () => deleteWorktree(root, beforeDelete),
    );
  }
}

export function trimWhenQuiet({ trims }: PoolState, pool: string, beforeDelete = trims.get(pool)?.beforeDelete): void {
  clearTimeout(trims.get(pool)?.timer);
  // The next sweep tries again, and reports a failure.
  const trim = (): void => void trimPool(pool, beforeDelete).catch(() => {});
  trims.set(pool, { timer: setTimeout(trim, QUIET_MS + 100).unref(), beforeDelete });
}
