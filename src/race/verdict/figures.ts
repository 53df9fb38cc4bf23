// The arithmetic of measurements. The terminal half imports it, so it imports nothing but types.
import type { Goal, Measure } from "./record.ts";

/** With this many figures, the one farthest from the median is taken for a hiccup of the machine. */
const ENOUGH_TO_DROP_ONE = 5;
/** Starting a process alone varies by this much, even where a few rounds happen to agree. */
const CLOCK_NOISE = { seconds: 0.005, share: 0.02 };

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

/** The median of its rounds, if it has any. */
export function figureOf(measure: Measure | undefined): number | undefined {
  return measure?.figures.length ? median(measure.figures) : undefined;
}

/** From its lowest figure to its highest. */
export function spreadOf({ figures }: Pick<Measure, "figures">): number {
  return figures.length > 0 ? Math.max(...figures) - Math.min(...figures) : 0;
}

/** As a share of the base's figure: -0.25 is a quarter lower. Undefined without both figures, or if the base's is 0. */
export function changeFromBase(measure: Measure | undefined, base: Measure | undefined): number | undefined {
  const [figure, before] = [figureOf(measure), figureOf(base)];
  return figure === undefined || !before ? undefined : (figure - before) / Math.abs(before);
}

function typicalFigures({ figures }: Measure): number[] {
  const middle = median(figures);
  const nearestFirst = figures.toSorted((a, b) => Math.abs(a - middle) - Math.abs(b - middle) || a - b);
  return figures.length < ENOUGH_TO_DROP_ONE ? figures : nearestFirst.slice(0, -1);
}

/** Whether `one` beats `other` by more than the noise. If neither does, they tie, and ties are not transitive. */
export function isClearlyBetter(one: Measure | undefined, other: Measure | undefined, better: Goal["better"]): boolean {
  if (!one?.figures.length || !other?.figures.length) return false;
  const [low, high] = better === "lower" ? [one, other] : [other, one];
  const [lows, highs] = [typicalFigures(low), typicalFigures(high)];
  const floor = one.timed ? Math.max(CLOCK_NOISE.seconds, CLOCK_NOISE.share * median(high.figures)) : 0;
  const noise = Math.max(floor, spreadOf({ figures: lows }), spreadOf({ figures: highs }));
  return Math.max(...lows) < Math.min(...highs) && median(high.figures) - median(low.figures) > noise;
}

/** Without separators, and without the tail that binary fractions leave. */
export function formatFigure(figure: number): string {
  return String(Number.isInteger(figure) ? figure : Number(figure.toPrecision(9)));
}

/** Such as "-25%" or "+0.4%". */
export function formatChange(share: number): string {
  const percent = Math.abs(share) * 100;
  // Not rounded up to 100, which would say that nothing is left.
  const large = percent > 99 && percent < 100 ? percent.toFixed(1) : Math.round(percent);
  const digits = percent < 10 ? Number(percent.toPrecision(2)) : large;
  return `${share < 0 ? "-" : "+"}${digits}%`;
}
