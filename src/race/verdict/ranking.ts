// The choice of a winner and how sure it is, as a pure function of the evidence. docs/judging.md explains the order.
import type { TestRun } from "../record.ts";
import { figureOf, isClearlyBetter, median } from "./figures.ts";
import type { Decision, Doubt, Goal, Measure, Pass, Reason, RivalRun } from "./record.ts";

/** Worse as it grows. Tests that do not reach a change count as no tests. */
const TIERS = { passed: 0, untested: 1, failed: 2 };
/** With passes that agree, it takes a lead of 1.25 points with tests, and 3.75 without. No real judge has calibrated it. */
const CONFIDENCE_THRESHOLD = 0.7;
const DECISIVE_LEAD = 5;

/** One distinct change. */
export interface CandidateFacts {
  /** Every attempt that made exactly this change. The first speaks for all. */
  attempts: number[];
  /** Absent when the race has no test command. */
  test?: TestRun["result"];
  /** False once its tests are known to pass with its files spoiled. */
  reaches?: boolean;
  measure?: Measure;
  /** A pass of the judge counts only if every candidate has it. */
  passes: Pass[];
  /** What stops an automatic apply of it, however it ranks. */
  doubts: Doubt[];
  patch: string;
}

export interface Evidence {
  candidates: CandidateFacts[];
  /** Why there are no scores. */
  judgeProblem?: Reason;
  minScore: number;
  goal?: { better: Goal["better"]; base?: Measure };
  rivals?: RivalRun[];
}

/** `score` is the median of `scores`. */
type Scored = CandidateFacts & { number: number; tier: number; scores: number[]; score: number; likeness: number };

function changedWords(patch: string): Set<string> {
  const lines = patch.split("\n").filter((line) => line[0] === "+" || line[0] === "-");
  return new Set(lines.flatMap((line) => (line.slice(1).match(/\w+|[^\w\s]+/g) ?? []).map((word) => line[0] + word)));
}

function tierOf({ test, reaches }: CandidateFacts): number {
  if (test !== undefined && test !== "passed") return TIERS.failed;
  return test === undefined || reaches === false ? TIERS.untested : TIERS.passed;
}

function scoreCandidates(candidates: CandidateFacts[]): Scored[] {
  const passCount = Math.min(...candidates.map(({ passes }) => passes.length));
  const all = candidates.map((candidate) => ({ ...candidate, words: changedWords(candidate.patch) }));
  return all.map((one) => {
    const overlap = ({ words }: typeof one): number =>
      words === one.words ? 1 : words.intersection(one.words).size / Math.max(1, words.union(one.words).size);
    // How much it has in common with all attempts. Rounded, so that the order of a sum's terms decides nothing.
    const likeness = Math.round(all.reduce((sum, other) => sum + other.attempts.length * overlap(other), 0) * 1e6);
    const scores = one.passes.slice(0, passCount).map(({ score }) => score);
    return { ...one, number: one.attempts[0] ?? 0, tier: tierOf(one), scores, score: median(scores), likeness };
  });
}

/** Any figure beats none. */
function hasBetterFigure({ goal }: Evidence, one: Scored, other: Scored): boolean {
  if (!goal || !one.measure?.figures.length) return false;
  return !other.measure?.figures.length || isClearlyBetter(one.measure, other.measure, goal.better);
}

/** Those of the best tier whose figure none of the others beats. The judge chooses among them. */
function listContenders(evidence: Evidence, scored: Scored[]): Scored[] {
  const best = Math.min(...scored.map(({ tier }) => tier));
  const peers = scored.filter(({ tier }) => tier === best);
  return peers.filter((one) => !peers.some((other) => hasBetterFigure(evidence, other, one)));
}

/** Whether `one` passes the tests of `other`, while `other` fails those of `one`. */
function outdoes({ rivals = [] }: Evidence, one: Scored, other: Scored): boolean {
  const resultOf = (candidate: Scored, author: Scored): RivalRun["result"] | undefined =>
    rivals.find((run) => run.candidate === candidate.number && run.author === author.number)?.result;
  // Tests that only their author can load are tied to its names. Once a third candidate passes them, they are not.
  const isPortable = rivals.some((run) => run.author === one.number && run.result === "passed");
  const result = resultOf(other, one);
  return resultOf(one, other) === "passed" && (result === "failed" || (result === "not_loaded" && isPortable));
}

/** Neither a tie in figures nor the rivals' tests are transitive, so the best is picked, again and again, not sorted. */
function putInOrder(evidence: Evidence, scored: Scored[]): Scored[] {
  const contenders = listContenders(evidence, scored);
  const top = Math.max(...contenders.map(({ score }) => score));
  const tied = contenders.filter(({ score }) => score === top);
  const defeats = (one: Scored): number => tied.filter((other) => outdoes(evidence, other, one)).length;
  const sign = evidence.goal?.better === "higher" ? -1 : 1;
  const cost = ({ measure }: Scored): number => (figureOf(measure) ?? 0) * sign;
  const [best] = tied.toSorted(
    (a, b) => defeats(a) - defeats(b) || cost(a) - cost(b) || b.likeness - a.likeness || a.number - b.number,
  );
  const rest = scored.filter((one) => one !== best);
  return best ? [best, ...putInOrder(evidence, rest)] : [];
}

