// A worktree's life: it is claimed and filled, perhaps ahead of its race, then saved, cleared and given back.
import { randomUUID } from "node:crypto";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { raceRef } from "../git/refs.ts";
import { checkObjectId } from "../git/store.ts";
import type { Repo } from "../types.ts";
import type { Warning } from "../warnings.ts";
import { type Claim, claimAny, claimIdle, claimOne, PoolState, type Prepared } from "./claim.ts";
import { findExtras } from "./copies/extras.ts";
import { type Filled, type FillRequest, fillWorktree, refuseWorktree } from "./fill.ts";
import { markSetUp, restoreIgnored } from "./ignored.ts";
import type { Tracked } from "./plan.ts";
import { clearLitter } from "./prune.ts";
import { saveWorktree } from "./save.ts";
import { changeState, type Job, listWorktrees, locatePool, markFree, readState } from "./state.ts";
import { trimWhenQuiet } from "./sweep.ts";
import type { SavedAttempt, Worktree, WorktreeRequest } from "./types.ts";

const REVISION_NAME = /^(?!(heads|tags|remotes)(\/|$)|stash$)[\w-]+(\/[\w-]+)*$/;

function checkRequest({ raceId, attempt, commit, revisions = {} }: WorktreeRequest): void {
  raceRef(raceId, attempt);
  for (const id of [commit, ...Object.values(revisions)]) checkObjectId(id);
  const name = Object.keys(revisions).find((one) => !REVISION_NAME.test(one));
  if (name !== undefined)
    throw new Refusal(`Expected a name for a revision such as "attempt/1", got "${name}".`, "invalid");
}

/** Refuses to run one attempt in two worktrees, where the later save would replace the other's work. */
async function checkEarlierRuns(repo: Repo, { raceId, attempt }: Job): Promise<Warning[]> {
  const isSame = (root: string): boolean => {
    const { job, scratch } = readState(root);
    return !scratch && job?.raceId === raceId && job.attempt === attempt;
  };
  const warnings: Warning[] = [];
  for (const root of listWorktrees(locatePool(repo)).filter(isSame)) {
    await repo.registry.part(PoolState).releases.get(root);
    const phase = isSame(root) && readState(root).phase;
    if (phase === "working")
      throw new Refusal(`Attempt ${attempt} of race ${raceId} still has unsaved work in ${root}.`, "conflict");
    if (phase === "kept") warnings.push({ code: "earlier-run", folder: root });
  }
  return warnings;
}

function fillClaimed(repo: Repo, { root, prepared }: Claim, request: FillRequest, job?: Job): Promise<Filled> {
  const { verified } = readState(root);
  changeState(root, { phase: "free", job, verified: false });
  return fillWorktree(repo, root, { ...request, verified, prepared });
}

/** Whether an instance of OpenCode that has run in the worktree had another config. */
function isConfigStale({ configs }: PoolState, root: string, config: string): boolean {
  return [readState(root).config, configs.get(root)].some((known) => known !== undefined && known !== config);
}

function noteHosted({ configs }: PoolState, root: string, config: string): void {
  changeState(root, { config, hostedAt: Date.now() });
  configs.set(root, config);
}

/** A worktree outside the repository that holds `commit`, ready to build and test in. */
export async function acquireWorktree(repo: Repo, request: WorktreeRequest): Promise<Worktree> {
  checkRequest(request);
  const local = repo.registry.part(PoolState);
  const job: Job = { raceId: request.raceId, attempt: request.attempt, commit: request.commit };
  const scratch = request.scratch === true || job.attempt === "base";
  // It starts at once, for the attempt begins from the tree as it is at this call.
  const extras = findExtras(repo, job.raceId, request.withheld);
  let claim: Claim | undefined;
  try {
    const earlier = scratch ? [] : await checkEarlierRuns(repo, job);
    claim = await (request.root ? claimOne(repo, request.root, request.signal) : claimAny(repo, scratch));
    const { root } = claim;
    const filled = await fillClaimed(repo, claim, { ...request, extras }, job);
    const { directory, leftOut, warnings, config, tracked } = filled;
    const configChanged = !scratch && isConfigStale(local, root, config);
    if (!scratch) {
      await restoreIgnored(root, job, filled);
      noteHosted(local, root, config);
    }
    // A fill that started again from nothing has lost the job.
    changeState(root, { phase: scratch ? "saved" : "working", job, scratch });
    const control = controlWorktree(repo, claim, request, scratch, tracked);
    return { root, directory, leftOut, warnings: [...warnings, ...earlier], configChanged, ...control };
  } catch (error) {
    claim?.unlock();
    throw !claim && error instanceof Refusal ? error : refuseWorktree(claim?.root ?? locatePool(repo), error);
  }
}

