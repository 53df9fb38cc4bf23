// The verdict in words, for tool results and the review screen alike. It imports nothing heavy.
import { listSome, oneLine, plural } from "../../util/text.ts";
import type { Attempt, RaceRecord } from "../record.ts";
import { changeFromBase, figureOf, formatChange, formatFigure, isClearlyBetter, spreadOf } from "./figures.ts";
import type { Decision, Measure, RivalRun } from "./record.ts";

type Measured = Pick<RaceRecord, "goal" | "baseMeasure">;

export const RIVAL_RESULTS: Record<RivalRun["result"], string> = {
  passed: "passes",
  failed: "fails",
  not_loaded: "cannot load",
  skipped: "was not run with",
};

function describeConfidence(confidence: NonNullable<Decision["confidence"]>): string {
  const { total, qualitySpread, testPassRatio, internalConsistency } = confidence;
  const [sum, spread, tests, consistency] = [total, qualitySpread, testPassRatio, internalConsistency].map((part) =>
    part.toFixed(2),
  );
  return `${sum} (quality_spread ${spread}, test_pass_ratio ${tests}, internal_consistency ${consistency})`;
}

function compareWithBase(measure: Measure, { goal, baseMeasure }: Measured): string {
  const before = figureOf(baseMeasure);
  if (before === undefined || !goal) return "the base has no figure";
  const change = changeFromBase(measure, baseMeasure);
  const isWorse = isClearlyBetter(baseMeasure, measure, goal.better);
  const isTie = !isWorse && !isClearlyBetter(measure, baseMeasure, goal.better);
  const remark = before === figureOf(measure) ? "no change" : isTie ? "within the noise" : isWorse && "worse";
  return [`base ${formatFigure(before)}`, change && formatChange(change), remark].filter(Boolean).join(", ");
}

/** Such as "20 (spread 2 over 5 rounds; base 100, -80%)". Without `race`, it is not compared with the base. */
export function describeMeasure(measure: Measure, race?: Measured): string {
  const { figures, timed, unit, warmUp = 0, problem } = measure;
  const figure = figureOf(measure);
  if (figure === undefined) return `no figure (${problem})`;
  const details = [
    timed ? "seconds" : unit,
    `spread ${formatFigure(Number(spreadOf(measure).toPrecision(6)))} over ${plural(figures.length, "round")}`,
    race && compareWithBase(measure, race),
    timed && warmUp > 2 * figure + 1 && `a first run of ${formatFigure(warmUp)} is not counted`,
  ];
  return `${formatFigure(figure)} (${details.filter(Boolean).join("; ")})`;
}

/** One row of the rivals' table, such as "passes the tests of attempt 2, 4; fails the tests of attempt 3". */
function describeRivalRow({ rivals = [] }: Pick<RaceRecord, "rivals">, candidate: number): string | undefined {
  const cells = Object.entries(RIVAL_RESULTS).flatMap(([result, verb]) => {
    const runs = rivals.filter((run) => run.candidate === candidate && run.result === result);
    const authors = runs.map(({ author }) => author).sort((a, b) => a - b);
    return runs.length > 0 ? [`${verb} the tests of attempt ${authors.join(", ")}`] : [];
  });
  return cells.join("; ") || undefined;
}

/** Such as "2 of 6 runs: they did not fit in race.extraTestSeconds (180)". */
function describeSkippedRivals({ rivals = [] }: Pick<RaceRecord, "rivals">): string | undefined {
  const skipped = rivals.filter(({ result }) => result === "skipped");
  const reasons = [...new Set(skipped.flatMap(({ detail }) => detail ?? []))];
  return skipped.length > 0
    ? `${skipped.length} of ${plural(rivals.length, "run")}: ${listSome(reasons, 3)}`
    : undefined;
}

/** What makes an attempt's figure doubtful. */
export function listMeasureDoubts({ editsMeasure, measure }: Attempt): string[] {
  return [
    ...(editsMeasure ? [`it edits what measures it: ${oneLine(listSome(editsMeasure, 5), 400)}`] : []),
    ...(measure?.disturbed ? ["it was measured while another race was at work"] : []),
  ];
}

/** Result lines for an attempt's block. */
export function listAttemptVerdict(race: RaceRecord, { number, score, reason, measure }: Attempt): string[] {
  const row = describeRivalRow(race, number);
  return [
    ...(measure ? [`measure: ${describeMeasure(measure, race)}`] : []),
    ...(row ? [`rivals' tests: ${row}`] : []),
    ...(score === undefined ? [] : [`judge: ${score}/10, ${reason}`]),
  ];
}

/** Result lines for the race as a whole. */
export function listRaceVerdict(race: RaceRecord): string[] {
  const { decision, goal, baseMeasure } = race;
  const skipped = describeSkippedRivals(race);
  const lines = [
    goal && `measured by: ${oneLine(goal.command)} (${goal.better} is better)`,
    baseMeasure && `measure on the base: ${describeMeasure(baseMeasure)}`,
    skipped && `rivals' tests skipped: ${skipped}`,
    decision && `recommended: ${decision.recommended ? `attempt ${decision.recommended}` : "none"}`,
    decision?.confidence && `confidence: ${describeConfidence(decision.confidence)}`,
    decision?.noneGood && `verdict: no candidate is good${decision.recommended ? " enough to merge" : ""}`,
  ];
  return lines.filter((line) => typeof line === "string");
}
