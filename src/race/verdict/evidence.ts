// What the choice of a winner rests on. Nothing else goes into it.
import type { TestRun } from "../record.ts";
import { isClearlyBetter } from "./figures.ts";
import type { Doubt, Goal, Measure, Reason, RivalRun } from "./record.ts";

/** One distinct change. */
export interface CandidateFacts {
  /** Every attempt that made exactly this change. The first speaks for all. */
  attempts: number[];
  /** Absent when the race has no test command. */
  test?: TestRun["result"];
  /** False once its tests are known to pass with its files spoiled. */
  reaches?: boolean;
  measure?: Measure;
  /** What stops an automatic apply of it, however it ranks. */
  doubts: Doubt[];
  patch: string;
}

export interface Evidence {
  candidates: CandidateFacts[];
  /** For each pass of the judge, a score from 0 to 10 for each candidate. Empty when there is no verdict. */
  passes: number[][];
  /** For each pass, the place in which it showed each candidate. */
  places?: number[][];
  /** Why there is no verdict. */
  judgeProblem?: Reason;
  minScore: number;
  goal?: { better: Goal["better"]; base?: Measure };
  rivals?: RivalRun[];
}

/** Worse as it grows. Tests that do not reach a change count as no tests. */
export const TIERS = { passed: 0, untested: 1, failed: 2 };

export interface Standing extends CandidateFacts {
  number: number;
  tier: number;
  scores: number[];
  places: number[];
  /** The median of `scores`. */
  score: number;
  likeness: number;
}

/** Any figure beats none. */
export function hasBetterFigure({ goal }: Evidence, one: CandidateFacts, other: CandidateFacts): boolean {
  if (!goal || !one.measure?.figures.length) return false;
  return !other.measure?.figures.length || isClearlyBetter(one.measure, other.measure, goal.better);
}

/** Those of the best tier whose figure none of the others beats. The judge chooses among them. */
export function listContenders(evidence: Evidence, standings: Standing[]): Standing[] {
  const best = Math.min(...standings.map(({ tier }) => tier));
  const peers = standings.filter(({ tier }) => tier === best);
  return peers.filter((one) => !peers.some((other) => hasBetterFigure(evidence, other, one)));
}

/** Whether `one` passes the tests of `other`, while `other` fails those of `one`. */
export function outdoes({ rivals = [] }: Evidence, one: Standing, other: Standing): boolean {
  const resultOf = (candidate: Standing, author: Standing): RivalRun["result"] | undefined =>
    rivals.find((run) => run.candidate === candidate.number && run.author === author.number)?.result;
  if (resultOf(one, other) !== "passed") return false;
  const result = resultOf(other, one);
  // Tests that only their author can load are tied to its names. Once a third candidate passes them, they are not.
  const isPortable = (): boolean => rivals.some((run) => run.author === one.number && run.result === "passed");
  return result === "failed" || (result === "not_loaded" && isPortable());
}
