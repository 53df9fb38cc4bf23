// The choice of a winner, as a pure function of the evidence. docs/judging.md explains the order.
import { type CandidateFacts, type Evidence, listContenders, outdoes, type Standing, TIERS } from "./evidence.ts";
import { figureOf, median } from "./figures.ts";
import { assessWinner } from "./gate.ts";
import type { Decision } from "./record.ts";

function changedWords(patch: string): Set<string> {
  const lines = patch.split("\n").filter((line) => line[0] === "+" || line[0] === "-");
  return new Set(lines.flatMap((line) => (line.slice(1).match(/\w+|[^\w\s]+/g) ?? []).map((word) => line[0] + word)));
}

/** How much each candidate has in common with all the other attempts. An identical attempt counts 1. */
function likeness(candidates: CandidateFacts[]): number[] {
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

function tierOf({ test, reaches }: CandidateFacts): number {
  if (test !== undefined && test !== "passed") return TIERS.failed;
  return test === undefined || reaches === false ? TIERS.untested : TIERS.passed;
}

/** Neither a tie in figures nor the rivals' tests are transitive, so the best is picked, again and again, not sorted. */
function pickBest(evidence: Evidence, standings: Standing[]): Standing | undefined {
  const contenders = listContenders(evidence, standings);
  const top = Math.max(...contenders.map(({ score }) => score));
  const tied = contenders.filter(({ score }) => score === top);
  const defeats = (one: Standing): number => tied.filter((other) => outdoes(evidence, other, one)).length;
  const cost = ({ measure }: Standing): number =>
    (figureOf(measure) ?? 0) * (evidence.goal?.better === "higher" ? -1 : 1);
  return tied.sort(
    (a, b) => defeats(a) - defeats(b) || cost(a) - cost(b) || b.likeness - a.likeness || a.number - b.number,
  )[0];
}

function orderCandidates(evidence: Evidence): Standing[] {
  const alike = likeness(evidence.candidates);
  let left = evidence.candidates.map((candidate, index): Standing => {
    const scores = evidence.passes.map((pass) => pass[index] ?? 0);
    const places = evidence.places?.map((pass) => pass[index] ?? 0) ?? [];
    const [number = 0] = candidate.attempts;
    // Rounded, so that the order of a sum's terms decides nothing.
    const likeness = Math.round((alike[index] ?? 0) * 1e6);
    return { ...candidate, number, tier: tierOf(candidate), scores, places, score: median(scores), likeness };
  });
  const order: Standing[] = [];
  for (let best = pickBest(evidence, left); best; best = pickBest(evidence, left)) {
    order.push(best);
    left = left.filter((one) => one !== best);
  }
  return order;
}

export function rankCandidates(evidence: Evidence): Decision {
  const standings = orderCandidates(evidence);
  const order = standings.flatMap(({ attempts }) => attempts);
  const [winner, ...others] = standings;
  if (!winner) return { order, reasons: [{ kind: "none-finished" }], noneGood: true };
  if (winner.tier === TIERS.failed) {
    // Of a change whose tests could not run, nothing bad is known.
    const isUnknown = standings.some(({ test }) => test === "not_run");
    return isUnknown
      ? { order, reasons: [{ kind: "none-tested" }] }
      : { order, reasons: [{ kind: "none-passes" }], noneGood: true };
  }
  const isGood = ({ tier, score }: Standing): boolean => tier !== TIERS.failed && score >= evidence.minScore;
  const noneGood = (evidence.passes.length > 0 && !standings.some(isGood)) || undefined;
  return { order, recommended: winner.number, ...assessWinner(evidence, winner, others), noneGood };
}
