// From single runs of the measuring command to figures that can be compared.
import type { Printed } from "./last-number.ts";
import type { Measure } from "./record.ts";
import { convert, isKnownUnit } from "./units.ts";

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
  const unclear = readings.find(({ printed }) => printed?.unclear)?.printed?.unclear;
  if (unclear) return `"${unclear}" could be one number or several. Print it with a decimal point and no other marks`;
  return numbers.every(Number.isFinite) ? undefined : "what it printed is not a finite number";
}

/** One measure for each series, all in one unit. */
export function toMeasures(all: Series[]): Measure[] {
  const timed = isTimed(all);
  const sound = all.filter((series) => !findProblem(series, timed)).map(({ readings }) => readings[0]?.printed);
  const unit = sound[0]?.unit;
  return all.map((series) => {
    const figures = series.readings.flatMap(({ printed, seconds }) =>
      printed ? (convert(printed, unit) ?? []) : seconds,
    );
    const odd = series.readings.find(({ printed }) => printed && convert(printed, unit) === undefined)?.printed;
    const [own, wanted] = [odd?.unit, unit].map((one) => (one ? `"${one}"` : "no unit"));
    const problem =
      findProblem(series, timed) ?? (odd && `its figure has ${own}, and cannot be compared with ${wanted}`);
    if (problem) return { figures: [], timed, problem };
    return { figures, timed, unit: isKnownUnit(unit) ? unit : undefined, warmUp: series.warmUp };
  });
}