function controlWorktree(
  repo: Repo,
  { root, unlock }: Claim,
  request: WorktreeRequest,
  scratch: boolean,
  tracked: Tracked,
): Pick<Worktree, "markSetUp" | "save" | "release"> {
  const { releases } = repo.registry.part(PoolState);
  let saving: Promise<unknown> = Promise.resolve();
  let releasing: Promise<void> | undefined;
  /** On a full disk, the worktree's own record may not say so. */
  let isSafe = scratch;

  const save = async (): Promise<SavedAttempt> => {
    isSafe = false;
    const saved = await saveWorktree(repo, root, request);
    isSafe = !saved.incomplete;
    return saved;
  };
  const giveBack = async (): Promise<void> => {
    try {
      await saving;
      if (!isSafe && readState(root).phase === "working") await save();
      if (!isSafe) return;
      markFree(root);
      // If this fails, the next request checks the worktree itself, and reports what is wrong.
      changeState(root, { verified: true, bytes: await clearLitter(root, tracked) });
    } finally {
      releases.delete(root);
      unlock();
      trimWhenQuiet(repo, path.dirname(root), request.beforeDelete);
    }
  };

  return {
    async markSetUp(): Promise<void> {
      if (scratch || releasing) return;
      await markSetUp(repo, root, request).catch((error: unknown) => Promise.reject(refuseWorktree(root, error)));
    },
    async save(): Promise<SavedAttempt> {
      if (releasing) throw new Refusal(`Attempt ${request.attempt} no longer holds ${root}.`, "conflict");
      if (scratch) throw new Refusal("A worktree for tests is never saved.", "invalid");
      const saved = saving.then(save);
      saving = saved.catch(() => {});
      return saved;
    },
    release(): Promise<void> {
      if (releasing) return releasing;
      releasing = giveBack().catch(() => {});
      releases.set(root, releasing);
      return releasing;
    },
  };
}

async function fillAhead(repo: Repo, prepared: Omit<Prepared, "ready">, request: FillRequest): Promise<Claim> {
  const local = repo.registry.part(PoolState);
  const { root, unlock } = await claimIdle(repo, prepared.scratch);
  prepared.root = root;
  try {
    const { config, filling } = await fillClaimed(repo, { root, unlock }, request);
    // A stale config stays on record, so that the attempt is still told to restart the worktree's instance.
    if (!prepared.scratch && !isConfigStale(local, root, config)) noteHosted(local, root, config);
    changeState(root, { verified: true });
    return { root, unlock, prepared: filling };
  } catch (error) {
    unlock();
    throw error;
  }
}

/**
 * Fills worktrees for `count` attempts, and `scratchCount` for tests, ahead of a race. The requests that follow take
 * them, even while they fill, and bring them up to date. `directories` are where the attempts will run, less any that
 * could not be filled: `acquireWorktree` says why. `release` gives back those that no request has taken.
 */
export async function prepareWorktrees(
  repo: Repo,
  commit: string,
  count: number,
  withheld?: string[],
  scratchCount = 0,
): Promise<{ directories: string[]; release(): Promise<void> }> {
  const { prepared } = repo.registry.part(PoolState);
  const pool = locatePool(repo);
  const request = { commit: checkObjectId(commit), extras: findExtras(repo, randomUUID(), withheld) };
  const all = Array.from({ length: count + scratchCount }, (_, at): Prepared => {
    const one = { pool, scratch: at >= count };
    return Object.assign(one, { ready: fillAhead(repo, one, request).catch(() => undefined) });
  });
  for (const one of all) prepared.add(one);
  const claims = await Promise.all(all.slice(0, count).map(({ ready }) => ready));
  return {
    directories: claims.flatMap((claim) => (claim ? path.join(claim.root, repo.prefix) : [])),
    async release(): Promise<void> {
      for (const { ready } of all.filter((one) => prepared.delete(one))) (await ready)?.unlock();
      trimWhenQuiet(repo, pool);
    },
  };
}
