// A split's finished parts, merged in order. This touches git's objects alone.
import { listSome, oneLine } from "../../util/text.ts";
import { mergeChange, type Repo, setAttemptBase, setAttemptCommit } from "../../workspace/index.ts";
import { describeChange, placeOn, rangeOf } from "../change.ts";
import { type Attempt, hasChanges, newAttempt, type Race, type RaceRecord, type Split, WHOLE } from "../record.ts";

export interface Merged extends Pick<Split, "merged" | "leftOut"> {
  commit: string;
}

const nameFiles = (files: string[]): string => oneLine(listSome(files, 3), 200);

async function describeConflict(
  repo: Repo,
  race: Race,
  ground: string,
  part: number,
  merged: number[],
  files: string[],
): Promise<string> {
  const alone = await placeOn(repo, race, part, ground);
  const isRefined = race.attempts[part - 1]?.refines !== undefined;
  if (alone.conflicts.length > 0 && !isRefined) return `conflicts with later edits in ${nameFiles(alone.conflicts)}`;
  const { from, to } = await rangeOf(repo, race, part);
  for (const other of merged) {
    const onto = (await placeOn(repo, race, other, ground)).commit;
    const { conflicts } = await mergeChange(repo, { onto, from, to });
    if (conflicts.length > 0) return `conflicts with part ${other} in ${nameFiles(conflicts)}`;
  }
  return `conflicts with the parts before it in ${nameFiles(files)}`;
}

/** Puts `parts` on `ground` one after another. One that conflicts is left out, and the rest still land. */
export async function mergeParts(repo: Repo, race: Race, ground: string, parts: number[]): Promise<Merged> {
  const result: Merged = { commit: ground, merged: [], leftOut: [] };
  for (const part of parts) {
    const { commit, conflicts } = await placeOn(repo, race, part, result.commit);
    if (conflicts.length > 0) {
      result.leftOut.push({ part, why: await describeConflict(repo, race, ground, part, result.merged, conflicts) });
      continue;
    }
    result.commit = commit;
    result.merged.push(part);
  }
  return result;
}

function describeEnding({ status, cause }: Attempt): string {
  return cause?.startsWith("never started") ? "never started" : status.replace("_", " ");
}

/** A part is spoken for once a later attempt has taken it up, whether or not that one got in. */
const isTakenUp = ({ attempts }: Race, part: number): boolean => attempts.some(({ refines }) => refines === part);

/** Stores the merged whole under its ref, and returns the change to make to the record. */
export async function mergeWhole(
  repo: Repo,
  race: Race,
  ground = race.bases[WHOLE] ?? race.base,
  unticked = race.split?.unticked ?? [],
): Promise<(record: RaceRecord) => void> {
  const { id, attempts, split } = race;
  const wasMerged = (part: number): boolean =>
    !isTakenUp(race, part) || !!split?.merged.includes(part) || !!split?.unticked.includes(part);
  const wanted = attempts.filter(
    (part) => part.status === "done" && !unticked.includes(part.number) && wasMerged(part.number),
  );
  const numbers = wanted.filter(hasChanges).map(({ number }) => number);
  const { commit, merged, leftOut: conflicting } = await mergeParts(repo, race, ground, numbers);
  const leftOut = attempts.flatMap((attempt): Split["leftOut"] => {
    const { number: part } = attempt;
    if (unticked.includes(part)) return [{ part, why: "unticked" }];
    if (isTakenUp(race, part)) return [];
    return attempt.status === "done"
      ? conflicting.filter((one) => one.part === part)
      : [{ part, why: describeEnding(attempt) }];
  });
  await setAttemptBase(repo, id, WHOLE, ground);
  await setAttemptCommit(repo, id, WHOLE, commit);
  const change = await describeChange(
    repo,
    { ...race, bases: { [WHOLE]: ground }, commits: { [WHOLE]: commit } },
    WHOLE,
  );
  const isSame = split?.whole?.change?.tree === change.tree;
  const whole = newAttempt(WHOLE, attempts[0]?.model ?? "", {
    status: "done",
    change,
    test: isSame ? split.whole?.test : undefined,
  });
  return (record) => {
    record.split = { whole, merged, leftOut, unticked, culprit: isSame ? split.culprit : undefined };
  };
}
