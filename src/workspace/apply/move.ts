// Carries out a planned apply, swap or undo, all or nothing.
import { messageOf, Refusal } from "../../util/errors.ts";
import { takeSome } from "../../util/lists.ts";
import { fromRaw, makeInspector, type RawPath, stampOf } from "../files.ts";
import type { PathChange } from "../git/diff.ts";
import { holdObjects } from "../git/hold.ts";
import { ownObjects, removeEmptyObjects, storeSides } from "../git/objects.ts";
import { raceRef, updateRefs } from "../git/refs.ts";
import { isDamage } from "../git/run.ts";
import { commitTree } from "../git/store.ts";
import { readBranch } from "../repo.ts";
import type { ApplyOptions, ApplyResult, Repo } from "../types.ts";
import type { Warning } from "../warnings.ts";
import {
  type Applied,
  commitJournal,
  type Journal,
  listAppliedUpdates,
  nameTree,
  recoverTree,
  rollBack,
  withTreeLock,
} from "./journal.ts";
import { type MovePlan, type MoveStep, planMove } from "./plan.ts";
import { moveIndexEntries, planStaging, type StagedEntry } from "./stage.ts";
import { type FileSurroundings, noteSurroundings, writeChanges } from "./write.ts";

const MAX_ROUNDS = 5;

export interface Move extends Pick<Journal, "action" | "attempt" | "files"> {
  /** The race's, or the plain fork's. */
  id: string;
  /** The applies that stay, oldest first. */
  kept: Applied[];
  /** Those that are taken back, latest first. */
  undone: Applied[];
  /** What is brought in after that. */
  change?: MoveStep;
  /** Files in which it takes the user's work away, and those in which only the attempt did. */
  takenAway?: string[];
  spared?: string[];
  /** Files that it leaves as an apply of another attempt made them. */
  skipped?: string[];
  stage?: boolean;
  /** For a plain fork's change, which is its own record of how to take it back. */
  leavesNoRecord?: boolean;
}

class TreeMoved extends Error {}

/** The commit that a journal calls `before`, and the tree after the changes. */
async function commitSides(repo: Repo, anchor: string, changes: PathChange[]): Promise<[string, string]> {
  const [before, after] = await storeSides(repo, anchor, changes);
  return [await commitTree(repo, before, [], "The changed files as they were"), after];
}

/** Where two name one file, the later wins. */
function combine(journals: Pick<Journal, "surroundings">[]): FileSurroundings {
  return {
    permissions: [...new Map(journals.flatMap(({ surroundings }) => surroundings.permissions))],
    folders: [...new Set(journals.flatMap(({ surroundings }) => surroundings.folders))],
  };
}

/** The journal of the new apply alone. Undoing a swap takes that back, and does not bring back what it replaced. */
async function commitSwap(repo: Repo, { change, undone }: Move, plan: MovePlan, journal: Journal): Promise<string> {
  const [before, after] = await commitSides(repo, change?.from ?? plan.anchor, plan.own);
  const existed = new Set(plan.own.flatMap((one) => (one.before ? one.path : [])));
  const permissions = combine([journal, ...undone]).permissions.filter(([file]) => existed.has(file));
  // A folder that only a replaced apply made must not outlive the undo.
  const surroundings = { permissions, folders: combine(undone).folders };
  const commit = await commitJournal(repo, after, { ...journal, before, surroundings });
  await holdObjects(repo);
  return commit;
}

