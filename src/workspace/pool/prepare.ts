import { randomUUID } from "node:crypto";
import path from "node:path";
import { checkObjectId } from "../git/store.ts";
import type { Repo } from "../types.ts";
import { isConfigStale, noteHosted } from "./acquire.ts";
import { type Claim, claimIdle, PoolState, type Prepared } from "./claim.ts";
import { findExtras } from "./copies/extras.ts";
import { checkWithheld, type FillRequest, fillWorktree } from "./fill.ts";
import { changeState, openPool, readState } from "./state.ts";
import { trimWhenQuiet } from "./surplus.ts";

export interface PreparedWorktrees {
  /** Where the attempts will run. A worktree that could not be filled is left out, and `acquireWorktree` says why. */
  directories: string[];
  /** Gives back the worktrees that no request has taken. */
  release(): Promise<void>;
}

async function fillAhead(
  repo: Repo,
  claim: Claim,
  request: Omit<FillRequest, "root">,
  scratch: boolean,
): Promise<Claim> {
  const local = repo.registry.part(PoolState);
  const { root } = claim;
  try {
    const { verified } = readState(root);
    changeState(root, { phase: "free", job: undefined, verified: false });
    const { config, filling } = await fillWorktree(repo, { ...request, root, verified });
    // A stale config stays on record, so that the attempt is still told to restart the worktree's instance.
    if (!scratch && !isConfigStale(local, root, config)) noteHosted(local, root, config);
    changeState(root, { verified: true });
    return { ...claim, prepared: filling };
  } catch (error) {
    claim.unlock();
    throw error;
  }
}

/**
 * Fills worktrees for `count` attempts, and `scratchCount` for tests, ahead of a race. The requests that follow take
 * them, even while they fill, and bring them up to date.
 */
export async function prepareWorktrees(
  repo: Repo,
  commit: string,
  count: number,
  withheld?: string[],
  scratchCount = 0,
): Promise<PreparedWorktrees> {
  const local = repo.registry.part(PoolState);
  const pool = openPool(repo);
  const request = { commit: checkObjectId(commit), extras: findExtras(repo, randomUUID(), checkWithheld(withheld)) };
  const all = Array.from({ length: count + scratchCount }, (_, at) => {
    const scratch = at >= count;
    const ready = claimIdle(local, pool, scratch).then((claim) => {
      prepared.root = claim.root;
      return fillAhead(repo, claim, request, scratch);
    });
    const prepared: Prepared = { pool, scratch, ready: ready.catch(() => undefined) };
    local.prepared.add(prepared);
    return prepared;
  });
  const claims = await Promise.all(all.slice(0, count).map((prepared) => prepared.ready));
  return {
    directories: claims.flatMap((claim) => (claim ? path.join(claim.root, repo.prefix) : [])),
    async release(): Promise<void> {
      for (const prepared of all.filter((one) => local.prepared.delete(one))) (await prepared.ready)?.unlock();
      trimWhenQuiet(local, pool);
    },
  };
}
