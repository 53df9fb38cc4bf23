// Tools such as `du -h` and `hyperfine` pick the unit to suit the figure, so figures are compared in one.

/** Each unit's spellings, and its size in the first of its kind. Case matters only where it tells two apart. */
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
export const isKnownUnit = (unit = ""): boolean => lookUp(unit.split("/")[0] ?? "") !== undefined;

/** How many of `to` make one `from`. Of two unknown words, such as "Mbps" and "Gbps", nothing can be said. */
function ratio(from = "", to = ""): number | undefined {
  const [one, other] = [lookUp(from), lookUp(to)];
  if (!one && !other && from && to) return from.replace(/s$/, "") === to.replace(/s$/, "") ? 1 : undefined;
  return (one?.kind ?? COUNT) === (other?.kind ?? COUNT) ? (one?.size ?? 1) / (other?.size ?? 1) : undefined;
}

/** Its value in another unit, so that 900 ms is less than 1.2 s. Undefined if the two cannot be compared. */
export function convert({ value, unit = "" }: { value: number; unit?: string }, wanted = ""): number | undefined {
  const [[from, fromPer], [to, toPer]] = [unit.split("/"), wanted.split("/")];
  const [above, below] = [ratio(from, to), fromPer && toPer ? ratio(fromPer, toPer) : 1];
  if (above === undefined || below === undefined) return undefined;
  return above === below ? value : Number(((value * above) / below).toPrecision(15));
}
