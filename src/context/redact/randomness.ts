/** The 270 commonest pairs of letters in the words of Python's library and Node's types: 96% of all pairs there. */
const COMMON_PAIRS =
  "a:bcdgiklmnprstuvwxy b:aeijlorsuy c:acehiklmorstu d:adeilorsu e:abcdefgilmnopqrstvwxy f:aefilorstu g:aehilnorsu " +
  "h:aeiort i:abcdefglmnoprstvxz j:e k:eis l:adefilostuy m:abdeimopsu n:acdefgiklnopstuv o:abcdfgiklmnoprstuvw " +
  "p:aeiloprstuy q:u r:acdefgiklmnoprstuvy s:acehilopstuy t:acdefhilmoprstuy u:abcefgilmnprst v:aeio w:aehinor " +
  "x:ceipt y:enpst z:e";

type Kind = "lower" | "upper" | "digit";

function kindOf(character: string): Kind | undefined {
  if (/[a-z]/.test(character)) return "lower";
  if (/[A-Z]/.test(character)) return "upper";
  return /\d/.test(character) ? "digit" : undefined;
}

/** Roughly log2 of how much likelier `second` is to follow `first` in a random string than in a name or a word. */
function weighPair(first: string, second: string, common: Set<string>): number {
  const [from, to] = [kindOf(first), kindOf(second)];
  if (!from || !to) return 0;
  // Padding, and alphabets written out.
  if (first === second || second.charCodeAt(0) === first.charCodeAt(0) + 1) return -2;
  if (from === "digit") return to === "digit" ? -1 : 1;
  if (to === "digit" || (from === "lower" && to === "upper")) return 2;
  if (!common.has((first + second).toLowerCase())) return 3;
  return to === "upper" ? -1 : -2;
}

function buildWeights(): Int8Array {
  const common = new Set(COMMON_PAIRS.split(" ").flatMap((row) => [...row.slice(2)].map((next) => row[0] + next)));
  return Int8Array.from({ length: 128 * 128 }, (_, pair) =>
    weighPair(String.fromCharCode(pair >> 7), String.fromCharCode(pair & 127), common),
  );
}

let weights: Int8Array | undefined;

export interface Randomness {
  /** Evidence in bits that the text is random. Words and names score below zero, random text about 1.2 a character. */
  whole: number;
  /** The same, for its most random stretch. */
  best: number;
}

export function measureRandomness(text: string): Randomness {
  weights ??= buildWeights();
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
