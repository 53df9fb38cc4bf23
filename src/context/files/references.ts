// What a `files` argument or an `@reference` in a prompt may mean.
export const MAX_NAME_LENGTH = 1024;

export interface LineRange {
  first: number;
  last?: number;
}

type PathGuess = { path: string; range?: LineRange };

export interface Reference {
  /** As typed, less the sentence's punctuation. */
  name: string;
  /** What it may mean, most literal first. The first that exists wins. */
  guesses: PathGuess[];
  /** Tried if none of `guesses` exists. */
  glob?: string;
  /** False for what is more likely a package, a handle or a decorator, and so is not missed when absent. */
  expected: boolean;
}

const RANGE = String.raw`(?::L?|#L?)(\d{1,12})(?:[:C]\d{1,6})?(?:(?:[-–]|\.\.)L?(\d{1,12})(?:[:C]\d{1,6})?)?`;
const RANGE_AT_END = new RegExp(`${RANGE}$`, "i");
const QUOTED = String.raw`"[^"\n]{1,1024}"|'[^'\n]{1,1024}'|“[^”\n]{1,1024}”|\x60[^\x60\n]{1,1024}\x60`;
const BARE = String.raw`(?:\\ |(?![,;]@|(?<=\P{ASCII})@|\]\()[^\s"\x60<>|，。；：！？、“”「」—]){1,1025}`;
// An `@` straight after an ASCII word belongs to an e-mail address or a version. Hebrew hyphenates its prefixes.
const MENTION = new RegExp(
  String.raw`(?<![\w@/\\.+%]|(?<!\p{sc=Hebrew})-)@(?:(?<quoted>${QUOTED})(?<range>${RANGE})?|(?<bare>${BARE}))`,
  "gu",
);
const TRAILING_PUNCTUATION = /(?:['’]s|[.,;:!?)\]}'’…）])$/;
const MAX_TRIMS = 8;
/** Where the sentence may go on with no space: many scripts put none between words. */
const POSSIBLE_END = /[^\p{ASCII}\p{sc=Latin}\p{M}]|[,;:!?()']/gu;
const MAX_ENDS = 48;
const EXTENSION_AT_END = new RegExp(String.raw`\.(?:\w+|\{.*\})(?:${RANGE})?$`);
/** In these scripts words are spaced, so an `@` inside one is more likely an address. */
const SPACED_LETTER = /[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]/u;

function splitRange(text: string): PathGuess {
  const match = RANGE_AT_END.exec(text);
  if (!match?.index) return { path: text };
  const last = match[2] === undefined ? undefined : Number(match[2]);
  return { path: text.slice(0, match.index), range: { first: Number(match[1]), last } };
}

const toSlashes = (text: string): string => text.replaceAll("\\ ", " ").replaceAll("\\", "/");
const isGlob = (text: string): boolean => /[*?]|\[.+\]|\{.*(?:,|\.\.).*\}/.test(text.slice(0, MAX_NAME_LENGTH));

function toReference(spellings: string[], expected: boolean, name = spellings.at(-1) ?? ""): Reference {
  const forms = spellings.flatMap((text) => [text, toSlashes(text), text.normalize("NFC"), text.normalize("NFD")]);
  const guesses = [...new Set(forms)].flatMap((text) => {
    const guess = splitRange(text);
    return guess.range ? [{ path: text }, guess] : [guess];
  });
  return { name, guesses, glob: isGlob(name) ? toSlashes(name) : undefined, expected };
}

/** True when the last character closes a bracket opened in the name itself, as in `*.{ts,js}`. */
function closesOwnBracket(text: string): boolean {
  const closer = text.at(-1) ?? "";
  const opener = { ")": "(", "]": "[", "}": "{" }[closer];
  return opener !== undefined && text.split(opener).length >= text.split(closer).length;
}

function trimPunctuation(token: string): string[] {
  const spellings = [token];
  for (let text = token; spellings.length <= MAX_TRIMS && !closesOwnBracket(text); ) {
    const shorter = text.replace(TRAILING_PUNCTUATION, "");
    if (shorter === text || !shorter) break;
    text = shorter;
    spellings.push(text);
  }
  return spellings;
}

/** The starts of `token` that may be the whole name, longest first. What follows one must not read as more path. */
function listStarts(token: string): string[] {
  const ends = [...token.matchAll(POSSIBLE_END).take(MAX_ENDS)].map(({ index }) => index).reverse();
  return ends.flatMap((end) => {
    const [start, rest] = [token.slice(0, end), token.slice(end)];
    const goesOn = EXTENSION_AT_END.test(start) ? /\// : /\/|\.\w/;
    return start && !goesOn.test(rest) ? [start] : [];
  });
}

function looksLikeFile(name: string): boolean {
  const { path, range } = splitRange(toSlashes(name));
  if (/@[\^~]?\d|^[\w.]+\(/.test(path)) return false;
  return (
    range !== undefined || /^(?:\.{1,2}\/|~?\/\w|[a-z]:\/)|\w\/$|\*\*|\.(?:[a-z][\w-]{0,11}|\{.*\}|\*)$/i.test(path)
  );
}

/** One entry of the `files` argument. Models often keep the `@` or the quotes of the prompt. */
function parseFileArgument(argument: string): Reference {
  const given = argument.slice(0, MAX_NAME_LENGTH + 1);
  const bare = given.trim().replace(/^@(?=.)/, "");
  return toReference([given, given.trim(), bare.replace(/^(["'`])(.+)\1/, "$2")], true);
}

function parseMention({ groups, index, input: prompt }: RegExpExecArray): Reference {
  const { quoted, range = "", bare = "" } = groups ?? {};
  if (quoted) return toReference([quoted.slice(1, -1) + range], true);
  const before = prompt.charAt(index - 1);
  const spellings = trimPunctuation(before === "*" ? bare.replace(/\*{1,3}[.,;:!?)]{0,4}$/, "") || bare : bare);
  const token = spellings.at(-1) ?? "";
  const starts = listStarts(token);
  const name =
    starts.findLast((start) => EXTENSION_AT_END.test(start) && token.charCodeAt(start.length) > 127) ?? token;
  const whole = starts.filter((start) => !isGlob(name) || start.length >= name.length);
  return toReference([...spellings, ...whole], looksLikeFile(name) && !SPACED_LETTER.test(before), name);
}

/** Each spelling once, in order. They are parsed on demand, so that those past a limit are only counted. */
export function findReferences(files: readonly string[], prompt: string): (() => Reference)[] {
  const mentions = new Map<string, () => Reference>();
  for (const match of prompt.matchAll(MENTION))
    if (!mentions.has(match[0])) mentions.set(match[0], () => parseMention(match));
  const named = [...new Set(files)].filter((file) => file.trim());
  return [...named.map((file) => () => parseFileArgument(file)), ...mentions.values()];
}
