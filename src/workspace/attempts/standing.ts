// Which of a race's applies stand, going by the user's files. The host's /undo and /redo change those behind our back.
import { Refusal } from "../../util/errors.ts";
import { type Applied, belongsHere, listAppliedUpdates, readApplies, withTreeLock } from "../apply/journal.ts";
import { planMove } from "../apply/plan.ts";
import { makeInspector, type RawPath, stampOf } from "../files.ts";
import { listPathChanges } from "../git/diff.ts";
import { type RaceRefs, readRaceRefs, updateRefs } from "../git/refs.ts";
import { readBranch } from "../repo.ts";
import type { Repo } from "../types.ts";

/** Oldest first. */
type Stack = Applied[];

/** How many files it would write to take back `undone` and then bring `brought`. Undefined if that would be refused. */
async function countWrites(repo: Repo, undone: Stack, brought?: Applied): Promise<number | undefined> {
  try {
    const change = brought && { from: brought.before, to: brought.commit };
    return (await planMove(repo, undone.toReversed(), change)).changes.length;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

const isThere = async (repo: Repo, applied: Applied): Promise<boolean> => (await countWrites(repo, [], applied)) === 0;

/** On the branch where it was applied, no file has any of it. */
async function isReverted(repo: Repo, applied: Applied): Promise<boolean> {
  const { length } = await listPathChanges(repo, applied.before, applied.commit);
  return applied.branch === (await readBranch(repo)) && (await countWrites(repo, [], applied)) === length;
}

/**
 * Without the applies that are gone. One that has been edited since is not gone. Nor is one that a branch or the stash
 * has, since the user may have moved it there, unless this is `afterHostUndo`.
 */
async function dropGone(repo: Repo, stack: Stack, afterHostUndo: boolean): Promise<Stack> {
  let kept = stack;
  for (const [at, applied] of [...stack.entries()].reverse()) {
    if (await isThere(repo, applied)) break;
    const isGone = (await countWrites(repo, [applied])) === 0 || (afterHostUndo && (await isReverted(repo, applied)));
    if (isGone) kept = stack.slice(0, at);
  }
  return kept;
}

/** Whether the files have `former`, and the move from there to `stack` is still to be made. */
async function isBack(repo: Repo, former: Stack, stack: Stack): Promise<boolean> {
  const top = former.at(-1);
  const shared = former.findIndex(({ commit }, at) => commit !== stack[at]?.commit);
  if (!top || shared < 0 || !(await isThere(repo, top))) return false;
  return ((await countWrites(repo, former.slice(shared), stack[shared])) ?? 0) > 0;
}

/** Every stack that the race has had before, newest first. */
function listFormer(repo: Repo, id: string, refs: RaceRefs): Promise<Stack[]> {
  const heads = [...refs].flatMap(([name, ref]) => (name.startsWith("former-") ? ref : []));
  heads.sort((a, b) => b.committedAt - a.committedAt);
  return Promise.all(heads.map((head) => readApplies(repo, id, head)));
}

/** The files that decide what stands, and how they looked. */
export interface SeenFiles {
  paths: RawPath[];
  stamp: string;
}

export function stampFiles({ root }: Repo, paths: RawPath[]): string {
  return paths.map(makeInspector(root)).map(stampOf).join();
}

/** Brings the record into line with the files. */
export function followFiles(repo: Repo, id: string, afterHostUndo = false): Promise<SeenFiles & { changed: boolean }> {
  return withTreeLock(repo, async () => {
    const refs = await readRaceRefs(repo, id);
    const recorded = await readApplies(repo, id, refs.get("applied"));
    const former = await listFormer(repo, id, refs);
    const all = [recorded, ...former].flat();
    const changes = await Promise.all(all.map(({ before, commit }) => listPathChanges(repo, before, commit)));
    const paths = [...new Set(changes.flat().map(({ path }) => path))];
    const seen = { paths, stamp: stampFiles(repo, paths) };
    const isHere = (stack: Stack): boolean => stack.every((applied) => belongsHere(repo, applied));
    if (refs.has("pending") || !isHere(recorded)) return { ...seen, changed: false };
    let stack = await dropGone(repo, recorded, afterHostUndo);
    for (const other of former.filter(isHere)) if (await isBack(repo, other, stack)) stack = other;
    const [was, now] = [recorded.at(-1)?.commit, stack.at(-1)?.commit];
    if (was !== now) await updateRefs(repo, listAppliedUpdates(id, now, was));
    return { ...seen, changed: was !== now };
  });
}
