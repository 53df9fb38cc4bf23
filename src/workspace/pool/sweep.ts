// Saves what dead processes left in worktrees, and deletes the worktrees that nobody wants.
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { DAY_MS, fromRaw, listNames, removeTree } from "../files.ts";
import { isRaceId, raceRef } from "../git/refs.ts";
import { runGit } from "../git/run.ts";
import { openRepo } from "../repo.ts";
import type { Repo } from "../types.ts";
import { toWarning, type Warning } from "../warnings.ts";
import { lockEvenIfFull, PoolState, whileClaimed } from "./claim.ts";
import { borrowFrom, isOwnerGone, readLender } from "./git-directory.ts";
import { locateIgnored } from "./ignored.ts";
import { saveWorktree } from "./save.ts";
import {
  changeState,
  deleteWorktree,
  isHeld,
  isIdle,
  type Job,
  listAllWorktrees,
  listHalfDeleted,
  listPools,
  listUnsaved,
  listWorktrees,
  locatePool,
  markFree,
  readContents,
  readState,
} from "./state.ts";
import type { BeforeDelete, Salvage } from "./types.ts";

const IDLE_DAYS = 14;
/** As long as a race's work is kept. */
const ORPHAN_DAYS = 90;
/** Three attempts, and a worktree for tests. */
const MAX_IDLE = 4;
/** Longer than the gap between one part or test run of a race and the next. */
const QUIET_MS = 10_000;

/** The ids of the races that the repository has. */
type RaceIds = Pick<ReadonlySet<string>, "has">;

/** Whether a sweep has something to save: a worktree with work that no process holds. Cheap, for it runs no git. */
export function hasUnsavedWork(repo: Repo): boolean {
  const isUnsaved = (root: string): boolean => readState(root).phase === "working" && !isHeld(root);
  return listWorktrees(locatePool(repo)).some(isUnsaved);
}

/** Whether a race has work that is in none of its commits: a kept worktree, or ignored files. */
export function hasFilesOutsideGit(raceId: string): boolean {
  return (isRaceId(raceId) && listNames(locateIgnored(raceId)).length > 0) || listUnsaved(raceId).length > 0;
}

/** For a race that `repo` has. A copy of a repository has its races too, but the original keeps their worktrees. */
async function holdsRaceOf(repo: Repo, root: string, raceId: string): Promise<boolean> {
  const lender = readLender(root);
  if (path.dirname(root) === locatePool(repo) || lender === undefined || isOwnerGone(root, repo)) return true;
  // Its races are in its store, or still among its own refs.
  const homes = [path.join(lender, "..", path.relative(repo.commonDirectory, repo.store)), path.dirname(lender)];
  for (const home of homes) {
    const where = { cwd: lender, env: { GIT_DIR: home }, allow: [1, 128] };
    if ((await runGit(["rev-parse", "-q", "--verify", raceRef(raceId, "base")], where)).status === 0) return false;
  }
  return true;
}

/** Deletes a race's worktrees and kept ignored files, but not its checkouts. It needs no free space. */
export async function deleteWorktreesOfRace(repo: Repo, raceId: string, beforeDelete?: BeforeDelete): Promise<void> {
  await Promise.all(repo.registry.part(PoolState).releases.values());
  const holdsRace = (root: string): boolean => readState(root).job?.raceId === raceId;
  const roots: string[] = [];
  for (const root of listAllWorktrees().filter(holdsRace)) if (await holdsRaceOf(repo, root, raceId)) roots.push(root);
  const claims = roots.map(lockEvenIfFull);
  try {
    if (claims.includes(undefined)) throw new Refusal(`${raceId} is still running. Stop it first.`, "busy");
    for (const root of roots.filter(holdsRace)) await deleteWorktree(root, beforeDelete);
    if (isRaceId(raceId)) await removeTree(locateIgnored(raceId));
  } finally {
    for (const unlock of claims) unlock?.();
  }
}

async function followRename(repo: Repo, root: string): Promise<void> {
  borrowFrom(repo, root);
  for (const inner of readContents(root).inner) {
    const folder = fromRaw(inner.path);
    // Without it, the save reports that submodule as changed, and keeps the worktree.
    const opened = await openRepo(path.join(repo.root, folder), repo.registry).catch(() => undefined);
    if (opened) borrowFrom(opened, path.join(root, folder));
  }
}

