// Measurements as bars, and the table of rivals' tests.
import type { Race, RankedRecord, Work } from "../../race/record.ts";
import { changeFromBase, figureOf, formatChange, formatFigure, isClearlyBetter } from "../../race/verdict/figures.ts";
import type { Measure, RivalRun } from "../../race/verdict/record.ts";
import { type Line, line, muted, pad, type Span, span, strong } from "../lines.ts";

const BAR_COLUMNS = 20;

/** A split has none. */
export const verdictOf = (race: Race): Partial<RankedRecord> => (race.kind === "split" ? {} : race);

/** Coloured only where the difference is more than noise. */
function drawChange({ goal, baseMeasure }: RankedRecord, measure: Measure): Span | undefined {
  const share = changeFromBase(measure, baseMeasure);
  if (share === undefined || !goal || measure === baseMeasure) return undefined;
  if (share === 0) return muted("  as the base");
  const isWorse = isClearlyBetter(baseMeasure, measure, goal.better);
  const tone = isClearlyBetter(measure, baseMeasure, goal.better) ? "success" : isWorse ? "error" : "muted";
  return span(`  ${formatChange(share)} from the base`, tone);
}

/** A bar on the scale of the whole race, then the median, the spread, and the change from the base. */
export function drawMeasure(race: Race, measure: Measure | undefined, width: number): Line[] {
  if (!measure || race.kind === "split") return [];
  const { figures, timed, unit = timed ? "s" : "", problem } = measure;
  const median = figureOf(measure);
  if (median === undefined) return [line(span(`not measured: ${problem ?? "no figure"}`, "warning"))];
  const all = [race.baseMeasure, ...race.attempts.map((one) => one.measure)].map((one) => figureOf(one) ?? 0);
  // From zero, or from the lowest figure if that is below it.
  const [low, high] = [Math.min(0, ...all), Math.max(0, ...all)];
  const columns = Math.min(BAR_COLUMNS, Math.floor(width / 5));
  const filled = median === low ? 0 : Math.max(1, Math.round(((median - low) / (high - low)) * columns));
  const bar = [
    span("█".repeat(filled), measure === race.baseMeasure ? "muted" : "accent"),
    muted("░".repeat(columns - filled)),
  ];
  const spread = ` (${formatFigure(Math.min(...figures))} to ${formatFigure(Math.max(...figures))})`;
  return [
    line(...bar, strong(` ${formatFigure(median)}${unit && ` ${unit}`}`), muted(spread), drawChange(race, measure)),
  ];
}

const CELLS: Record<RivalRun["result"], Span> = {
  passed: span("✓ passes", "success"),
  failed: span("✗ fails", "error"),
  not_loaded: muted("? no load"),
  skipped: muted("· skipped"),
};
const CELL_COLUMNS = 11;
const LABEL_COLUMNS = 15;

const distinct = (numbers: number[]): number[] => [...new Set(numbers)].sort((a, b) => a - b);

/** A row for each candidate, and a column for each attempt whose tests were run on the others. */
export function drawRivals(race: Race, width: number): Line[] {
  const { rivals = [] } = verdictOf(race);
  const perTable = Math.max(1, Math.floor((width - LABEL_COLUMNS) / CELL_COLUMNS));
  const tables = Map.groupBy(distinct(rivals.map(({ author }) => author)), (_, index) => Math.floor(index / perTable));
  return [...tables.values()].flatMap((authors) => {
    const drawRow = (candidate: number): Line => {
      const cells = authors.map((author) => {
        const run = rivals.find((one) => one.candidate === candidate && one.author === author);
        return pad(run ? CELLS[run.result] : muted(author === candidate ? "its own" : ""), CELL_COLUMNS);
      });
      return line(pad(span(`  #${candidate}`), LABEL_COLUMNS), ...cells);
    };
    const heading = line(
      pad(strong("Rivals' tests"), LABEL_COLUMNS),
      ...authors.map((author) => pad(muted(`of #${author}`), CELL_COLUMNS)),
    );
    return [heading, ...distinct(rivals.map(({ candidate }) => candidate)).map(drawRow)];
  });
}

/** One attempt's row of that table, for where the whole has no room. */
export function drawRivalsOf(race: Race, { number }: Work): Line[] {
  const cells = (verdictOf(race).rivals ?? [])
    .filter(({ candidate }) => candidate === number)
    .flatMap(({ author, result }) => [muted(`  of #${author} `), CELLS[result]]);
  return cells.length > 0 ? [line(strong("Rivals' tests"), ...cells, muted("  (i shows the table)"))] : [];
}
