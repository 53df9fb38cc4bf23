// From graded attempts to a decision: measure, run rivals' tests, ask the judge, rank, and check the winner's tests.
import { checkReach } from "../evidence/grade.ts";
import type { RankedRecord } from "../record.ts";
import type { RankedRace } from "../running.ts";
import { type Candidate, gatherCandidates, readEvidence } from "./candidates.ts";
import { askJudge } from "./judge.ts";
import { measureCandidates } from "./measure.ts";
import { rankCandidates } from "./ranking.ts";
import { attemptVerdictShape, type Decision, type Reason, raceVerdictShape } from "./record.ts";
import { runRivalTests } from "./rivals.ts";

/** Every figure and score is relative to the other candidates and to the tree, so none outlives its round. */
function forgetVerdict(record: RankedRecord, keepScores: boolean): void {
  const blank = (shape: object): object => Object.fromEntries(Object.keys(shape).map((key) => [key, undefined]));
  Object.assign(record, blank(raceVerdictShape));
  for (const attempt of record.attempts) {
    const { score, reason, passes, unseen, conflicts } = attempt;
    // One that conflicts is not judged again, and a refine that merges it needs to know what was said of it.
    const kept = keepScores ? { score, reason, passes, unseen } : conflicts && { score, reason };
    Object.assign(attempt, blank(attemptVerdictShape), kept);
  }
}

/** A recommendation that the tests do not reach drops behind the others, and the next one is checked in turn. */
async function decide(running: RankedRace, candidates: Candidate[], judgeProblem?: Reason): Promise<Decision> {
  const unchecked = new Set(candidates);
  for (;;) {
    const decision = rankCandidates({ ...readEvidence(running, candidates), judgeProblem });
    const winner = [...unchecked].find(({ number }) => number === decision.recommended);
    if (!winner || running.signal.aborted) return decision;
    unchecked.delete(winner);
    running.progress.phase = "checking that the tests reach the change";
    await checkReach(running, winner.number, winner.attempts);
  }
}

/**
 * With every attempt at rest and graded: gathers the rest of the evidence, and stores the decision. Applies nothing.
 * With `keepScores` the judge is asked only if it has not scored every candidate.
 */
export async function weighEvidence(running: RankedRace, keepScores = false): Promise<void> {
  await running.update((record) => forgetVerdict(record, keepScores));
  const candidates = await gatherCandidates(running);
  await measureCandidates(running, candidates);
  await runRivalTests(running, candidates);
  const isScored = candidates.every(({ number }) => running.race.attempts[number - 1]?.passes?.length);
  const decision = await decide(running, candidates, isScored ? undefined : await askJudge(running, candidates));
  const test = running.race.attempts.find(({ number }) => number === decision.recommended)?.test;
  if (test && test.reaches === undefined && decision.reasons.length === 0)
    decision.reasons.push({ kind: "reach-unknown" });
  // Attempts that were cut short say nothing about what they could have done.
  if (running.signal.aborted) decision.noneGood = undefined;
  await running.set({ decision: { ...decision, select: running.app.options.race.select } });
  running.progress.phase = "";
}
