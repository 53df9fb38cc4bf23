import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

export interface Flag {
  /** Its spellings. */
  names: string[];
  takesValue?: true;
  /** A task may well end in `git commit -m fix`, so at the end a one-letter flag counts only with a value like this. */
  looksLike?: RegExp;
}

export type FlagSpec = Record<string, Flag>;

export interface ParsedCommand {
  flags: Record<string, string | true>;
  /** Everything between the flags, exactly as typed. */
  rest: string;
}

/** Thrown for `--help`. Its message is the usage, which is no error. */
export class UsageRequest extends Error {}

interface FoundFlag {
  name: string;
  key: string;
  value: string | true;
  /** The text without it. */
  rest: string;
}

const HELP: FlagSpec = { help: { names: ["--help", "-h"] } };
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "“": "”", "‘": "’" };
/** Phones and chat programs turn two hyphens into a dash. */
const FLAG = /^((?:--?|[—–])[a-z][a-z-]*)(?:(=)|(?=\s|$|\d+(?:\s|$)))/i;
/** How far from the end of a line a flag is looked for. */
const LONGEST_LAST_FLAG = 1000;

const invalid = (message: string): Refusal => new Refusal(message, "invalid");

/** Reads one value from the start of `text`: a bare word, or anything in quotes. */
function readValue(text: string, flag: string): { value: string; length: number } {
  const closer = CLOSERS[text[0] ?? ""];
  if (!closer) {
    // A list of models may have a space after each comma.
    const value = /^\S*(?:(?<=,) +[\w.-]+\/\S+)*/.exec(text)?.[0] ?? "";
    return { value, length: value.length };
  }
  for (let at = 1; at < text.length; at++) {
    if (closer === '"' && text[at] === "\\") at++;
    else if (text[at] === closer) {
      const inner = text.slice(1, at);
      return { value: closer === '"' ? inner.replaceAll('\\"', '"') : inner, length: at + 1 };
    }
  }
  throw invalid(`The value of ${flag} has no closing quote.`);
}

/** `opencode run` wraps an argument that has spaces in quotes. */
export function unwrapQuotes(text: string): string {
  const inner = text.slice(1, -1);
  const isWrapped =
    text.length > 1 && text[0] === '"' && text.at(-1) === '"' && !inner.replaceAll('\\"', "").includes('"');
  return isWrapped ? inner.replaceAll('\\"', '"').trim() : text;
}

/** Reads one flag from the start of `text`, if one is there. */
function readFlag(text: string, spec: FlagSpec): FoundFlag | undefined {
  const [word, typed = "", equals] = FLAG.exec(text) ?? [];
  if (!word) return undefined;
  const name = typed.replace(/^[—–]/, "--").toLowerCase();
  const [key, flag] = Object.entries(spec).find(([, { names }]) => names.includes(name)) ?? [];
  if (!key || !flag)
    throw invalid(`Unknown flag ${oneLine(typed, 40)}. To start the text with a dash, put -- before it.`);
  if (equals && !flag.takesValue) throw invalid(`${name} takes no value.`);
  const rest = text.slice(word.length).trimStart();
  if (!flag.takesValue) return { name, key, value: true, rest };
  const { value, length } = rest.startsWith("--") ? { value: "", length: 0 } : readValue(rest, name);
  if (!value.trim()) throw invalid(`${name} needs a value.`);
  return { name, key, value, rest: rest.slice(length).trimStart() };
}

/** Reads one known flag from the end of `text`. Whatever else is there is part of the text. */
function readLastFlag(text: string, spec: FlagSpec): FoundFlag | undefined {
  const end = text.slice(-LONGEST_LAST_FLAG);
  if (end.endsWith("`")) return undefined;
  for (const { index } of [...end.matchAll(/(?<=\s)[-—–]/g)].reverse()) {
    try {
      const found = readFlag(end.slice(index), spec);
      // A quote that closes here, and did not open in the value, is around a command in the text.
      if (found?.rest !== "" || (/["'”]$/.test(end) && end.endsWith(String(found.value)))) continue;
      if (found.name.length === 2 && !spec[found.key]?.looksLike?.test(String(found.value))) return undefined;
      return { ...found, rest: text.slice(0, index - end.length).trimEnd() };
    } catch {
      // An unknown or unfinished flag may be inside the quoted value of a known one.
    }
  }
  return undefined;
}

/** Flags come first, or last. After a leading `--`, all is text. */
export function parseCommand(line: string, spec: FlagSpec): ParsedCommand {
  const flags: ParsedCommand["flags"] = {};
  let rest = unwrapQuotes(line.trim());
  for (;;) {
    if (/^--(?:\s|$)/.test(rest)) return { flags, rest: rest.slice(2).trim() };
    const found = readFlag(rest, spec) ?? readLastFlag(rest, spec);
    if (!found) return { flags, rest: unwrapQuotes(rest) };
    if (found.key in flags) throw invalid(`${found.name} is given twice.`);
    flags[found.key] = found.value;
    rest = found.rest;
  }
}

/** Answers `--help`, and adds the usage to any complaint about the flags. */
export function parseOrExplain(usage: string, line: string, spec: FlagSpec): ParsedCommand {
  try {
    const parsed = parseCommand(line, { ...spec, ...HELP });
    if (parsed.flags.help) throw new UsageRequest(`Usage: ${usage}`);
    return parsed;
  } catch (error) {
    throw error instanceof Refusal ? invalid(`${error.message}\nUsage: ${usage}`) : error;
  }
}

/** For a command that has no flags. As with one that has, `--help` counts at the end too. */
export function answerHelp(usage: string, line: string): void {
  if (/(?:(?:^|\s)(?:--|[—–])help|^-h)$/i.test(unwrapQuotes(line.trim()))) throw new UsageRequest(`Usage: ${usage}`);
}

/** Names with spaces go in quotes. */
export function splitWords(text: string): string[] {
  const words: string[] = [];
  for (let rest = text.trim(); rest; ) {
    const { value, length } = readValue(rest, "a name");
    words.push(value);
    rest = rest.slice(length).trimStart();
  }
  return words;
}
