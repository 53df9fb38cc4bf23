import { Refusal } from "../../util/errors.ts";
import { raceRef } from "../git/refs.ts";
import { checkObjectId } from "../git/store.ts";
import type { Repo } from "../types.ts";
import { type Claim, claimAny, claimOne, PoolState } from "./claim.ts";
import { findExtras } from "./copies/extras.ts";
import { checkWithheld, fillWorktree, refuseWorktree } from "./fill.ts";
import { restoreIgnored } from "./ignored.ts";
import { controlWorktree } from "./release.ts";
import { changeState, type Job, listWorktrees, openPool, readState } from "./state.ts";
import type { Worktree, WorktreeRequest } from "./types.ts";

const REVISION_NAME = /^(?!(heads|tags|remotes)(\/|$)|stash$)[\w-]+(\/[\w-]+)*$/;

/** Whether an instance of OpenCode that has run in the worktree had another config. */
export function isConfigStale(local: PoolState, root: string, config: string): boolean {
  return [readState(root).config, local.configs.get(root)].some((digest) => digest !== undefined && digest !== config);
}

export function noteHosted(local: PoolState, root: string, config: string): void {
  changeState(root, { config, hostedAt: Date.now() });
  local.configs.set(root, config);
}

function checkRequest({ raceId, attempt, commit, revisions = {} }: WorktreeRequest): void {
  raceRef(raceId, attempt);
  for (const id of [commit, ...Object.values(revisions)]) checkObjectId(id);
  const name = Object.keys(revisions).find((one) => !REVISION_NAME.test(one));
  if (name !== undefined)
    throw new Refusal(`Expected a name for a revision such as "attempt/1", got "${name}".`, "invalid");
}

/** Refuses to run one attempt in two worktrees, where the later save would replace the other's work. */
async function checkEarlierRuns(local: PoolState, pool: string, { raceId, attempt }: Job): Promise<string[]> {
  const isSame = (root: string): boolean => {
    const { job, scratch } = readState(root);
    return !scratch && job?.raceId === raceId && job.attempt === attempt;
  };
  const warnings: string[] = [];
  for (const root of listWorktrees(pool).filter(isSame)) {
    await local.releases.get(root);
    const phase = isSame(root) && readState(root).phase;
    if (phase === "working")
      throw new Refusal(`Attempt ${attempt} of race ${raceId} still has unsaved work in ${root}.`, "conflict");
    if (phase === "kept")
      warnings.push(`An earlier run of this attempt is kept in ${root}. Only its saved work is restored.`);
  }
  return warnings;
}

/** A worktree outside the repository that holds `commit`, ready to build and test in. */
export async function acquireWorktree(repo: Repo, request: WorktreeRequest): Promise<Worktree> {
  checkRequest(request);
  const { raceId, attempt, commit, revisions, beforeDelete } = request;
  const local = repo.registry.part(PoolState);
  const job: Job = { raceId, attempt, commit };
  const scratch = request.scratch === true || attempt === "base";
  const withheld = checkWithheld(request.withheld);
  // It starts at once, for the attempt begins from the tree as it is at this call.
  const extras = findExtras(repo, raceId, withheld);

  let pool = "";
  let claim: Claim;
  let earlier: string[];
  try {
    pool = openPool(repo);
    earlier = scratch ? [] : await checkEarlierRuns(local, pool, job);
    claim = await (request.root ? claimOne(repo, request.root, request.signal) : claimAny(local, pool, scratch));
  } catch (error) {
    throw error instanceof Refusal ? error : refuseWorktree(pool || "a folder", error);
  }

  const { root, prepared } = claim;
  try {
    const { verified } = readState(root);
    changeState(root, { phase: "free", job, scratch, verified: false });
    const filled = await fillWorktree(repo, { root, commit, extras, revisions, verified, prepared, beforeDelete });
    const configChanged = !scratch && isConfigStale(local, root, filled.config);
    if (!scratch) {
      await restoreIgnored(root, job, filled.tracked, withheld);
      noteHosted(local, root, filled.config);
    }
    changeState(root, { phase: scratch ? "saved" : "working", job, scratch });
    const control = controlWorktree({ repo, claim, job, scratch, tracked: filled.tracked, beforeDelete });
    const { directory, leftOut, warnings } = filled;
    return { root, directory, leftOut, warnings: [...warnings, ...earlier], configChanged, ...control };
  } catch (error) {
    claim.unlock();
    throw refuseWorktree(root, error);
  }
}
