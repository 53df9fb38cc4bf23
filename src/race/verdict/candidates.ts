// The candidates of a race: its distinct, finished changes, and what the record says of each.
import { type FilePatches, readFilePatches } from "../../fork/change/patches.ts";
import { mayReadIn } from "../../fork/change/permissions.ts";
import { summarizeDiff, treeOf } from "../../workspace/index.ts";
import { placeOn, rangeOf } from "../change.ts";
import { listDoubts } from "../doubts.ts";
import { type Attempt, isFinished, notRun, type RaceRecord, type TestRun } from "../record.ts";
import type { RankedRace } from "../running.ts";
import type { CandidateFacts, Evidence } from "./ranking.ts";

/** For all the diffs that the judge is shown. */
export const DIFF_BYTES = 60_000;

/** Attempts whose changes give the same tree. */
export interface Candidate {
  /** The attempt that speaks for all. It is the first of `attempts`. */
  number: number;
  attempts: number[];
  /** The round's snapshot with the change on top. */
  commit: string;
  tree: string;
  diff: FilePatches;
  /** Absent with no test command. */
  test?: TestRun;
  canWin: boolean;
}

export function attemptsOf(race: RaceRecord, { attempts }: Pick<Candidate, "attempts">): Attempt[] {
  return attempts.flatMap((number) => race.attempts[number - 1] ?? []);
}

export function noteOn(record: RaceRecord, candidate: Candidate, fields: Partial<Attempt>): void {
  for (const attempt of attemptsOf(record, candidate)) Object.assign(attempt, fields);
}

/** The same change with different results is flaky, and counts as its worst. */
function testOf(race: RaceRecord, twins: Pick<Candidate, "attempts">): TestRun | undefined {
  const tests = attemptsOf(race, twins).flatMap(({ test }) => test ?? []);
  const untested = race.testCommand ? notRun("they were not started") : undefined;
  return tests.find(({ result }) => result !== "passed") ?? tests[0] ?? untested;
}

export async function gatherCandidates({ app, repo, caller, race, setup }: RankedRace): Promise<Candidate[]> {
  const mayRead = mayReadIn(app, repo, caller.rules);
  const countDoubts = (attempt: Attempt): number => listDoubts(race, attempt).length;
  const finished = race.attempts.filter((attempt) => isFinished(attempt) && !attempt.conflicts);
  const placed: Pick<Candidate, "number" | "commit" | "tree">[] = [];
  for (const { number } of finished.toSorted((a, b) => countDoubts(a) - countDoubts(b))) {
    const { commit, conflicts } = await placeOn(repo, race, number, setup.snapshot);
    if (conflicts.length === 0) placed.push({ number, commit, tree: await treeOf(repo, commit) });
  }
  const candidates: Candidate[] = [];
  for (const one of placed) {
    const attempts = placed.filter(({ tree }) => tree === one.tree).map(({ number }) => number);
    if (attempts[0] !== one.number) continue;
    const { from, to } = await rangeOf(repo, race, one.number);
    const diff = await readFilePatches(repo, [from, to], await summarizeDiff(repo, from, to), DIFF_BYTES, mayRead);
    const test = testOf(race, { attempts });
    candidates.push({ ...one, attempts, diff, test, canWin: !test || test.result === "passed" });
  }
  return candidates.sort((a, b) => a.number - b.number);
}

/** All the evidence, as the record has it now. */
export function readEvidence({ app, race }: RankedRace, candidates: Candidate[]): Evidence {
  const { goal, baseMeasure, rivals } = race;
  const listFacts = ({ number, attempts, diff }: Candidate): CandidateFacts => {
    const attempt = race.attempts[number - 1] as Attempt;
    const { measure, passes = [] } = attempt;
    const { result: test, reaches } = testOf(race, { attempts }) ?? {};
    return {
      attempts,
      test,
      reaches,
      measure,
      passes,
      doubts: listDoubts(race, attempt),
      patch: diff.patches.join(""),
    };
  };
  const { minScore } = app.options.race;
  return { candidates: candidates.map(listFacts), minScore, goal: goal && { ...goal, base: baseMeasure }, rivals };
}
