// Works out how taking applies back, and bringing a change in, lands on the user's files. Touches none of them.
import { Refusal } from "../../util/errors.ts";
import { describeBranch } from "../../util/text.ts";
import { listPathChanges, type PathChange } from "../git/diff.ts";
import { Conflict, describeConflict, type MergedTree, mergeTrees } from "../git/merge.ts";
import { type Edit, editTree, readEntries, type TreeFiles } from "../git/objects.ts";
import { gitText } from "../git/run.ts";
import { inStore, treeOf } from "../git/store.ts";
import { readBranch } from "../repo.ts";
import { GITLINK } from "../tree/capture.ts";
import { captureFiles, captureUserTree, findSparseFiles } from "../tree/user-tree.ts";
import type { Repo } from "../types.ts";
import type { Warning } from "../warnings.ts";
import type { Applied } from "./journal.ts";
import { findObstacles } from "./write.ts";

/** How many of the latest branches are searched for an applied change that is not in the tree. */
const MAX_BRANCHES = 20;

/** Two trees or commits. */
export interface MoveStep {
  from: string;
  to: string;
  /** They hold only the files that change. Any other file of the user's could then pass for a renamed one. */
  isPartial?: boolean;
}

export interface MovePlan {
  /** A tree or commit that stands in for the files that play no part. */
  anchor: string;
  /** What is to be written. */
  changes: PathChange[];
  /** What the new change alone does, once the applies are taken back. */
  own: PathChange[];
  warnings: Warning[];
}

/**
 * The user's tree, as far as these steps need it. Only the files that they change are read, so that nothing else of
 * the user's is stored. If one of those is gone it may have been renamed, and the whole tree is read to follow it.
 */
async function captureFor(repo: Repo, anchor: string, steps: MoveStep[]): Promise<string> {
  const expected: TreeFiles = new Map();
  const incoming: TreeFiles = new Map();
  for (const { from, to } of steps) {
    for (const { path, before, after } of await listPathChanges(repo, from, to)) {
      if (before?.mode === GITLINK || expected.has(path) || incoming.has(path)) continue;
      if (before) expected.set(path, before);
      else if (after) incoming.set(path, after);
    }
  }
  const [present, sparse] = await Promise.all([
    captureFiles(repo, expected, incoming),
    findSparseFiles(repo, [...expected.keys(), ...incoming.keys()]),
  ]);
  // What an attempt wrote there lacks the committed lines, which it never saw.
  if (sparse.size > 0) throw new Conflict("it touches files that your sparse checkout leaves out:", sparse);
  if (steps.some(({ isPartial }) => isPartial) || [...expected.keys()].every((file) => present.has(file))) {
    const edits = [...incoming.keys(), ...expected.keys()].map((file): Edit => [file, present.get(file)]);
    return editTree(repo, anchor, edits);
  }
  const known = new Map([...(await readEntries(repo, anchor)), ...expected, ...present]);
  return (await captureUserTree(repo, { known })).tree;
}

function mergeBack(repo: Repo, ours: string, applied: Applied): Promise<MergedTree> {
  return mergeTrees(repo, { base: applied.commit, ours, theirs: applied.before }, "before-the-apply");
}

/** Whether some of an apply is plainly absent from a tree. Later edits to the same lines count as having it. */
export async function lacksApply(repo: Repo, tree: string, applied: Applied): Promise<boolean> {
  const sides = { base: applied.before, ours: tree, theirs: applied.commit };
  const [again, own] = await Promise.all([mergeTrees(repo, sides), treeOf(repo, tree)]);
  return again.conflicts.length === 0 && again.tree !== own;
}

