// The figure in what a measuring command printed.
import { stripControls } from "../../util/text.ts";
import { convert, isKnownUnit } from "./units.ts";

export interface Printed {
  /** Not finite if it printed NaN or Infinity. */
  value: number;
  /** The word after it, known or not. */
  unit?: string;
  /** What it printed, if that could be read in two ways. */
  unclear?: string;
}

const BANNERS = /^> .+\n> .+$|^yarn run v.*\n\$ .*$|^Done in [\d.]+m?s\.$|^g?make(\[\d+\])?: .*$/gm;
const CHATTER = /^.*(warn|deprecat|notice).*$|^(\$|go:) .*$|^ +(Compiling|Finished|Running|Download\w+|Locking) .*$/gim;
const VERSIONS = /(?<![\d.])(?!\d{1,3}(\.\d{3}){2,}\b)\d+(\.\d+){2,}([-+][\w.]+)?|\bversion:? [\d.]+/gi;
/** A time of day has two digits for its hour, and a date, "at" or a bracket before it, or a zone after it. */
const DATES =
  /(\b\d{4}-\d\d-\d\d[T ]|\bat |\[)\d\d:\d\d(:[\d.]+)?(Z|[-+][\d:]+)?(, \d\d:\d\d:\d\d)?|\b\d{4}-\d\d-\d\d|\b\d\d?:\d\d(:\d\d)? ?([AP]M|UTC|GMT)\b/gi;
const DEVIATION = / ?(±|\+\/-) *[\d.,]+ ?(%|\p{L}+(\/\p{L}+)?)?/gu;
/** Such as `1:05.20` and `1:02:03`. */
const CLOCK = /(?<![\w.:])\d+(:[0-5]\d){1,2}([.,]\d+)?(?![\d:])/g;
const TIME_PART = String.raw`(\d+(?:[.,]\d+)?) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|ms)(?![a-z/])`;
/** Such as `1m30.5s` and `1 h 5 min`. */
const TIME_IN_PARTS = new RegExp(String.raw`(?<![\w.,])${TIME_PART}(?: ?${TIME_PART}){1,4}`, "g");
/** Digits, with whatever may group them. Not those in a name, such as `p95`, `v20.1` or `utf-8`. */
const NUMBER =
  /(?<![\w@]|\w\.|[A-Za-z]-)([-−]?(?:\d{1,3}(?: \d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,_'’\u00a0\u202f\u2009]\d+)*|(?<!\.)\.\d+)(?:[eE][-+]?\d+)?|(?:NaN|nan|-?Infinity|-?inf)\b)/g;
/** The rest of a hash or of a file's name. */
const REST_OF_NAME = /^([A-Za-z]+\d|\.[A-Za-z])/;

const readDecimal = (text: string): number => Number(text.replace(",", "."));

function readClock(text: string): string {
  return `${text.split(":").reduce((seconds, part) => seconds * 60 + readDecimal(part), 0)} s`;
}

function readParts(text: string): string {
  let [seconds, size] = [0, Infinity];
  for (const [, digits = "", unit] of text.matchAll(new RegExp(TIME_PART, "g"))) {
    const next = convert({ value: 1, unit }, "s") ?? 0;
    // Only ever smaller units make one time. Anything else is a list of times.
    if (next >= size) return text;
    [seconds, size] = [seconds + readDecimal(digits) * next, next];
  }
  return `${seconds} s`;
}

/** Undefined where a space or a comma could as well part two numbers. */
function readDigits(text: string, hasUnit: boolean): number | undefined {
  const plain = text.replace("−", "-").replace(/[_'’\u00a0\u202f\u2009]/g, "");
  if (/^-?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?([eE].*)?$/.test(plain)) return Number(plain.replaceAll(",", ""));
  if (/^-?\d{1,3}(\.\d{3})+(,\d+|\.\d{3})$/.test(plain)) return readDecimal(plain.replaceAll(".", ""));
  // With a unit after it, or a zero before it, one comma is a decimal comma.
  if (/^-?\d+,\d+$/.test(plain) && (hasUnit || /^-?0,/.test(plain))) return readDecimal(plain);
  return /[ ,]|\..*\./.test(plain) ? undefined : Number(plain);
}

function findLast(output: string): Printed | undefined {
  const text = output
    .replace(DATES, " ")
    .replace(VERSIONS, " ")
    .replace(DEVIATION, "")
    .replace(CLOCK, readClock)
    .replace(TIME_IN_PARTS, readParts);
  for (const { 0: digits, index } of [...text.matchAll(NUMBER)].reverse()) {
    const after = text.slice(index + digits.length, index + digits.length + 40);
    if (REST_OF_NAME.test(after)) continue;
    const unit = /^[ \u00a0\u202f]?(%|\p{L}+(?:\/\p{L}+)?)/u.exec(after)?.[1];
    const value = readDigits(digits, isKnownUnit(unit));
    return value === undefined ? { value: Number.NaN, unclear: digits } : { value, unit };
  }
  return undefined;
}

/** The last number on stdout, or else on stderr, where warnings do not count. */
export function readLastNumber({ stdout, stderr }: { stdout: string; stderr: string }): Printed | undefined {
  // A progress line is redrawn after a carriage return.
  const clean = (text: string): string => stripControls(text.replace(/\r\n?/g, "\n")).replace(BANNERS, "");
  return findLast(clean(stdout)) ?? findLast(clean(stderr).replace(CHATTER, ""));
}
