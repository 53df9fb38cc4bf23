// Measurements as bars, and the table of rivals' tests.

import { describeMeasureProblem } from "../../format/people/race-notes.ts";
import { type Race, type RankedRecord, verdictOf, type Work } from "../../race/record.ts";
import { changeFromBase, figureOf, formatChange, formatFigure, isClearlyBetter } from "../../race/verdict/figures.ts";
import type { Measure, RivalRun } from "../../race/verdict/record.ts";
import { type Line, line, muted, pad, span, stack, strong } from "../lines.ts";

const BAR_COLUMNS = 20;
const CELL_COLUMNS = 11;
const LABEL_COLUMNS = 15;

const CELLS: Record<RivalRun["result"], Line> = {
  passed: span("✓ passes", "success"),
  failed: span("✗ fails", "error"),
  not_loaded: muted("? no load"),
  skipped: muted("· skipped"),
};

/** Coloured only where the difference is more than noise. */
function drawChange({ goal, baseMeasure }: RankedRecord, measure: Measure): Line | undefined {
  const share = changeFromBase(measure, baseMeasure);
  if (share === undefined || !goal || measure === baseMeasure) return undefined;
  if (share === 0) return muted("  as the base");
  const text = `  ${formatChange(share)} from the base`;
  if (isClearlyBetter(measure, baseMeasure, goal.better)) return span(text, "success");
  return span(text, isClearlyBetter(baseMeasure, measure, goal.better) ? "error" : "muted");
}

/** A bar on the scale of the whole race, then the median, the spread, and the change from the base. */
export function drawMeasure(race: Race, measure: Measure | undefined, width: number): Line | undefined {
  if (!measure || race.kind === "split") return undefined;
  const { figures, timed, unit = timed ? "s" : "", problem } = measure;
  const median = figureOf(measure);
  if (median === undefined)
    return span(`not measured: ${problem ? describeMeasureProblem(problem) : "no figure"}`, "warning");
  const all = [race.baseMeasure, ...race.attempts.map((one) => one.measure)].map((one) => figureOf(one) ?? 0);
  // From zero, or from the lowest figure if that is below it.
  const [low, high] = [Math.min(0, ...all), Math.max(0, ...all)];
  const columns = Math.min(BAR_COLUMNS, Math.floor(width / 5));
  const filled = median === low ? 0 : Math.max(1, Math.round(((median - low) / (high - low)) * columns));
  return line(
    span("█".repeat(filled), measure === race.baseMeasure ? "muted" : "accent"),
    muted("░".repeat(columns - filled)),
    strong(` ${formatFigure(median)}${unit && ` ${unit}`}`),
    muted(` (${formatFigure(Math.min(...figures))} to ${formatFigure(Math.max(...figures))})`),
    drawChange(race, measure),
  );
}

/** A row for each candidate, and a column for each attempt whose tests were run on the others. */
export function drawRivals(race: Race, width: number): Line[] {
  const { rivals = [] } = verdictOf(race);
  const list = (role: "author" | "candidate"): number[] =>
    [...new Set(rivals.map((run) => run[role]))].sort((a, b) => a - b);
  const drawCell = (candidate: number, author: number): Line => {
    const run = rivals.find((one) => one.candidate === candidate && one.author === author);
    return run ? CELLS[run.result] : muted(author === candidate && "its own");
  };
  const perTable = Math.max(1, Math.floor((width - LABEL_COLUMNS) / CELL_COLUMNS));
  return [...Map.groupBy(list("author"), (_, index) => Math.floor(index / perTable)).values()].flatMap((authors) => {
    const drawRow = (label: Line, draw: (author: number) => Line): Line =>
      line(pad(label, LABEL_COLUMNS), ...authors.map((author) => pad(draw(author), CELL_COLUMNS)));
    const rows = list("candidate").map((one) => drawRow(span(`  #${one}`), (author) => drawCell(one, author)));
    return [drawRow(strong("Rivals' tests"), (author) => muted(`of #${author}`)), ...rows];
  });
}

/** One attempt's row of that table, for where the whole has no room. */
export function drawRivalsOf(race: Race, { number }: Work): Line[] {
  const runs = verdictOf(race).rivals?.filter(({ candidate }) => candidate === number) ?? [];
  const cells = runs.map(({ author, result }) => line(muted(`  of #${author} `), CELLS[result]));
  return stack(runs.length > 0 && line(strong("Rivals' tests"), ...cells, muted("  (i shows the table)")));
}
