// Carries out a planned apply, swap or undo, all or nothing.

import { messageOf, Refusal } from "../../util/errors.ts";
import { listSome } from "../../util/text.ts";
import type { ChosenChange } from "../attempts/select.ts";
import { fromRaw, makeInspector, type RawPath, stampOf } from "../files.ts";
import type { PathChange } from "../git/diff.ts";
import { holdObjects } from "../git/hold.ts";
import { ownObjects, removeEmptyObjects, storeSides } from "../git/objects.ts";
import { raceRef, updateRefs } from "../git/refs.ts";
import { isDamage } from "../git/run.ts";
import { commitTree } from "../git/store.ts";
import { readBranch } from "../repo.ts";
import type { ApplyOptions, ApplyResult, Recovery, Repo } from "../types.ts";
import { type Applied, commitJournal, type Journal, nameTree, recoverTree, rollBack, withTreeLock } from "./journal.ts";
import type { Plan } from "./plan.ts";
import { planMove } from "./plan.ts";
import { moveIndexEntries, planStaging, type StagedEntry } from "./stage.ts";
import { noteSurroundings, type Surroundings, writeChanges } from "./write.ts";

const MAX_ROUNDS = 5;

export interface Move extends Pick<Journal, "action" | "attempt"> {
  raceId: string;
  /** The applies that stay, oldest first. */
  kept: Applied[];
  /** Those that are taken back, latest first. */
  undone: Applied[];
  /** What is brought in after that. */
  selection?: ChosenChange;
  stage?: boolean;
  /** For a plain fork's change, which is its own record of how to take it back. */
  leavesNoRecord?: boolean;
}

class TreeMoved extends Error {}

/** Stores both sides of some changes: the commit that a journal calls `before`, and the tree after. */
async function commitSides(
  repo: Repo,
  anchor: string,
  changes: PathChange[],
): Promise<{ before: string; after: string }> {
  const { before, after } = await storeSides(repo, anchor, changes);
  return { before: await commitTree(repo, before, [], "The changed files as they were"), after };
}

/** Where two name one file, the later wins. */
function combine(all: Surroundings[]): Surroundings {
  return {
    permissions: [...new Map(all.flatMap(({ permissions }) => permissions))],
    folders: [...new Set(all.flatMap(({ folders }) => folders))],
  };
}

/** The journal of the new apply alone. Undoing a swap takes that back, and does not bring back what it replaced. */
async function commitApply(repo: Repo, move: Move, plan: Plan, journal: Journal, after: string): Promise<string> {
  if (move.undone.length === 0) return commitJournal(repo, after, journal);
  const sides = await commitSides(repo, move.selection?.from ?? plan.anchor, plan.own);
  const existed = new Set(plan.own.flatMap(({ path, before }) => (before ? path : [])));
  const original = combine(move.undone.map(({ surroundings }) => surroundings));
  // A folder that only a replaced apply made must not outlive the undo.
  const { permissions } = combine([journal.surroundings, original]);
  const surroundings = { permissions: permissions.filter(([file]) => existed.has(file)), folders: original.folders };
  return commitJournal(repo, sides.after, { ...journal, before: sides.before, surroundings });
}

