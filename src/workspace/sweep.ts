import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../util/errors.ts";
import { removeTree, statIfPresent } from "./files.ts";
import { findPending, nameWorktree, recoverTree, withTreeLock } from "./journal.ts";
import { privatePath } from "./neutral.ts";
import { isSurplus, listReleases } from "./pool/acquire.ts";
import { saveSlot } from "./pool/save.ts";
import { changeState, claimSlot, deleteSlot, isReusable, listSlots, openPool, readState } from "./pool/state.ts";
import { describeRace, isRaceRunning, listAttemptCommits } from "./races.ts";
import { deleteRaceRefs, listRaceRefs, type RaceRefs, readRaceRefs } from "./refs.ts";
import type { BeforeDelete, Repo, StoredRace, SweepReport } from "./types.ts";

const KEEP_DAYS = 14;
/** For work that was neither applied nor discarded. */
const KEEP_WORK_DAYS = 90;
const DAY_MS = 24 * 60 * 60 * 1000;

function isOld(time: number, days: number = KEEP_DAYS): boolean {
  return Date.now() - time > days * DAY_MS;
}

/**
 * Deletes a race's kept folders, then its refs, and gives each attempt's commit. It works on a damaged race and on a
 * full disk. Applied changes stay in the user's tree, and can no longer be undone.
 */
export async function discardRace(
  repo: Repo,
  id: string,
  beforeDelete?: BeforeDelete,
): Promise<Record<number, string>> {
  const discard = async (): Promise<Record<number, string>> => {
    const refs = await readRaceRefs(repo, id);
    if (refs.size === 0) throw new Refusal(`There is no race "${id}" in this repository.`);
    if (isRaceRunning(repo, id, refs)) throw new Refusal(`Race ${id} is still running. Stop it first.`);
    const pending = findPending(id, refs);
    if (pending && pending.worktree !== nameWorktree(repo)) {
      throw new Refusal(`Race ${id} is being applied in another worktree.`);
    }
    await deleteSlotsOfRace(repo, id, beforeDelete);
    if (pending) await recoverTree(repo, id);
    await deleteRaceRefs(repo, id, await readRaceRefs(repo, id));
    return listAttemptCommits(refs);
  };
  return withTreeLock(repo, discard, { evenIfFull: true });
}

async function deleteSlotsOfRace(repo: Repo, id: string, beforeDelete?: BeforeDelete): Promise<void> {
  const pool = openPool(repo);
  await Promise.all(listReleases(pool));
  const roots = listSlots(pool).filter((root) => readState(root).job?.raceId === id);
  const claims = roots.map(claimSlot);
  try {
    if (claims.includes(undefined)) throw new Refusal(`Race ${id} is still running. Stop it first.`);
    for (const root of roots) if (readState(root).job?.raceId === id) await deleteSlot(root, beforeDelete);
  } finally {
    for (const unlock of claims) unlock?.();
  }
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

function hasExpired(race: StoredRace, refs: RaceRefs, hasFolder: boolean): boolean {
  const lastUsed = Math.max(race.updatedAt, ...[...refs.values()].map((ref) => ref.committedAt));
  return race.state !== "running" && isOld(lastUsed, hasFolder || holdsWork(race, refs) ? KEEP_WORK_DAYS : KEEP_DAYS);
}

/** Saves what dead processes left, then removes what has expired. Touches nothing that a live process holds. */
export async function salvageAndSweep(repo: Repo, beforeDelete?: BeforeDelete): Promise<SweepReport> {
  const report: SweepReport = { salvaged: [], kept: [], expired: [], recovered: [], warnings: [] };
  const orWarn = (step: () => Promise<unknown>): Promise<unknown> =>
    step().catch((error) => report.warnings.push(messageOf(error)));
  const pool = openPool(repo);
  const races = await listRaceRefs(repo);

  if ([...races.values()].some((refs) => refs.has("pending"))) {
    await orWarn(() => withTreeLock(repo, async () => report.recovered.push(...(await recoverTree(repo)))));
  }
  for (const root of listSlots(pool)) await orWarn(() => salvageSlot(repo, root, report));
  const rescued = new Set([...report.salvaged, ...report.kept].map((slot) => slot.raceId));
  for (const [id, refs] of races) {
    await orWarn(async () => {
      const hasFolder = listSlots(pool).some((root) => readState(root).job?.raceId === id);
      if (!hasExpired(describeRace(repo, id, refs), refs, hasFolder) || rescued.has(id)) return;
      report.expired.push({ id, commits: await discardRace(repo, id, beforeDelete) });
    });
  }
  // Other repositories' idle folders go too: nobody may ever race there again.
  const pools = path.dirname(pool);
  for (const root of readdirSync(pools).flatMap((name) => listSlots(path.join(pools, name)))) {
    const isUnwanted = (): boolean => {
      const state = readState(root);
      if (isReusable(state)) return isOld(state.updatedAt) || isSurplus(root);
      const isOrphan = state.phase === "kept" && path.dirname(root) === pool && !races.has(state.job?.raceId ?? "");
      return isOrphan && isOld(state.updatedAt);
    };
    await orWarn(() => whileClaimed(root, isUnwanted, () => deleteSlot(root, beforeDelete)));
  }
  await orWarn(() => removeAbandonedScratch(repo));
  return report;
}

/** Tests `applies` before claiming too, so that an idle slot is never withheld from a race that is starting. */
async function whileClaimed(root: string, applies: () => boolean, work: () => Promise<void>): Promise<void> {
  const unlock = applies() && claimSlot(root);
  if (!unlock) return;
  try {
    if (applies()) await work();
  } finally {
    unlock();
  }
}

async function salvageSlot(repo: Repo, root: string, report: SweepReport): Promise<void> {
  if (readState(root).phase === "unreadable") throw new Error(`${root} is left alone: its record cannot be read.`);
  await whileClaimed(
    root,
    () => readState(root).phase === "working",
    async () => {
      const { job } = readState(root);
      if (!job || job.attempt === "base") return;
      const { raceId, attempt } = job;
      try {
        const { commit, incomplete, warnings } = await saveSlot(repo, root, job);
        report.salvaged.push({ raceId, attempt, commit });
        report.warnings.push(...warnings);
        if (incomplete) report.kept.push({ raceId, attempt, root, reason: incomplete });
        else changeState(root, { phase: "free", job: undefined });
      } catch (error) {
        report.kept.push({ raceId, attempt, root, reason: messageOf(error) });
      }
    },
  );
}

async function removeAbandonedScratch(repo: Repo): Promise<void> {
  const scratch = privatePath(repo, "scratch");
  for (const name of existsSync(scratch) ? readdirSync(scratch) : []) {
    const age = Date.now() - (statIfPresent(path.join(scratch, name))?.ctimeMs ?? 0);
    if (age > DAY_MS) await removeTree(path.join(scratch, name));
  }
}
