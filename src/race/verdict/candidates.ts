// The candidates of a race: its distinct, finished changes, and what the record says of each.

import { type FilePatches, readFilePatches } from "../../fork/change/patches.ts";
import { mayReadIn } from "../../fork/change/permissions.ts";
import { type FileChange, summarizeDiff, treeOf } from "../../workspace/index.ts";
import { placeOn, rangeOf } from "../change.ts";
import { listDoubts } from "../doubts.ts";
import { type Attempt, isFinished, type RaceRecord, type TestRun } from "../record.ts";
import type { RankedRace } from "../running.ts";
import type { CandidateFacts, Evidence } from "./evidence.ts";

/** For all the diffs that the judge is shown. */
export const DIFF_BYTES = 60_000;

/** Attempts whose changes give the same tree. */
export interface Candidate {
  /** The attempt that speaks for all. */
  number: number;
  /** It comes first. */
  attempts: number[];
  /** The round's snapshot with the change on top. */
  commit: string;
  tree: string;
  files: FileChange[];
  patches: FilePatches;
}

export async function gatherCandidates({ app, repo, caller, race, setup }: RankedRace): Promise<Candidate[]> {
  const mayRead = mayReadIn(app, repo, caller.rules);
  const countDoubts = (attempt: Attempt): number => listDoubts(race, attempt).length;
  const finished = race.attempts.filter((attempt) => isFinished(attempt) && !attempt.conflicts);
  const candidates = new Map<string, Candidate>();
  for (const { number } of finished.toSorted((a, b) => countDoubts(a) - countDoubts(b))) {
    const { commit, conflicts } = await placeOn(repo, race, number, setup.snapshot);
    if (conflicts.length > 0) continue;
    const tree = await treeOf(repo, commit);
    const twin = candidates.get(tree);
    twin?.attempts.push(number);
    if (twin) continue;
    const { from, to } = await rangeOf(repo, race, number);
    const files = await summarizeDiff(repo, from, to);
    const patches = await readFilePatches(repo, [from, to], files, DIFF_BYTES, mayRead);
    candidates.set(tree, { number, attempts: [number], commit, tree, files, patches });
  }
  return [...candidates.values()].sort((a, b) => a.number - b.number);
}

export function attemptsOf(race: RaceRecord, { attempts }: Candidate): Attempt[] {
  return attempts.flatMap((number) => race.attempts[number - 1] ?? []);
}

export function noteOn(record: RaceRecord, candidate: Candidate, fields: Partial<Attempt>): void {
  for (const attempt of attemptsOf(record, candidate)) Object.assign(attempt, fields);
}

/** The same change with different results is flaky, and counts as its worst. Undefined with no test command. */
export function testOf(race: RaceRecord, candidate: Candidate): TestRun | undefined {
  const untested: TestRun = { result: "not_run", exitCode: null, output: "they were not started" };
  const tests = attemptsOf(race, candidate).flatMap(({ test }) => test ?? []);
  return tests.find(({ result }) => result !== "passed") ?? tests[0] ?? (race.testCommand ? untested : undefined);
}

export function isInTheRunning(race: RaceRecord, candidate: Candidate): boolean {
  return (testOf(race, candidate)?.result ?? "passed") === "passed";
}

function listFacts(race: RaceRecord, candidate: Candidate): CandidateFacts {
  const [attempt] = attemptsOf(race, candidate);
  const test = testOf(race, candidate);
  return {
    attempts: candidate.attempts,
    test: test?.result,
    reaches: test?.reaches,
    measure: attempt?.measure,
    doubts: attempt ? listDoubts(race, attempt) : [],
    patch: candidate.patches.patches.join(""),
  };
}

/** All the evidence, as the record has it now. It has the judge's only if every candidate has been scored. */
export function readEvidence({ app, race }: RankedRace, candidates: Candidate[]): Evidence {
  const { goal } = race;
  const judged = candidates.map(({ number }) => race.attempts[number - 1]?.passes ?? []);
  const passes = [...(judged[0] ?? []).keys()].filter((pass) => judged.every((one) => one[pass]));
  return {
    candidates: candidates.map((candidate) => listFacts(race, candidate)),
    passes: passes.map((pass) => judged.map((one) => one[pass]?.score ?? 0)),
    places: passes.map((pass) => judged.map((one) => one[pass]?.place ?? 0)),
    minScore: app.options.race.minScore,
    goal: goal && { better: goal.better, base: race.baseMeasure },
    rivals: race.rivals,
  };
}