/** False if a file changed after it was merged, in which case nothing is written. */
async function writeMove(repo: Repo, move: Move, plan: Plan, isFresh: () => boolean): Promise<boolean> {
  const { raceId, action, attempt, kept, undone } = move;
  const [{ before, after }, branch] = await Promise.all([
    commitSides(repo, plan.anchor, plan.changes),
    readBranch(repo),
  ]);
  const journal: Journal = {
    version: 2,
    action,
    attempt,
    files: move.selection?.files,
    worktree: nameTree(repo),
    branch,
    before,
    surroundings: noteSurroundings(repo, plan.changes),
    earlier: kept.map(({ attempt, files, commit }) => ({ attempt, files, commit })),
  };
  const pending = await commitJournal(repo, after, journal);
  const clearPending = `delete ${raceRef(raceId, "pending")}`;
  const indexMoves = undone.flatMap(({ staged }): StagedEntry[][] =>
    staged ? [staged.map(({ path, from, to }) => ({ path, from: to, to: from }))] : [],
  );
  let started = false;
  await (move.leavesNoRecord ? ownObjects(repo, [pending]) : holdObjects(repo));
  await updateRefs(repo, [`create ${raceRef(raceId, "pending")} ${pending}`]);
  try {
    await writeChanges(repo, plan.changes, {
      restore: combine(undone.map(({ surroundings }) => surroundings)),
      beforeWriting: () => {
        if (!isFresh()) throw new TreeMoved();
        started = true;
      },
    });
    const staged = move.stage ? await planStaging(repo, plan.own, indexMoves) : undefined;
    if (staged) indexMoves.push(staged);
    const isRecorded = plan.own.length > 0 && !move.leavesNoRecord;
    const latest = isRecorded
      ? await commitApply(repo, move, plan, { ...journal, staged }, after)
      : kept.at(-1)?.commit;
    if (isRecorded && undone.length > 0) await holdObjects(repo);
    const applied = raceRef(raceId, "applied");
    // The host's own undo can bring back the files of an earlier state, and then the record goes back to it.
    const former = (undone[0] ?? kept.at(-1))?.commit;
    await updateRefs(repo, [
      clearPending,
      latest ? `update ${applied} ${latest}` : `delete ${applied}`,
      ...(former ? [`update ${raceRef(raceId, `former-${former}`)} ${former}`] : []),
    ]);
  } catch (error) {
    const failure = `The ${action} failed (${messageOf(error)})`;
    const cleanUp = started
      ? rollBack(repo, raceId, { ...journal, commit: pending })
      : updateRefs(repo, [clearPending]);
    await cleanUp.catch((second) => {
      throw new Refusal(
        `${failure}, and so did rolling it back (${messageOf(second)}). The next apply or undo retries that.`,
        "failed",
      );
    });
    if (error instanceof TreeMoved) return false;
    if (isDamage(error) && !started) throw error;
    throw new Refusal(`${failure}, so the files are as they were.`, "failed");
  }
  try {
    for (const entries of indexMoves) await moveIndexEntries(repo, entries);
  } catch (error) {
    plan.warnings.push(`The files were changed, but the index was not: ${messageOf(error)}`);
  }
  return true;
}

interface Round {
  move: Move;
  files: RawPath[];
  takenAway: string[];
  outcome: "ask" | "retry" | "done";
}

/** Plans, asks, and plans again, because the tree may change while the user is asked. */
export async function carryOut(
  repo: Repo,
  prepare: () => Promise<Move>,
  authorize: ApplyOptions["authorize"],
): Promise<ApplyResult> {
  const warnings: string[] = [];
  let allowed = { files: new Set<RawPath>(), takenAway: new Set<string>() };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const play = async (): Promise<Round> => {
      warnings.push(...(await recoverTree(repo)).map(describeRecovery));
      const move = await prepare();
      const stampAll = (): string => [...allowed.files].map(makeInspector(repo.root)).map(stampOf).join();
      const stamps = stampAll();
      const plan = await planMove(repo, move.undone, move.selection);
      const files = plan.changes.map((change) => change.path);
      const takenAway = move.selection?.takenAway ?? [];
      const isAllowed =
        files.every((file) => allowed.files.has(file)) && takenAway.every((file) => allowed.takenAway.has(file));
      if (files.length > 0 && !isAllowed) return { move, files, takenAway, outcome: "ask" };
      const isIdle = files.length === 0 && move.undone.length === 0;
      const isDone = isIdle || (await writeMove(repo, move, plan, () => stampAll() === stamps));
      if (isDone) warnings.push(...plan.warnings);
      return { move, files, takenAway, outcome: isDone ? "done" : "retry" };
    };
    const playAgainIfMended = async (error: unknown): Promise<Round> =>
      isDamage(error) && (await removeEmptyObjects(repo)) ? play() : Promise.reject(error);
    const { move, files, takenAway, outcome } = await withTreeLock(repo, () => play().catch(playAgainIfMended));
    if (outcome === "done") {
      const { spared = [], skipped = [] } = move.selection ?? {};
      if (skipped.length > 0) warnings.push(`Left as applied from another attempt: ${listSome(skipped, 10)}.`);
      return { attempt: move.attempt, paths: files.map(fromRaw), spared, warnings };
    }
    if (outcome === "retry") continue;
    await authorize?.(files.map(fromRaw), takenAway);
    allowed = { files: new Set(files), takenAway: new Set(takenAway) };
  }
  throw new Refusal("Nothing was changed: the files kept changing while the merge was prepared. Try again.", "busy");
}

function describeRecovery({ action, raceId, leftAlone }: Recovery): string {
  const rest = leftAlone.length > 0 ? `, except in ${listSome(leftAlone, 10)}, edited since` : "";
  return `An interrupted ${action} of ${raceId} was rolled back${rest}.`;
}
