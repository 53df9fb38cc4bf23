// How sure a recommendation is, and why it may not be applied unasked.
import { type Evidence, hasBetterFigure, listContenders, outdoes, type Standing, TIERS } from "./evidence.ts";
import { isClearlyBetter } from "./figures.ts";
import type { Decision, Reason } from "./record.ts";

/** With passes that agree, it takes a lead of 1.25 points with tests, and 3.75 without. No real judge has calibrated it. */
const CONFIDENCE_THRESHOLD = 0.7;
const DECISIVE_LEAD = 5;

type Confidence = NonNullable<Decision["confidence"]>;

const listPassesWon = ({ scores }: Standing, rivals: Standing[]): number[] =>
  scores.flatMap((score, pass) => (rivals.every((rival) => score > (rival.scores[pass] ?? 0)) ? pass : []));

/** A winner with no rivals goes by its own score, and by how far its passes lie apart. */
function measureConfidence(winner: Standing, rivals: Standing[]): Confidence {
  const { score, scores, tier } = winner;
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
function followsPosition({ passes, places = [] }: Evidence, winner: Standing, won: number[]): boolean {
  const byPlace = places.map((shown, pass) => shown.map((_, place) => passes[pass]?.[shown.indexOf(place)]).join());
  return places.length > 1 && (new Set(won.map((pass) => winner.places[pass])).size < 2 || new Set(byPlace).size < 2);
}

function doubtLead(evidence: Evidence, winner: Standing, rivals: Standing[], value: number): Reason | undefined {
  const won = listPassesWon(winner, rivals);
  if (rivals.some(({ score }) => score === winner.score)) return { kind: "tie" };
  if (won.length * 2 <= winner.scores.length) return { kind: "passes-disagree" };
  if (rivals.length > 0 && followsPosition(evidence, winner, won)) return { kind: "by-position" };
  return value < CONFIDENCE_THRESHOLD ? { kind: "low-confidence", value, least: CONFIDENCE_THRESHOLD } : undefined;
}

function doubtFigure({ goal }: Evidence, { measure }: Standing): Reason | undefined {
  if (!goal) return undefined;
  if (!measure?.figures.length) return { kind: "no-figure" };
  if (!goal.base?.figures.length) return { kind: "no-base-figure" };
  return isClearlyBetter(measure, goal.base, goal.better) ? undefined : { kind: "no-better" };
}

/** What the other candidates' evidence says against the winner. */
function doubtByOthers(evidence: Evidence, winner: Standing, others: Standing[]): (Reason | undefined)[] {
  const inTheRunning = others.filter(({ tier }) => tier !== TIERS.failed);
  const stronger = inTheRunning.find((other) => outdoes(evidence, other, winner));
  const wouldLead = (other: Standing): boolean =>
    hasBetterFigure(evidence, other, winner) ||
    (!hasBetterFigure(evidence, winner, other) && other.score >= winner.score);
  const unreached = inTheRunning.find((other) => other.tier > winner.tier && wouldLead(other));
  return [
    others.some(({ test }) => test === "not_run") ? { kind: "some-untested" } : undefined,
    stronger && { kind: "outdone", rival: stronger.number },
    unreached && { kind: "unreached-rival", rival: unreached.number },
  ];
}

/** `winner` is in the running. */
export function assessWinner(
  evidence: Evidence,
  winner: Standing,
  others: Standing[],
): Pick<Decision, "confidence" | "reasons"> {
  const { passes, judgeProblem = { kind: "no-judge" }, minScore } = evidence;
  // A candidate that lost on its figure is out, as one that fails the tests is, whatever the judge thought of it.
  const rivals = listContenders(evidence, [winner, ...others]).filter((other) => other !== winner);
  const confidence = passes.length > 0 ? measureConfidence(winner, rivals) : undefined;
  const reasons: (Reason | undefined)[] = [
    confidence ? doubtLead(evidence, winner, rivals, confidence.total) : judgeProblem,
    confidence && winner.score < minScore ? { kind: "low-score", value: winner.score, least: minScore } : undefined,
    doubtFigure(evidence, winner),
    ...doubtByOthers(evidence, winner, others),
    ...winner.doubts.map((doubt): Reason => ({ kind: "doubt", doubt })),
  ];
  return { confidence, reasons: reasons.filter((reason) => reason !== undefined) };
}