/** The branch or stash that has an applied change, if it has been put there, and whether its own branch still exists. */
async function findHome(repo: Repo, applied: Applied): Promise<{ home?: string; hasBranch: boolean }> {
  const list = ["for-each-ref", "--sort=-committerdate", "--format=%(objectname) %(committerdate:unix) %(refname)"];
  const [listed, since, branch] = await Promise.all([
    gitText([...list, "refs/heads", "refs/stash"], { cwd: repo.root }),
    gitText(["log", "-1", "--format=%ct", applied.commit, "--"], inStore(repo)),
    readBranch(repo),
  ]);
  const tips = listed.split("\n").map((line) => line.split(" "));
  const own = tips.filter(([, , ref]) => ref === `refs/heads/${applied.branch}`);
  const newer = tips.filter(([, seconds]) => Number(seconds) >= Number(since)).slice(0, MAX_BRANCHES);
  const hasBranch = applied.branch === null || own.length > 0;
  for (const [tip = "", , ref = ""] of new Set([...own, ...newer])) {
    if (ref === `refs/heads/${branch}`) continue;
    const isStash = ref === "refs/stash";
    const home = isStash ? "in the stash" : `on ${describeBranch(ref.slice("refs/heads/".length))}`;
    // A stash keeps untracked files in its third parent.
    const third = ["rev-parse", "-q", "--verify", `${tip}^3`];
    const untracked = isStash && (await gitText(third, { cwd: repo.root, allow: [1] }));
    for (const commit of untracked ? [tip, untracked] : [tip]) {
      const back = await mergeBack(repo, commit, applied);
      if (back.conflicts.length > 0 ? !isStash : back.tree !== (await treeOf(repo, commit))) return { home, hasBranch };
    }
  }
  return { hasBranch };
}

/** `tree` without an apply. Refuses where that would use up an undo which belongs on another branch. */
async function takeBack(repo: Repo, tree: string, applied: Applied, warnings: Warning[]): Promise<string> {
  const [back, branch] = await Promise.all([mergeBack(repo, tree, applied), readBranch(repo)]);
  const hasSwitched = applied.branch !== undefined && applied.branch !== branch;
  const places = `was applied on ${describeBranch(applied.branch ?? null)}, and you are on ${describeBranch(branch)}`;
  if (back.conflicts.length > 0) {
    const lead = hasSwitched ? `the change is not here as it was applied. It ${places}, where it` : "it";
    throw await describeConflict(repo, `${lead} conflicts with later edits to`, back);
  }
  const isGone = back.tree === tree;
  if (!isGone && !(hasSwitched && (await lacksApply(repo, tree, applied)))) return back.tree;
  const { home, hasBranch } = await findHome(repo, applied);
  if (home || (isGone && hasSwitched && hasBranch)) {
    const facts = [hasSwitched && `It ${places}.`, home && `It is ${home}.`].filter(Boolean).join(" ");
    const lead = `Nothing was changed: the change is not here${isGone ? "" : " in full"}.`;
    throw new Refusal(`${lead} ${facts} The undo still works where the change is.`, "conflict");
  }
  if (isGone) warnings.push({ code: "no-longer-applied" });
  return back.tree;
}

/** `undone` are taken back first, in the order given. */
export async function planMove(repo: Repo, undone: Applied[], change: MoveStep | undefined): Promise<MovePlan> {
  const steps = [...undone.map(({ commit, before }) => ({ from: commit, to: before })), ...(change ? [change] : [])];
  const anchor = steps[0]?.from;
  if (!anchor) throw new Error("There is nothing to plan.");
  const warnings: Warning[] = [];
  const current = await captureFor(repo, anchor, steps);
  let cleared = current;
  for (const applied of undone) cleared = await takeBack(repo, cleared, applied, warnings);
  const merged = change && (await mergeTrees(repo, { base: change.from, ours: cleared, theirs: change.to }));
  if (merged?.conflicts.length) throw await describeConflict(repo, "it conflicts with later edits to", merged);
  const result = merged?.tree ?? cleared;
  const changes = await listPathChanges(repo, current, result);
  const obstacles = findObstacles(repo, changes);
  if (obstacles.size > 0) throw new Conflict("it would overwrite your", obstacles.values());
  const own = cleared === current ? changes : await listPathChanges(repo, cleared, result);
  return { anchor, changes, own: change ? own : [], warnings };
}
