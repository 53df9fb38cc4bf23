// From what a measuring command printed to figures that can be compared.
import { stripControls } from "../../util/text.ts";
import type { MeasureProblem } from "../notes.ts";
import type { Measure } from "./record.ts";

interface Printed {
  /** Not finite if it printed NaN or Infinity. */
  value: number;
  /** The word after it, known or not. */
  unit?: string;
  /** What it printed, if that could be read in two ways. */
  unclear?: string;
}

/** What the runs on one tree gave. */
export interface Series {
  readings: { printed?: Printed; seconds: number }[];
  /** The seconds of a run that does not count. */
  warmUp?: number;
  /** Why its last run gave nothing. It is not run again. */
  problem?: MeasureProblem;
}

const BANNERS = /^> .+\n> .+$|^yarn run v.*\n\$ .*$|^Done in [\d.]+m?s\.$|^g?make(\[\d+\])?: .*$/gm;
const CHATTER = /^.*(warn|deprecat|notice).*$|^(\$|go:) .*$|^ +(Compiling|Finished|Running|Download\w+|Locking) .*$/gim;
const VERSIONS = /(?<![\d.])(?!\d{1,3}(\.\d{3}){2,}\b)\d+(\.\d+){2,}([-+][\w.]+)?|\bversion:? [\d.]+/gi;
/** A time of day has two digits for its hour, and a date, "at" or a bracket before it, or a zone after it. */
const DATES =
  /(\b\d{4}-\d\d-\d\d[T ]|\bat |\[)\d\d:\d\d(?!\.\d)(:[\d.]+)?(Z|[-+][\d:]+)?(, \d\d:\d\d:\d\d)?|\b\d{4}-\d\d-\d\d|\b\d\d?:\d\d(:\d\d)? ?([AP]M|UTC|GMT)\b/gi;
const MONTH = "(Jan|Feb|Mar|Apr|May|June?|July?|Aug|Sep|Oct|Nov|Dec|(Jan|Febr)uary|March|April|August|[SOND][a-z]+ber)";
const DAY = String.raw`\d{4}/\d\d/\d\d|\d\d?/\d\d?/\d{4}|\d\d? ${MONTH} \d{4}|${MONTH} \d\d?, \d{4}`;
/** As Go's log, HTTP and `date` write them. */
const OTHER_DATES = new RegExp(
  String.raw`\b(${DAY})\b(,? \d\d?:\d\d(:[\d.]+)?)?|\b${MONTH} +\d\d? \d\d:\d\d:\d\d(( [A-Z]{3,5})? 20\d\d\b)?`,
  "g",
);
const DEVIATION = / ?(±|\+\/-) *[\d.,]+ ?(%|\p{L}+(\/\p{L}+)?)?/gu;
/** Such as `1:05.20`, `1:02:03` and `2:30 h`. */
const CLOCK = /(?<![\w.:])(\d+(?::[0-5]\d){1,2}(?:[.,]\d+)?)(?![\d:])( ?(?:h|hrs?|hours?)\b)?/g;
const TIME_PART = String.raw`(\d+(?:[.,]\d+)?) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|[muµn]s)(?![a-z/])`;
/** Such as `1m30.5s`, `1h:05m` and `1 minute, 5 seconds`. */
const TIME_IN_PARTS = new RegExp(String.raw`(?<![\w.,])${TIME_PART}(?:(?:\.?,? +(?:and )?|:)?${TIME_PART})+`, "gi");
/** One figure, of which a piece would pass for the whole: `1:5.2`, `1'05"`, `1m05`, `PT1M5S` and `1.2 × 10^3`. */
const UNREAD =
  /\b\d+(?::\d+)+(?:\.\d+)?|\b\d+['′hm]\d\d?(?:\.\d+)?\b|PT(?:[\d.]+[HMS])+|\b\d+(?:\.\d+)? ?[×x*] ?10(?:\^-?\d+|[⁻⁰¹²³⁴-⁹]+)/;
/** With whatever may group them. */
const DIGITS =
  /([-−]?(?:\d{1,3}(?: \d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,_'’\u00a0\u202f\u2009]\d+)*|(?<!\.)\.\d+)(?:[eE][-+]?\d+)?|(?:NaN|nan|-?Infinity|-?inf)\b)/;
/** Not the digits in a name, such as `p95`, `v20.1` or `utf-8`. */
const NUMBER = new RegExp(String.raw`(?<![\w@]|\w\.|[A-Za-z]-)(?:${UNREAD.source}|${DIGITS.source})`, "g");
const UNIT = /^(?:[ \u00a0\u202f](?!\/))?(%|\p{L}*\/\p{L}+|\p{L}+)/u;
/** In a column of its own, or in brackets. Only a known unit counts there. */
const UNIT_APART = /^[ \t]*[[(]?(%|\p{L}+(?:\/\p{L}+)?)(?![\w./-])/u;
/** The rest of a hash or of a file's name. */
const REST_OF_NAME = /^([A-Za-z]+\d|\.[A-Za-z])/;

/**
 * Tools such as `du -h` and `hyperfine` pick the unit to suit the figure, so figures are compared in one. These are each
 * unit's spellings, and its size in the first of its kind. Case matters only where it tells two apart.
 */
const KINDS: [spelling: RegExp, size: number][][] = [
  [
    [/^(ns|nsecs?|nanoseconds?)$/i, 1],
    [/^([uµμ]s|[uµμ]secs?|microseconds?)$/i, 1e3],
    [/^(ms|msecs?|millis|milliseconds?)$/i, 1e6],
    [/^(s|secs?|seconds?)$/i, 1e9],
    [/^(m|[Mm]ins?|[Mm]inutes?)$/, 6e10],
    [/^(h|hrs?|hours?)$/i, 3.6e12],
    [/^(d|days?)$/, 8.64e13],
  ],
  [
    [/^(B|[Bb]ytes?)$/, 1],
    [/^(kb|kbytes?|kilobytes?)$/i, 1e3],
    [/^(mb|mbytes?|megabytes?)$/i, 1e6],
    [/^(gb|gbytes?|gigabytes?)$/i, 1e9],
    [/^tb$/i, 1e12],
    [/^kib?$/i, 2 ** 10],
    [/^mib?$/i, 2 ** 20],
    [/^gib?$/i, 2 ** 30],
    [/^tib?$/i, 2 ** 40],
  ],
  [[/^%$/, 1]],
  [
    [/^([kK]|thousand)$/, 1e3],
    [/^(M|million)$/, 1e6],
    [/^(G|billion)$/, 1e9],
    [/^T$/, 1e12],
  ],
];
/** Any other word counts things, as no word does. */
const COUNT = KINDS.length - 1;

function lookUp(word: string): { kind: number; size: number } | undefined {
  for (const [kind, units] of KINDS.entries())
    for (const [spelling, size] of units) if (spelling.test(word)) return { kind, size };
  return undefined;
}

/** "MB/s" is known by its "MB". */
const isKnownUnit = (unit = ""): boolean => lookUp(unit.split("/")[0] ?? "") !== undefined;

/** The same for "query" and "queries". */
const stemOf = (word: string): string => word.replace(/(?<=..)(ies|y|es|e|s)$/, "");

/** How many of `to` make one `from`. Of two unknown words, such as "Mbps" and "Gbps", nothing can be said. */
function ratio(from = "", to = ""): number | undefined {
  const [one, other] = [lookUp(from), lookUp(to)];
  if (!one && !other && from && to) return stemOf(from) === stemOf(to) ? 1 : undefined;
  return (one?.kind ?? COUNT) === (other?.kind ?? COUNT) ? (one?.size ?? 1) / (other?.size ?? 1) : undefined;
}

/** Its value in another unit, so that 900 ms is less than 1.2 s. Undefined if the two cannot be compared. */
function convert({ value, unit = "" }: { value: number; unit?: string }, wanted = ""): number | undefined {
  const [[from, fromPer], [to, toPer]] = [unit.split("/"), wanted.split("/")];
  const [above, below] = [ratio(from, to), fromPer && toPer ? ratio(fromPer, toPer) : 1];
  if (above === undefined || below === undefined) return undefined;
  return above === below ? value : Number(((value * above) / below).toPrecision(15));
}

const readDecimal = (text: string): number => Number(text.replace(",", "."));

function readClock(_: string, clock: string, hours?: string): string {
  const parts = [...clock.split(":"), ...(hours ? ["0"] : [])].slice(0, 3);
  return `${parts.reduce((seconds, part) => seconds * 60 + readDecimal(part), 0)} s `;
}

function readParts(text: string): string {
  let [seconds, size, start] = [0, 0, 0];
  let read = text;
  for (const { 1: digits = "", 2: unit, index } of text.matchAll(new RegExp(TIME_PART, "gi"))) {
    const next = convert({ value: 1, unit }, "s") ?? Number.NaN;
    // Only ever smaller units, after whole numbers, make one time. Anything else is a list of times.
    const goesOn = next < size;
    if (!goesOn) [seconds, start] = [0, index];
    [seconds, size] = [seconds + readDecimal(digits) * next, /[.,]/.test(digits) ? 0 : next];
    read = goesOn ? `${text.slice(0, start)}${Number(seconds.toPrecision(15))} s` : text;
  }
  return read;
}

function readUnit(after: string): string | undefined {
  const apart = UNIT_APART.exec(after)?.[1];
  return UNIT.exec(after.replace(/ per /, "/"))?.[1] ?? (isKnownUnit(apart) ? apart : undefined);
}

/** Undefined where a space or a comma could as well part two numbers. */
function readDigits(text: string, hasUnit: boolean): number | undefined {
  if (UNREAD.test(text)) return undefined;
  const plain = text.replace("−", "-").replace(/[_'’\u00a0\u202f\u2009]/g, "");
  if (/^-?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?([eE].*)?$/.test(plain)) return Number(plain.replaceAll(",", ""));
  if (/^-?\d{1,3}(\.\d{3})+(,\d+|\.\d{3})$/.test(plain)) return readDecimal(plain.replaceAll(".", ""));
  // With a unit after it, or a zero before it, one comma is a decimal comma.
  if (/^-?\d+,\d+$/.test(plain) && (hasUnit || /^-?0,/.test(plain))) return readDecimal(plain);
  return /[ ,]|\..*\./.test(plain) ? undefined : Number(plain);
}

function findLast(output: string): Printed | undefined {
  const text = output
    .replace(OTHER_DATES, " ")
    .replace(DATES, " ")
    .replace(VERSIONS, " ")
    .replace(DEVIATION, "")
    .replace(CLOCK, readClock)
    .replace(TIME_IN_PARTS, readParts);
  for (const { 0: digits, index } of [...text.matchAll(NUMBER)].reverse()) {
    const after = text.slice(index + digits.length, index + digits.length + 40);
    if (REST_OF_NAME.test(after)) continue;
    const unit = readUnit(after);
    const value = readDigits(digits, isKnownUnit(unit));
    return value === undefined ? { value: Number.NaN, unclear: digits } : { value, unit };
  }
  return undefined;
}

/** The last number on stdout, or else on stderr, where warnings do not count. */
export function readLastNumber({ stdout, stderr }: { stdout: string; stderr: string }): Printed | undefined {
  // A progress line is redrawn after a carriage return.
  const clean = (text: string): string => stripControls(text).replace(BANNERS, "");
  return findLast(clean(stdout)) ?? findLast(clean(stderr).replace(CHATTER, ""));
}

const prints = ({ readings }: Series): boolean => readings.some(({ printed }) => printed);

/** The base comes first. Numbers count if it prints one, or if most of the others do. */
export function isTimed([base, ...others]: Series[]): boolean {
  const working = others.filter(({ problem }) => !problem);
  if (base && !base.problem && prints(base)) return false;
  return working.filter(prints).length * 2 <= working.length;
}

function findProblem(series: Series, timed: boolean): MeasureProblem | undefined {
  const { readings, problem } = series;
  if (problem) return problem;
  const numbers = readings.flatMap(({ printed }) => printed?.value ?? []);
  if (numbers.length > 0 && numbers.length < readings.length)
    return { code: "some-rounds", printed: numbers.length, rounds: readings.length };
  if (timed) return prints(series) ? { code: "prints" } : undefined;
  if (numbers.length === 0) return { code: "prints-none" };
  const unclear = readings.find(({ printed }) => printed?.unclear)?.printed?.unclear;
  if (unclear) return { code: "unclear", printed: unclear };
  return numbers.every(Number.isFinite) ? undefined : { code: "not-finite" };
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
    const problem = findProblem(series, timed) ?? (odd && { code: "other-unit", unit: odd.unit, wanted: unit });
    if (problem) return { figures: [], timed, problem };
    return { figures, timed, unit: isKnownUnit(unit) ? unit : undefined, warmUp: series.warmUp };
  });
}
