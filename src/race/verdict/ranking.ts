// The choice of a winner, as a pure function of the evidence. docs/races.md explains the numbers.
import type { TestRun } from "../record.ts";
import { median } from "./figures.ts";
import type { Decision } from "./record.ts";

export const CONFIDENCE_THRESHOLD = 0.7;
const DECISIVE_LEAD = 5;
const LOWEST_WINNING_SCORE = 5;

/** One distinct change. */
export interface Candidate {
  /** Every attempt that made exactly this change. */
  attempts: number[];
  /** Absent when the race has no test command. */
  test?: TestRun["result"];
  touchesTests: boolean;
  patch: string;
}

export interface Evidence {
  candidates: Candidate[];
  /** For each pass of the judge, a score from 0 to 10 for each candidate. Empty when there is no verdict. */
  passes: number[][];
  /** Why there is no verdict. */
  judgeProblem?: string;
}

export { median };

function changedWords(patch: string): Set<string> {
  const lines = patch.split("\n").filter((line) => line[0] === "+" || line[0] === "-");
  return new Set(lines.flatMap((line) => (line.slice(1).match(/\w+|[^\w\s]+/g) ?? []).map((word) => line[0] + word)));
}

/** How much each candidate has in common with all the other attempts. An identical attempt counts 1. */
function likeness(candidates: Candidate[]): number[] {
  const words = candidates.map(({ patch }) => changedWords(patch));
  return words.map((own, index) =>
    words.reduce((sum, other, otherIndex) => {
      const support = candidates[otherIndex]?.attempts.length ?? 0;
      if (otherIndex === index) return sum + support - 1;
      const shared = [...own].filter((word) => other.has(word)).length;
      return sum + (support * shared) / Math.max(1, own.size + other.size - shared);
    }, 0),
  );
}

interface Standing extends Candidate {
  scores: number[];
  score: number;
  likeness: number;
  eligible: boolean;
}

const countFirstPlaces = (winner: Standing, rivals: Standing[]): number =>
  winner.scores.filter((score, pass) => rivals.every((rival) => score > (rival.scores[pass] ?? 0))).length;

function measureConfidence(winner: Standing, rivals: Standing[]): NonNullable<Decision["confidence"]> {
  const [runnerUp] = rivals;
  const qualitySpread = runnerUp ? Math.min(1, (winner.score - runnerUp.score) / DECISIVE_LEAD) : winner.score / 10;
  const testPassRatio = winner.test === undefined ? 0.5 : 1;
  const internalConsistency = runnerUp
    ? Math.max(0, countFirstPlaces(winner, rivals) - 1) / Math.max(1, winner.scores.length - 1)
    : 1 - (Math.max(...winner.scores) - Math.min(...winner.scores)) / 10;
  const total = 0.4 * qualitySpread + 0.4 * testPassRatio + 0.2 * internalConsistency;
  return { total: Math.round(total * 1000) / 1000, qualitySpread, testPassRatio, internalConsistency };
}

function findDoubt(winner: Standing, rivals: Standing[], confidence: number): string | undefined {
  if (rivals[0]?.score === winner.score) return "the judge's scores are a tie";
  if (countFirstPlaces(winner, rivals) * 2 <= winner.scores.length) return "the judge's passes disagree on the winner";
  if (winner.score < LOWEST_WINNING_SCORE) return `the best score is only ${winner.score} of 10`;
  if (confidence < CONFIDENCE_THRESHOLD)
    return `low confidence: ${confidence.toFixed(2)}, under ${CONFIDENCE_THRESHOLD}`;
  return winner.touchesTests ? "the best attempt edits or deletes existing tests" : undefined;
}

export function rankCandidates({ candidates, passes, judgeProblem }: Evidence): Decision {
  const alike = likeness(candidates);
  const standings = candidates
    .map((candidate, index): Standing => {
      const scores = passes.map((pass) => pass[index] ?? 0);
      const eligible = candidate.test === undefined || candidate.test === "passed";
      return { ...candidate, scores, score: median(scores), likeness: alike[index] ?? 0, eligible };
    })
    .sort((a, b) => Number(b.eligible) - Number(a.eligible) || b.score - a.score || b.likeness - a.likeness);
  const order = standings.flatMap(({ attempts }) => attempts);
  const [winner, ...rivals] = standings.filter(({ eligible }) => eligible);
  const untested = candidates.some(({ test }) => test === "not_run") ? "the tests could not run" : undefined;
  if (candidates.length === 0) return { order, doubt: "no attempt finished with a change" };
  if (!winner) return { order, doubt: untested ?? "no attempt passes the tests" };
  const [recommended] = winner.attempts;
  if (passes.length === 0) return { order, recommended, doubt: judgeProblem ?? "no judge ran" };
  const confidence = measureConfidence(winner, rivals);
  return { order, recommended, confidence, doubt: untested ?? findDoubt(winner, rivals, confidence.total) };
}
