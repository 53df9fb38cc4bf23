// The candidates of a race: its distinct, finished changes, and what the record says of each.

import { type FilePatches, readFilePatches } from "../../fork/change/patches.ts";
import { type FileChange, summarizeDiff, treeOf } from "../../workspace/index.ts";
import { mayReadIn } from "../authority.ts";
import { placeOn, rangeOf } from "../change.ts";
import { listDoubts } from "../doubts.ts";
import { type Attempt, attemptOf, isFinished, type RaceRecord, type TestRun } from "../record.ts";
import type { RunningRace } from "../running.ts";
import type { Candidate, Evidence } from "./evidence.ts";

/** For all the diffs that the judge is shown. */
export const DIFF_BYTES = 60_000;

/** Attempts whose changes give the same tree. */
export interface Entry {
  /** The attempt that speaks for all. */
  number: number;
  /** It comes first. */
  attempts: number[];
  /** The race's ground with the change on top. */
  commit: string;
  tree: string;
  files: FileChange[];
  patches: FilePatches;
}

export async function gatherEntries({ app, repo, caller, race, setup }: RunningRace): Promise<Entry[]> {
  const mayRead = mayReadIn(app, repo, caller.rules);
  const countDoubts = (attempt: Attempt): number => listDoubts(race, attempt).length;
  const finished = race.attempts.filter((attempt) => isFinished(attempt) && !attempt.conflicts);
  const entries = new Map<string, Entry>();
  for (const { number } of finished.toSorted((a, b) => countDoubts(a) - countDoubts(b))) {
    const { commit, conflicts } = await placeOn(repo, race, number, setup.ground);
    if (conflicts.length > 0) continue;
    const tree = await treeOf(repo, commit);
    const twin = entries.get(tree);
    twin?.attempts.push(number);
    if (twin) continue;
    const { from, to } = await rangeOf(repo, race, number);
    const files = await summarizeDiff(repo, from, to);
    const patches = await readFilePatches(repo, [from, to], files, DIFF_BYTES, mayRead);
    entries.set(tree, { number, attempts: [number], commit, tree, files, patches });
  }
  return [...entries.values()].sort((a, b) => a.number - b.number);
}

export function attemptsOf(race: RaceRecord, { attempts }: Entry): Attempt[] {
  return attempts.flatMap((number) => attemptOf(race, number) ?? []);
}

export function noteOn(record: RaceRecord, entry: Entry, fields: Partial<Attempt>): void {
  for (const attempt of attemptsOf(record, entry)) Object.assign(attempt, fields);
}

/** The same change with different results is flaky, and counts as its worst. Undefined with no test command. */
export function testOf(race: RaceRecord, entry: Entry): TestRun | undefined {
  const untested: TestRun = { result: "not_run", exitCode: null, output: "they were not started" };
  const tests = attemptsOf(race, entry).flatMap(({ test }) => test ?? []);
  return tests.find(({ result }) => result !== "passed") ?? tests[0] ?? (race.testCommand ? untested : undefined);
}

export function isInTheRunning(race: RaceRecord, entry: Entry): boolean {
  return (testOf(race, entry)?.result ?? "passed") === "passed";
}

function toCandidate(race: RaceRecord, entry: Entry): Candidate {
  const [attempt] = attemptsOf(race, entry);
  const test = testOf(race, entry);
  return {
    attempts: entry.attempts,
    test: test?.result,
    reaches: test?.reaches,
    measure: attempt?.measure,
    doubts: attempt ? listDoubts(race, attempt) : [],
    patch: entry.patches.patches.join(""),
  };
}

/** All the evidence but the judge's, as the record has it now. */
export function readEvidence({ app, race, setup }: RunningRace, entries: Entry[]): Evidence {
  const { goal } = setup.commands;
  return {
    candidates: entries.map((entry) => toCandidate(race, entry)),
    passes: [],
    minScore: app.options.race.minScore,
    goal: goal && { better: goal.better, base: race.baseMeasure },
    rivals: race.rivals,
  };
}
