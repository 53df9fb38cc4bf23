// A split's finished parts, merged in order. This touches the store alone.
import { type Repo, setAttemptBase, setAttemptCommit } from "../../workspace/index.ts";
import { describeChange, placeOn } from "../change.ts";
import type { Omission, Race, SplitRecord, Whole } from "../record.ts";
import { isFinished, listUnticked, numberOf } from "../record.ts";
import { changeRace, toRace } from "../store.ts";

type Split = Race<SplitRecord>;
type MergedParts = Pick<Whole, "merged" | "leftOut"> & { commit: string };

const WHOLE = numberOf("whole");

/** Names what a part conflicts with, where that is the tree, or one of the `merged` parts alone. */
async function blame(
  repo: Repo,
  split: Split,
  onto: string,
  part: number,
  merged: number[],
): Promise<Partial<Omission>> {
  const alone = await placeOn(repo, split, part, onto);
  if (alone.conflicts.length > 0 && split.attempts[part - 1]?.refines === undefined)
    return { reason: "conflicts-with-tree", files: alone.conflicts };
  for (const rival of merged) {
    const { conflicts } = await placeOn(repo, split, part, (await placeOn(repo, split, rival, onto)).commit);
    if (conflicts.length > 0) return { rival, files: conflicts };
  }
  return {};
}

/** Puts `parts` on a commit one after another. One that conflicts is left out, and the rest still land. */
export async function mergeParts(repo: Repo, split: Split, onto: string, parts: number[]): Promise<MergedParts> {
  const result: MergedParts = { commit: onto, merged: [], leftOut: [] };
  for (const part of parts) {
    const { commit, conflicts: files } = await placeOn(repo, split, part, result.commit);
    const conflict: Omission = { part, reason: "conflicts-with-parts", files };
    if (files.length > 0)
      result.leftOut.push({ ...conflict, ...(await blame(repo, split, onto, part, result.merged)) });
    else Object.assign(result, { commit, merged: [...result.merged, part] });
  }
  return result;
}

/** Stores the merged commit, and returns the whole for the record. */
export async function mergeWhole(
  repo: Repo,
  split: Split,
  onto: string,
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
  const change = await describeChange(repo, toRace(await setAttemptCommit(repo, id, WHOLE, commit)), "whole");
  const { test, culprits } = before?.change?.tree === change.tree ? before : {};
  return { number: "whole", status: "done", notes: [], change, merged, leftOut, test, culprits };
}

/** For a split at rest. */
export async function storeWhole(repo: Repo, split: Split, unticked?: number[]): Promise<Split> {
  const whole = await mergeWhole(repo, split, split.bases[WHOLE] ?? split.base, unticked);
  return changeRace(repo, split, (record: SplitRecord) => Object.assign(record, { whole }));
}