async function salvageWorktree(repo: Repo, root: string, job: Job, isKnown: boolean, report: Salvage): Promise<void> {
  const { raceId, attempt } = job;
  if (attempt === "base") return;
  if (!isKnown) {
    changeState(root, { phase: "kept", orphaned: true });
    const reason: Warning = { code: "orphaned", raceId, attempt, folder: root };
    return void report.kept.push({ raceId, attempt, root, reason });
  }
  try {
    await followRename(repo, root);
    const { commit, incomplete, ignored, warnings } = await saveWorktree(repo, root, job);
    report.salvaged.push({ raceId, attempt, commit, ...(ignored && { ignored }) });
    report.warnings.push(...warnings);
    if (incomplete) report.kept.push({ raceId, attempt, root, reason: incomplete });
    else markFree(root);
  } catch (error) {
    report.kept.push({ raceId, attempt, root, reason: toWarning(error) });
  }
}

/** Saves the work that a dead process or a full disk left, also from before the repository was renamed. */
export async function salvageWorktrees(repo: Repo, races: RaceIds): Promise<Salvage> {
  const report: Salvage = { salvaged: [], kept: [], warnings: [] };
  const pool = locatePool(repo);
  for (const root of listAllWorktrees()) {
    try {
      const { phase, job } = readState(root);
      const isInPool = path.dirname(root) === pool;
      if (phase === "unreadable" && isInPool) report.warnings.push({ code: "unreadable", folder: root });
      if (!job) continue;
      const isKnown = races.has(job.raceId);
      const needsSaving = (): boolean => {
        const now = readState(root);
        const isSame = now.job?.raceId === job.raceId && now.job.attempt === job.attempt;
        return isSame && (now.phase === "working" || (isKnown && now.orphaned === true));
      };
      if (!needsSaving() || !(isInPool || (isKnown && (await holdsRaceOf(repo, root, job.raceId))))) continue;
      await whileClaimed(root, needsSaving, () => salvageWorktree(repo, root, job, isKnown, report));
    } catch (error) {
      report.warnings.push(toWarning(error));
    }
  }
  return report;
}

/** A pool grows with the number of attempts at work, and shrinks again once they have all ended. */
async function trimPool(pool: string, beforeDelete?: BeforeDelete): Promise<void> {
  const roots = listWorktrees(pool);
  const isBusy = (root: string): boolean => Date.now() - readState(root).updatedAt < QUIET_MS || isHeld(root);
  if (roots.length <= MAX_IDLE || roots.some(isBusy)) return;
  // By rank, not by count, so that every process agrees on which worktrees stay.
  const listPooled = (): string[] => listWorktrees(pool).filter((root) => readState(root).phase !== "kept");
  const isSurplus = (root: string): boolean => isIdle(root) && listPooled().indexOf(root) >= MAX_IDLE;
  for (const root of roots) await whileClaimed(root, isSurplus, () => deleteWorktree(root, beforeDelete));
}

export function trimWhenQuiet(repo: Repo, pool: string, beforeDelete?: BeforeDelete): void {
  const { trims } = repo.registry.part(PoolState);
  clearTimeout(trims.get(pool)?.timer);
  beforeDelete ??= trims.get(pool)?.beforeDelete;
  // The next sweep tries again, and reports a failure.
  const trim = (): void => void trimPool(pool, beforeDelete).catch(() => {});
  trims.set(pool, { timer: setTimeout(trim, QUIET_MS + 100).unref(), beforeDelete });
}

/** Deletes the worktrees that are no longer wanted. Touches nothing that a live process holds. */
export async function sweepWorktrees(repo: Repo, races: RaceIds, beforeDelete?: BeforeDelete): Promise<Warning[]> {
  const warnings: Warning[] = [];
  const warn = (error: unknown): void => void warnings.push(toWarning(error));
  const ownPool = locatePool(repo);
  // Other repositories' idle worktrees go too: nobody may ever race there again.
  for (const pool of listPools()) {
    for (const root of listWorktrees(pool)) {
      const isUnwanted = (): boolean => {
        const state = readState(root);
        const days = (Date.now() - state.updatedAt) / DAY_MS;
        if (isIdle(root)) return days > IDLE_DAYS || (pool !== ownPool && isOwnerGone(root));
        return state.phase === "kept" && pool === ownPool && !races.has(state.job?.raceId ?? "") && days > ORPHAN_DAYS;
      };
      await whileClaimed(root, isUnwanted, () => deleteWorktree(root, beforeDelete)).catch(warn);
    }
    await trimPool(pool, beforeDelete).catch(warn);
    for (const folder of listHalfDeleted(pool)) await removeTree(folder).catch(warn);
  }
  return warnings;
}
