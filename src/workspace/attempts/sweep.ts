import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { findPending, nameTree, recoverIfPending, recoverTree, withTreeLock } from "../apply/journal.ts";
import { DAY_MS, listNames, removeOlderThan } from "../files.ts";
import { compactStore, isInUse } from "../git/hold.ts";
import { removeEmptyObjects } from "../git/objects.ts";
import { deleteRaceRefs, listRaceRefs, type RaceRefs, readRaceRefs, updateRefs } from "../git/refs.ts";
import { isCleaningDue, privatePath } from "../git/store.ts";
import {
  deleteWorktreesOfRace,
  hasFilesOutsideGit,
  hasUnsavedWork,
  salvageWorktrees,
  sweepWorktrees,
} from "../pool/sweep.ts";
import type { BeforeDelete } from "../pool/types.ts";
import type { ExpiredWork, Repo, StoredRace, SweepReport } from "../types.ts";
import { toWarning } from "../warnings.ts";
import { describeRace, isRaceRunning, listCommits, surveyRaces } from "./races.ts";

/** Where the commits of an expired race stay for `KEEP_DAYS` more. */
const EXPIRED = "refs/expired";
const KEEP_DAYS = 14;
/** For work that was neither applied nor discarded. */
const KEEP_WORK_DAYS = 90;

type SavedCommits = StoredRace["attempts"];

/**
 * Deletes a race's kept worktrees, then its refs, and gives each attempt's commit. It works on a damaged race and on a
 * full disk. Applied changes stay in the user's tree, and can no longer be undone.
 */
export async function discardRace(repo: Repo, id: string, beforeDelete?: BeforeDelete): Promise<SavedCommits> {
  const commits = await deleteRace(repo, id, beforeDelete);
  // On a full disk, the next sweep does it.
  await compactIfIdle(repo).catch(() => {});
  return commits;
}

function deleteRace(repo: Repo, id: string, beforeDelete?: BeforeDelete): Promise<SavedCommits> {
  const discard = async (): Promise<SavedCommits> => {
    const refs = await readRaceRefs(repo, id);
    if (refs.size === 0) throw new Refusal(`There is no race "${id}" in this repository.`, "not-found");
    if (isRaceRunning(repo, id, refs)) throw new Refusal(`${id} is still running. Stop it first.`, "busy");
    const pending = findPending(id, refs);
    if (pending && pending.worktree !== nameTree(repo)) {
      throw new Refusal(`${id} is being applied in another worktree.`, "busy");
    }
    await deleteWorktreesOfRace(repo, id, beforeDelete);
    if (pending) await recoverTree(repo, id);
    await deleteRaceRefs(repo, id);
    await removeEmptyObjects(repo);
    return listCommits(refs);
  };
  return withTreeLock(repo, discard, { evenIfFull: true });
}

/** Whether an attempt changed something, and the user has not taken a whole change since. */
function holdsWork({ attempts, applies }: StoredRace, refs: RaceRefs): boolean {
  const changed = Object.keys(attempts).filter(
    (number) => refs.get(number)?.tree !== (refs.get(`base-${number}`) ?? refs.get("base"))?.tree,
  );
  // One part of a split does not stand for the others, as one attempt of a race does.
  const isChosen = applies.some(({ attempt, files }) => !files && (attempt === 0 || !(0 in attempts)));
  const chosenAt = isChosen ? (refs.get("applied")?.committedAt ?? 0) : -1;
  return changed.some((number) => (refs.get(number)?.committedAt ?? 0) > chosenAt);
}

function hasExpired(race: StoredRace, refs: RaceRefs, hasWorktree: boolean): boolean {
  const lastUsed = Math.max(race.updatedAt, ...[...refs.values()].map((ref) => ref.committedAt));
  const days = hasWorktree || holdsWork(race, refs) ? KEEP_WORK_DAYS : KEEP_DAYS;
  return race.state !== "running" && Date.now() - lastUsed > days * DAY_MS;
}

/** Work that was removed for its age. A sweep may run where nobody sees a notice, so lists repeat this. */
export function listExpired({ store }: Repo, ids = listNames(path.join(store, EXPIRED))): ExpiredWork[] {
  return ids.flatMap((id) => {
    const attempts = listNames(path.join(store, EXPIRED, id)).sort((a, b) => Number(a) - Number(b));
    return attempts.length > 0 ? { id, attempts, store, ref: `${EXPIRED}/${id}/${attempts[0]}` } : [];
  });
}

/** Saves what dead processes left, then removes what has expired. Touches nothing that a live process holds. */
export async function salvageAndSweep(repo: Repo, beforeDelete?: BeforeDelete): Promise<SweepReport> {
  const report: SweepReport = { salvaged: [], kept: [], expired: [], recovered: [], warnings: [] };
  const orWarn = (step: () => Promise<unknown>): Promise<unknown> =>
    step().catch((error) => report.warnings.push(toWarning(error)));
  const races = await listRaceRefs(repo);
  await orWarn(async () => report.recovered.push(...(await recoverIfPending(repo, races))));
  await orWarn(async () => {
    // A save that a power cut interrupted must not build on what it left.
    if (hasUnsavedWork(repo)) await removeEmptyObjects(repo);
    const { salvaged, kept, warnings } = await salvageWorktrees(repo, races);
    Object.assign(report, { salvaged, kept, warnings: [...report.warnings, ...warnings] });
  });
  const rescued = new Set([...report.salvaged, ...report.kept].map((worktree) => worktree.raceId));
  for (const [id, refs] of races) {
    await orWarn(async () => {
      if (!hasExpired(describeRace(repo, id, refs), refs, hasFilesOutsideGit(id)) || rescued.has(id)) return;
      const commits = Object.entries(listCommits(refs));
      const kept = commits.map(([number, commit]) => `update ${EXPIRED}/${id}/${number} ${commit}`);
      await updateRefs(repo, kept);
      report.expired.push({ id, commits: await deleteRace(repo, id, beforeDelete) });
    });
  }
  await orWarn(async () => report.warnings.push(...(await sweepWorktrees(repo, races, beforeDelete))));
  await orWarn(() => removeOlderThan(privatePath(repo, "scratch"), DAY_MS));
  await orWarn(() => removeOlderThan(path.join(repo.store, EXPIRED), KEEP_DAYS * DAY_MS));
  // Nothing waits for this. If it fails, the store only stays larger.
  if (!isInUse(repo) && isCleaningDue(repo)) void compactIfIdle(repo).catch(() => {});
  return report;
}

async function compactIfIdle(repo: Repo): Promise<void> {
  const { races, damaged } = await surveyRaces(repo);
  if (damaged.length === 0 && races.every(({ state }) => state !== "running")) await compactStore(repo);
}
