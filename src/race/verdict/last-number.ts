// The figure in what a measuring command printed.
import { stripControls } from "../../util/text.ts";

export interface Printed {
  /** Not finite if it printed NaN or Infinity. */
  value: number;
  unit?: string;
}

/** Each group's units, as multiples of one of them. Tools such as `du -h` pick the unit to suit the figure. */
const UNITS: Record<string, number>[] = [
  {
    ns: 1,
    nsec: 1,
    us: 1e3,
    µs: 1e3,
    μs: 1e3,
    usec: 1e3,
    ms: 1e6,
    msec: 1e6,
    s: 1e9,
    sec: 1e9,
    seconds: 1e9,
    min: 6e10,
  },
  { B: 1, bytes: 1, kB: 1e3, KB: 1e3, MB: 1e6, GB: 1e9, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 },
  { "": 1, k: 1e3, K: 1e3, M: 1e6, G: 1e9 },
];

const BANNERS = /^> .+\n> .+$|^yarn run v.*\n\$ .*$|^Done in [\d.]+m?s\.$|^g?make(\[\d+\])?: .*$/gm;
const CHATTER = /^.*(warn|deprecat|notice).*$|^(\$|go:) .*$|^ +(Compiling|Finished|Running|Download\w+|Locking) .*$/gim;
const VERSIONS_AND_DATES =
  /(?<![\d.])\d+(\.\d+){2,}([-+][\w.]+)?|\bversion:? [\d.]+|\b\d{4}-\d\d-\d\d(T[\d:.]+(Z|[-+][\d:]+)?)?|\b\d\d?:\d\d:\d\d(\.\d+)?/gi;
const MINUTES_AND_SECONDS = /\b(\d+)m ?(\d+(?:\.\d+)?)s\b/g;
/** Not the digits in a name, such as `p95`, `v20.1` or `utf-8`. */
const NUMBER =
  /(?<![\w@]|\w\.|[A-Za-z]-)([-−]?(?:(?:\d{1,3}(?:[,_]\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\.)\.\d+)(?:[eE][-+]?\d+)?|(?:NaN|nan|-?Infinity|-?inf)\b)/g;
/** The rest of a hash or of a file's name. */
const REST_OF_NAME = /^([A-Za-z]+\d|\.[A-Za-z])/;

const factorsOf = (unit: string): Record<string, number> | undefined =>
  UNITS.find((group) => Object.hasOwn(group, unit));
/** "MB" of "MB/s". */
const stemOf = (unit = ""): string => unit.split("/")[0] ?? "";

function findLast(output: string): Printed | undefined {
  const text = output
    .replace(VERSIONS_AND_DATES, " ")
    .replace(MINUTES_AND_SECONDS, (_, minutes, seconds) => `${Number(minutes) * 60 + Number(seconds)}s`);
  for (const { 0: digits, index } of [...text.matchAll(NUMBER)].reverse()) {
    const after = text.slice(index + digits.length, index + digits.length + 40);
    if (REST_OF_NAME.test(after)) continue;
    const unit = /^ ?(\p{L}+(?:\/\p{L}+)?)/u.exec(after)?.[1];
    const value = Number(digits.replace(/[,_]/g, "").replace("−", "-"));
    return { value, unit: unit && factorsOf(stemOf(unit)) ? unit : undefined };
  }
  return undefined;
}

/** The last number on stdout, or else on stderr, where warnings do not count. */
export function readLastNumber({ stdout, stderr }: { stdout: string; stderr: string }): Printed | undefined {
  // A progress line is redrawn after a carriage return.
  const clean = (text: string): string => stripControls(text.replace(/\r\n?/g, "\n")).replace(BANNERS, "");
  return findLast(clean(stdout)) ?? findLast(clean(stderr).replace(CHATTER, ""));
}

/** Its value in another unit, so that 900 ms is less than 1.2 s. Units of different kinds are left alone. */
export function convert({ value, unit }: Printed, wanted: string | undefined): number {
  const factors = factorsOf(stemOf(unit));
  const [from, to] = [factors?.[stemOf(unit)], factors?.[stemOf(wanted)]];
  return from && to && from !== to ? (value * from) / to : value;
}