const listPassesWon = ({ scores, passes }: Scored, rivals: Scored[]): Pass[] =>
  passes.slice(0, scores.length).filter(({ score }, at) => rivals.every((rival) => score > (rival.scores[at] ?? 0)));

/** A winner with no rivals goes by its own score, and by how far its passes lie apart. */
function measureConfidence(winner: Scored, rivals: Scored[]): Decision["confidence"] {
  const { score, scores, tier } = winner;
  if (scores.length === 0) return undefined;
  const isSole = rivals.length === 0;
  const lead = score - Math.max(...rivals.map((rival) => rival.score));
  const qualitySpread = isSole ? score / 10 : Math.min(1, lead / DECISIVE_LEAD);
  const testPassRatio = tier === TIERS.passed ? 1 : 0.5;
  const internalConsistency = isSole
    ? 1 - (Math.max(...scores) - Math.min(...scores)) / 10
    : Math.max(0, listPassesWon(winner, rivals).length - 1) / Math.max(1, scores.length - 1);
  const total = 0.4 * qualitySpread + 0.4 * testPassRatio + 0.2 * internalConsistency;
  return { total: Math.round(total * 1000) / 1000, qualitySpread, testPassRatio, internalConsistency };
}

/** The winner won in one place only, or every pass gave each place the same score, whoever stood there. */
function followsPosition({ candidates }: Evidence, { scores }: Scored, won: Pass[]): boolean {
  const byPlace = scores.map((_, at) => {
    const pass = candidates.flatMap(({ passes }) => passes[at] ?? []);
    return pass.map((_, place) => pass.find((one) => one.place === place)?.score).join();
  });
  return scores.length > 1 && (new Set(won.map(({ place }) => place)).size < 2 || new Set(byPlace).size < 2);
}

function doubtLead(evidence: Evidence, winner: Scored, rivals: Scored[], value: number): Reason | undefined {
  const won = listPassesWon(winner, rivals);
  if (rivals.some(({ score }) => score === winner.score)) return { kind: "tie" };
  if (won.length * 2 <= winner.scores.length) return { kind: "passes-disagree" };
  if (rivals.length > 0 && followsPosition(evidence, winner, won)) return { kind: "by-position" };
  return value < CONFIDENCE_THRESHOLD ? { kind: "low-confidence", value, least: CONFIDENCE_THRESHOLD } : undefined;
}

function doubtFigure({ goal }: Evidence, { measure }: Scored): Reason | undefined {
  if (!goal) return undefined;
  if (!measure?.figures.length) return { kind: "no-figure" };
  if (!goal.base?.figures.length) return { kind: "no-base-figure" };
  return isClearlyBetter(measure, goal.base, goal.better) ? undefined : { kind: "no-better" };
}

/** How sure the recommendation is, and why it may not be applied unasked. */
function assess(evidence: Evidence, winner: Scored, others: Scored[]): Pick<Decision, "confidence" | "reasons"> {
  const { judgeProblem = { kind: "no-judge" }, minScore } = evidence;
  // A candidate that lost on its figure is out, as one that fails the tests is, whatever the judge thought of it.
  const rivals = listContenders(evidence, [winner, ...others]).filter((other) => other !== winner);
  const confidence = measureConfidence(winner, rivals);
  const inTheRunning = others.filter(({ tier }) => tier !== TIERS.failed);
  const stronger = inTheRunning.find((other) => outdoes(evidence, other, winner));
  const wouldLead = (other: Scored): boolean =>
    hasBetterFigure(evidence, other, winner) ||
    (!hasBetterFigure(evidence, winner, other) && other.score >= winner.score);
  const unreached = inTheRunning.find((other) => other.tier > winner.tier && wouldLead(other));
  const reasons: (Reason | false | undefined)[] = [
    confidence ? doubtLead(evidence, winner, rivals, confidence.total) : judgeProblem,
    confidence && winner.score < minScore && { kind: "low-score", value: winner.score, least: minScore },
    doubtFigure(evidence, winner),
    others.some(({ test }) => test === "not_run") && { kind: "some-untested" },
    stronger && { kind: "outdone", rival: stronger.number },
    unreached && { kind: "unreached-rival", rival: unreached.number },
    ...winner.doubts.map((doubt): Reason => ({ kind: "doubt", doubt })),
  ];
  return { confidence, reasons: reasons.filter((reason) => typeof reason === "object") };
}

export function rankCandidates(evidence: Evidence): Decision {
  const scored = putInOrder(evidence, scoreCandidates(evidence.candidates));
  const order = scored.flatMap(({ attempts }) => attempts);
  const [winner, ...others] = scored;
  if (!winner) return { order, reasons: [{ kind: "none-finished" }], noneGood: true };
  if (winner.tier === TIERS.failed) {
    // Of a change whose tests could not run, nothing bad is known.
    if (scored.some(({ test }) => test === "not_run")) return { order, reasons: [{ kind: "none-tested" }] };
    return { order, reasons: [{ kind: "none-passes" }], noneGood: true };
  }
  const isGood = ({ tier, score }: Scored): boolean => tier !== TIERS.failed && score >= evidence.minScore;
  const noneGood = (winner.scores.length > 0 && !scored.some(isGood)) || undefined;
  return { order, recommended: winner.number, ...assess(evidence, winner, others), noneGood };
}
