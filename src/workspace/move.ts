// Carries out a planned apply, swap or undo, all or nothing.

import { messageOf, Refusal } from "../util/errors.ts";
import type { EntryChange } from "./diff.ts";
import { isDamage } from "./git.ts";
import { holdObjects } from "./hold.ts";
import { type Applied, commitJournal, type Journal, nameWorktree, rollBack } from "./journal.ts";
import { commitTree } from "./neutral.ts";
import { ownObjects, storeSides } from "./objects.ts";
import type { Plan } from "./plan.ts";
import { raceRef, updateRefs } from "./refs.ts";
import { readBranch } from "./repo.ts";
import type { Selection } from "./select.ts";
import { moveIndexEntries, planStaging, type StagedEntry } from "./stage.ts";
import type { Repo } from "./types.ts";
import { noteSurroundings, type Surroundings, writeChanges } from "./write.ts";

export interface Move extends Pick<Journal, "action" | "attempt"> {
  raceId: string;
  /** The applies that stay, oldest first. */
  kept: Applied[];
  /** Those that are taken back, latest first. */
  undone: Applied[];
  /** What is brought in after that. */
  selection?: Selection;
  stage?: boolean;
  /** For a plain fork's change, which is its own record of how to take it back. */
  leavesNoRecord?: boolean;
}

class TreeMoved extends Error {}

/** Stores both sides of some changes: the commit that a journal calls `before`, and the tree after. */
async function commitSides(
  repo: Repo,
  anchor: string,
  changes: EntryChange[],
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
export async function writeMove(repo: Repo, move: Move, plan: Plan, isFresh: () => boolean): Promise<boolean> {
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
    worktree: nameWorktree(repo),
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
