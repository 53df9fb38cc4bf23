// How sure a recommendation is, and why it may not be applied unasked. docs/judging.md explains the numbers.
import { type Evidence, hasBetterFigure, listContenders, outdoes, type Standing, TIERS } from "./evidence.ts";
import { isClearlyBetter } from "./figures.ts";
import type { Decision } from "./record.ts";

const CONFIDENCE_THRESHOLD = 0.7;
const DECISIVE_LEAD = 5;

type Confidence = NonNullable<Decision["confidence"]>;

const countFirstPlaces = (winner: Standing, rivals: Standing[]): number =>
  winner.scores.filter((score, pass) => rivals.every((rival) => score > (rival.scores[pass] ?? 0))).length;

function measureConfidence(winner: Standing, rivals: Standing[]): Confidence {
  const { score, scores, tier } = winner;
  const isSole = rivals.length === 0;
  const lead = score - Math.max(...rivals.map((rival) => rival.score));
  const qualitySpread = isSole ? score / 10 : Math.min(1, lead / DECISIVE_LEAD);
  const testPassRatio = tier === TIERS.passed ? 1 : 0.5;
  const internalConsistency = isSole
    ? 1 - (Math.max(...scores) - Math.min(...scores)) / 10
    : Math.max(0, countFirstPlaces(winner, rivals) - 1) / Math.max(1, scores.length - 1);
  const total = 0.4 * qualitySpread + 0.4 * testPassRatio + 0.2 * internalConsistency;
  return { total: Math.round(total * 1000) / 1000, qualitySpread, testPassRatio, internalConsistency };
}

function doubtLead(winner: Standing, rivals: Standing[], { total }: Confidence): string | undefined {
  if (rivals.some(({ score }) => score === winner.score)) return "the judge's scores are a tie";
  if (countFirstPlaces(winner, rivals) * 2 <= winner.scores.length) return "the judge's passes disagree on the winner";
  return total < CONFIDENCE_THRESHOLD
    ? `low confidence: ${total.toFixed(2)}, under ${CONFIDENCE_THRESHOLD}`
    : undefined;
}

function doubtFigure({ goal }: Evidence, { measure, number }: Standing): string | undefined {
  if (!goal) return undefined;
  if (!measure?.figures.length) return `attempt ${number} has no figure`;
  if (!goal.base?.figures.length) return "the base has no figure to compare with";
  return isClearlyBetter(measure, goal.base, goal.better)
    ? undefined
    : `attempt ${number} measures no better than the base`;
}

/** What the other candidates' evidence says against the winner. */
function doubtByOthers(evidence: Evidence, winner: Standing, others: Standing[]): (string | undefined)[] {
  const inTheRunning = others.filter(({ tier }) => tier !== TIERS.failed);
  const stronger = inTheRunning.find((other) => outdoes(evidence, other, winner));
  const wouldLead = (other: Standing): boolean =>
    hasBetterFigure(evidence, other, winner) ||
    (!hasBetterFigure(evidence, winner, other) && other.score >= winner.score);
  const unreached = inTheRunning.find((other) => other.tier > winner.tier && wouldLead(other));
  return [
    others.some(({ test }) => test === "not_run") ? "the tests could not run for every candidate" : undefined,
    stronger &&
      `attempt ${winner.number} fails the tests of attempt ${stronger.number}, which passes the tests of attempt ${winner.number}`,
    unreached && `attempt ${unreached.number} may be as good, but the tests do not reach its change`,
  ];
}

/** `standings` are in order, and the first is in the running. */
export function assessWinner(
  evidence: Evidence,
  [winner, ...others]: [Standing, ...Standing[]],
): Pick<Decision, "confidence" | "doubt"> {
  const { passes, judgeProblem = "no judge ran", minScore } = evidence;
  // A candidate that lost on its figure is out, as one that fails the tests is, whatever the judge thought of it.
  const rivals = listContenders(evidence, [winner, ...others]).filter((other) => other !== winner);
  const confidence = passes.length > 0 ? measureConfidence(winner, rivals) : undefined;
  const isLow = confidence && winner.score < minScore;
  const doubts = [
    confidence ? doubtLead(winner, rivals, confidence) : judgeProblem,
    isLow && `attempt ${winner.number} scores only ${winner.score} of 10, under race.minScore (${minScore})`,
    doubtFigure(evidence, winner),
    ...doubtByOthers(evidence, winner, others),
    ...winner.doubts.map((doubt) => `attempt ${winner.number} is in doubt: ${doubt}`),
  ];
  return { confidence, doubt: doubts.filter(Boolean).join("; ") || undefined };
}