/** False if a file changed after it was merged, in which case nothing is written. */
async function writeMove(repo: Repo, move: Move, plan: MovePlan, isFresh: () => boolean): Promise<boolean> {
  const { id, action, attempt, files, kept, undone } = move;
  const [[before, after], branch] = await Promise.all([commitSides(repo, plan.anchor, plan.changes), readBranch(repo)]);
  const journal: Journal = {
    version: 2,
    action,
    attempt,
    files,
    worktree: nameTree(repo),
    branch,
    before,
    surroundings: noteSurroundings(repo, plan.changes),
    earlier: kept.map(({ attempt, files, commit }) => ({ attempt, files, commit })),
  };
  const pending = await commitJournal(repo, after, journal);
  const clearPending = `delete ${raceRef(id, "pending")}`;
  const indexMoves = undone.flatMap(({ staged }): StagedEntry[][] =>
    staged ? [staged.map(({ path, from, to }) => ({ path, from: to, to: from }))] : [],
  );
  let started = false;
  const beforeWriting = (): void => {
    if (!isFresh()) throw new TreeMoved();
    started = true;
  };
  await (move.leavesNoRecord ? ownObjects(repo, [pending]) : holdObjects(repo));
  await updateRefs(repo, [`create ${raceRef(id, "pending")} ${pending}`]);
  try {
    await writeChanges(repo, plan.changes, { restore: combine(undone), beforeWriting });
    if (move.stage) {
      journal.staged = await planStaging(repo, plan.own, indexMoves);
      indexMoves.push(journal.staged);
    }
    let latest = kept.at(-1)?.commit;
    if (plan.own.length > 0 && !move.leavesNoRecord) {
      latest = await (undone.length > 0 ? commitSwap(repo, move, plan, journal) : commitJournal(repo, after, journal));
    }
    await updateRefs(repo, [clearPending, ...listAppliedUpdates(id, latest, (undone[0] ?? kept.at(-1))?.commit)]);
  } catch (error) {
    const failure = `The ${action} failed (${messageOf(error)})`;
    const cleanUp = started ? rollBack(repo, id, { ...journal, commit: pending }) : updateRefs(repo, [clearPending]);
    await cleanUp.catch((second) => {
      const both = `${failure}, and so did rolling it back (${messageOf(second)})`;
      throw new Refusal(`${both}. The next apply or undo retries that.`, "failed");
    });
    if (error instanceof TreeMoved) return false;
    if (isDamage(error) && !started) throw error;
    throw new Refusal(`${failure}, so the files are as they were.`, "failed");
  }
  try {
    for (const entries of indexMoves) await moveIndexEntries(repo, entries);
  } catch (error) {
    plan.warnings.push({ code: "index-failed", message: messageOf(error) });
  }
  return true;
}

/** With neither, the files changed meanwhile. */
interface MoveTry {
  result?: ApplyResult;
  toAsk?: { files: RawPath[]; takenAway: string[] };
}

/** Plans, asks, and plans again, because the tree may change while the user is asked. */
export async function carryOut(
  repo: Repo,
  prepare: () => Promise<Move>,
  authorize: ApplyOptions["authorize"],
): Promise<ApplyResult> {
  const warnings: Warning[] = [];
  let allowed = { files: new Set<RawPath>(), takenAway: new Set<string>() };
  const stampAll = (): string => [...allowed.files].map(makeInspector(repo.root)).map(stampOf).join();
  const play = async (): Promise<MoveTry> => {
    for (const { action, raceId, leftAlone } of await recoverTree(repo))
      warnings.push({ code: "rolled-back", action, raceId, leftAlone: takeSome(leftAlone, 10) });
    const move = await prepare();
    const { attempt, undone, takenAway = [], spared = [], skipped = [] } = move;
    const stamps = stampAll();
    const plan = await planMove(repo, undone, move.change);
    const files = plan.changes.map((change) => change.path);
    const isAllowed =
      files.every((file) => allowed.files.has(file)) && takenAway.every((file) => allowed.takenAway.has(file));
    if (files.length > 0 && !isAllowed) return { toAsk: { files, takenAway } };
    const isIdle = files.length === 0 && undone.length === 0;
    if (!isIdle && !(await writeMove(repo, move, plan, () => stampAll() === stamps))) return {};
    warnings.push(...plan.warnings);
    if (skipped.length > 0) warnings.push({ code: "skipped", files: takeSome(skipped, 10) });
    return { result: { attempt, paths: files.map(fromRaw), spared, warnings } };
  };
  const playAgainIfMended = async (error: unknown): Promise<MoveTry> =>
    isDamage(error) && (await removeEmptyObjects(repo)) ? play() : Promise.reject(error);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const { result, toAsk } = await withTreeLock(repo, () => play().catch(playAgainIfMended));
    if (result) return result;
    if (!toAsk) continue;
    await authorize?.(toAsk.files.map(fromRaw), toAsk.takenAway);
    allowed = { files: new Set(toAsk.files), takenAway: new Set(toAsk.takenAway) };
  }
  throw new Refusal("Nothing was changed: the files kept changing while the merge was prepared. Try again.", "busy");
}
