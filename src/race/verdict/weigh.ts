// From graded attempts to a decision: measure, run rivals' tests, ask the judge, rank, and check the winner's tests.
import { checkReach } from "../evidence/reach.ts";
import { attemptOf, type RaceRecord } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { attemptsOf, type Entry, gatherEntries, isInTheRunning, readEvidence } from "./entries.ts";
import type { Evidence } from "./evidence.ts";
import { askJudge } from "./judge.ts";
import { measureEntries } from "./measure.ts";
import { rankCandidates } from "./ranking.ts";
import { attemptVerdictShape, type Decision, raceVerdictShape } from "./record.ts";
import { runRivalTests } from "./rivals.ts";

/** Every figure and score is relative to the other candidates and to the tree, so none outlives its round. */
function forgetVerdict(record: RaceRecord): void {
  const blank = (shape: object): object => Object.fromEntries(Object.keys(shape).map((key) => [key, undefined]));
  Object.assign(record, blank(raceVerdictShape));
  for (const attempt of record.attempts) {
    // One that conflicts is not judged again, and a refine that merges it needs to know what was said of it.
    const { score, reason, conflicts } = attempt;
    Object.assign(attempt, blank(attemptVerdictShape), conflicts && { score, reason });
  }
}

/** What is found holds for its twins too. */
async function checkEntry(running: RunningRace, entry: Entry): Promise<void> {
  running.progress.setPhase("checking that the tests reach the change");
  await checkReach(running, entry.number);
  const reaches = attemptOf(running.race, entry.number)?.test?.reaches;
  if (reaches === undefined || entry.attempts.length === 1) return;
  await running.update((record) => {
    for (const { test } of attemptsOf(record, entry)) if (test) test.reaches = reaches;
  });
}

/** A recommendation that the tests do not reach drops behind the others, and the next one is checked in turn. */
async function decide(
  running: RunningRace,
  entries: Entry[],
  verdict: Pick<Evidence, "passes" | "judgeProblem">,
): Promise<Decision> {
  const unchecked = new Set(entries);
  for (;;) {
    const decision = rankCandidates({ ...readEvidence(running, entries), ...verdict });
    const winner = [...unchecked].find(({ number }) => number === decision.recommended);
    if (!winner || running.signal.aborted) return decision;
    unchecked.delete(winner);
    await checkEntry(running, winner);
  }
}

/** With every attempt at rest and graded: gathers the rest of the evidence, and stores the decision. Applies nothing. */
export async function weighEvidence(running: RunningRace): Promise<void> {
  await running.update(forgetVerdict);
  const entries = await gatherEntries(running);
  const passing = entries.filter((entry) => isInTheRunning(running.race, entry));
  await measureEntries(running, passing);
  await runRivalTests(running, entries);
  const decision = await decide(running, entries, await askJudge(running, entries));
  const test = decision.recommended ? attemptOf(running.race, decision.recommended)?.test : undefined;
  if (test && test.reaches === undefined) decision.doubt ??= "whether the tests reach the change is not known";
  // Attempts that were cut short say nothing about what they could have done.
  if (running.signal.aborted) decision.noneGood = undefined;
  await running.update((record) => void Object.assign(record, { decision }));
  running.progress.setPhase("");
}
