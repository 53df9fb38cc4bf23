// From single runs of the measuring command to figures that can be compared.
import { convert, type Printed } from "./last-number.ts";
import type { Measure } from "./record.ts";

/** What the runs on one tree gave. */
export interface Series {
  readings: { printed?: Printed; seconds: number }[];
  /** The seconds of a run that does not count. */
  warmUp?: number;
  /** Why its last run gave nothing. It is not run again. */
  problem?: string;
}

const prints = ({ readings }: Series): boolean => readings.some(({ printed }) => printed);

/** The base comes first. Numbers count if it prints one, or if most of the others do. */
export function isTimed([base, ...others]: Series[]): boolean {
  const working = others.filter(({ problem }) => !problem);
  if (base && !base.problem && prints(base)) return false;
  return working.filter(prints).length * 2 <= working.length;
}

function findProblem(series: Series, timed: boolean): string | undefined {
  const { readings, problem } = series;
  if (problem) return problem;
  const numbers = readings.flatMap(({ printed }) => printed?.value ?? []);
  if (numbers.length > 0 && numbers.length < readings.length)
    return `it printed a number in only ${numbers.length} of ${readings.length} rounds`;
  if (timed) return prints(series) ? "it printed a number, where the others print none and are timed" : undefined;
  if (numbers.length === 0) return "it printed no number, where others do";
  return numbers.every(Number.isFinite) ? undefined : "what it printed is not a finite number";
}

/** One measure for each series, all in one unit. */
export function toMeasures(all: Series[]): Measure[] {
  const timed = isTimed(all);
  const unit = all.find((series) => !findProblem(series, timed))?.readings[0]?.printed?.unit;
  return all.map((series) => {
    const problem = findProblem(series, timed);
    if (problem) return { figures: [], timed, problem };
    const figures = series.readings.map(({ printed, seconds }) => (printed ? convert(printed, unit) : seconds));
    return { figures, timed, unit, warmUp: series.warmUp };
  });
}
