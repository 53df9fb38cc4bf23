// The verdict in words.
import type { Attempt, Race } from "../record.ts";
import type { Decision } from "./record.ts";

export function describeConfidence(confidence: NonNullable<Decision["confidence"]>): string {
  const { total, qualitySpread, testPassRatio, internalConsistency } = confidence;
  const [sum, spread, tests, consistency] = [total, qualitySpread, testPassRatio, internalConsistency].map((part) =>
    part.toFixed(2),
  );
  return `${sum} (quality_spread ${spread}, test_pass_ratio ${tests}, internal_consistency ${consistency})`;
}

/** Result lines for an attempt's block. */
export function listAttemptVerdict(_race: Race, { score, reason }: Attempt): string[] {
  return score === undefined ? [] : [`judge: ${score}/10, ${reason}`];
}

/** Result lines for the race as a whole. */
export function listRaceVerdict({ decision }: Race): string[] {
  if (!decision) return [];
  const { recommended, confidence } = decision;
  return [
    `recommended: ${recommended ? `attempt ${recommended}` : "none"}`,
    ...(confidence ? [`confidence: ${describeConfidence(confidence)}`] : []),
  ];
}
