// A split's finished parts, merged in order. This touches the store alone.
import { mergeChange, type Repo, setAttemptBase, setAttemptCommit } from "../../workspace/index.ts";
import { describeChange, placeOn, rangeOf } from "../change.ts";
import {
  isFinished,
  listUnticked,
  numberOf,
  type Omission,
  type Race,
  type SplitRecord,
  type Whole,
} from "../record.ts";
import { changeRace } from "../store.ts";

type Split = Race<SplitRecord>;
type Merged = Pick<Whole, "merged" | "leftOut"> & { commit: string };

const WHOLE = numberOf("whole");

async function explainConflict(
  repo: Repo,
  split: Split,
  onto: string,
  conflict: Omission,
  merged: number[],
): Promise<Omission> {
  const { part } = conflict;
  const alone = await placeOn(repo, split, part, onto);
  if (alone.conflicts.length > 0 && split.attempts[part - 1]?.refines === undefined)
    return { part, reason: "conflicts-with-tree", files: alone.conflicts };
  const { from, to } = await rangeOf(repo, split, part);
  for (const rival of merged) {
    const { commit } = await placeOn(repo, split, rival, onto);
    const { conflicts } = await mergeChange(repo, { onto: commit, from, to });
    if (conflicts.length > 0) return { ...conflict, rival, files: conflicts };
  }
  return conflict;
}

/** Puts `parts` on a commit one after another. One that conflicts is left out, and the rest still land. */
export async function mergeParts(repo: Repo, split: Split, onto: string, parts: number[]): Promise<Merged> {
  const result: Merged = { commit: onto, merged: [], leftOut: [] };
  for (const part of parts) {
    const { commit, conflicts: files } = await placeOn(repo, split, part, result.commit);
    const conflict: Omission = { part, reason: "conflicts-with-parts", files };
    if (files.length > 0) result.leftOut.push(await explainConflict(repo, split, onto, conflict, result.merged));
    else Object.assign(result, { commit, merged: [...result.merged, part] });
  }
  return result;
}

/** Stores the merged commit, and returns the whole for the record. */
export async function mergeWhole(
  repo: Repo,
  split: Split,
  onto = split.bases[WHOLE] ?? split.base,
  unticked = listUnticked(split),
): Promise<Whole> {
  const { id, attempts, whole: before } = split;
  // A part that a later attempt has taken up is spoken for, whether or not that one got in.
  const isTakenUp = (part: number): boolean => attempts.some(({ refines }) => refines === part);
  const wasIn = [...(before?.merged ?? []), ...listUnticked(split)];
  const finished = attempts.filter(isFinished).map(({ number }) => number);
  const wanted = finished.filter((part) => !unticked.includes(part) && (!isTakenUp(part) || wasIn.includes(part)));
  const { commit, merged, leftOut: conflicting } = await mergeParts(repo, split, onto, wanted);
  const leftOut = attempts.flatMap(({ number: part, status }): Omission[] => {
    if (unticked.includes(part)) return [{ part, reason: "unticked" }];
    if (isTakenUp(part)) return [];
    return status === "done" ? conflicting.filter((one) => one.part === part) : [{ part, reason: "unfinished" }];
  });
  await setAttemptBase(repo, id, WHOLE, onto);
  await setAttemptCommit(repo, id, WHOLE, commit);
  const change = await describeChange(
    repo,
    { ...split, bases: { [WHOLE]: onto }, commits: { [WHOLE]: commit } },
    "whole",
  );
  const same = before?.change?.tree === change.tree ? before : undefined;
  const known = { test: same?.test, culprits: same?.culprits };
  return { number: "whole", status: "done", notes: [], change, merged, leftOut, ...known };
}

/** For a split at rest. */
export async function storeWhole(repo: Repo, split: Split, unticked?: number[]): Promise<Split> {
  const whole = await mergeWhole(repo, split, undefined, unticked);
  return changeRace(repo, split, (record: SplitRecord) => Object.assign(record, { whole }));
}
