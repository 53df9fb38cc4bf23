/** The 270 commonest pairs of letters in the words of Python's library and Node's types: 96% of all pairs there. */
const COMMON_PAIRS =
  "a:bcdgiklmnprstuvwxy b:aeijlorsuy c:acehiklmorstu d:adeilorsu e:abcdefgilmnopqrstvwxy f:aefilorstu g:aehilnorsu " +
  "h:aeiort i:abcdefglmnoprstvxz j:e k:eis l:adefilostuy m:abdeimopsu n:acdefgiklnopstuv o:abcdfgiklmnoprstuvw " +
  "p:aeiloprstuy q:u r:acdefgiklmnoprstuvy s:acehilopstuy t:acdefhilmoprstuy u:abcefgilmnprst v:aeio w:aehinor " +
  "x:ceipt y:enpst z:e";
const COMMON = new Set(COMMON_PAIRS.split(" ").flatMap((row) => [...row.slice(2)].map((next) => row[0] + next)));

const KINDS = Object.entries({ lower: /[a-z]/, upper: /[A-Z]/, digit: /\d/ });
const kindOf = (character: string): string | undefined => KINDS.find(([, kind]) => kind.test(character))?.[0];

/** Roughly log2 of how much likelier `second` is to follow `first` in a random string than in a name or a word. */
function weighPair(first: string, second: string): number {
  const [from, to] = [kindOf(first), kindOf(second)];
  if (!from || !to) return 0;
  // Padding, and alphabets written out.
  if (first === second || second.charCodeAt(0) === first.charCodeAt(0) + 1) return -2;
  if (from === "digit") return to === "digit" ? -1 : 1;
  if (to === "digit" || (from === "lower" && to === "upper")) return 2;
  if (!COMMON.has((first + second).toLowerCase())) return 3;
  return to === "upper" ? -1 : -2;
}

/** `weighPair` for every two ASCII characters. Built on first use, since most short texts never need it. */
let weights: Int8Array | undefined;

/**
 * Evidence in bits that the text is random, for the `whole` and for its `best` stretch. Words and names score below
 * zero, random text about 1.2 a character.
 */
export function measureRandomness(text: string): { whole: number; best: number } {
  weights ??= new Int8Array(128 * 128).map((_, pair) =>
    weighPair(String.fromCharCode(pair >> 7), String.fromCharCode(pair & 127)),
  );
  let [whole, best, run] = [0, 0, 0];
  for (let index = 1; index < text.length; index++) {
    const [first, second] = [text.charCodeAt(index - 1), text.charCodeAt(index)];
    const weight = first < 128 && second < 128 ? (weights[(first << 7) | second] ?? 0) : 0;
    whole += weight;
    run = Math.max(0, run + weight);
    best = Math.max(best, run);
  }
  return { whole, best };
}
