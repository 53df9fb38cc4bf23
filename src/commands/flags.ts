import { messageOf, Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

/** Each flag's spellings, and whether it takes a value. */
export type FlagSpec = Record<string, { names: string[]; takesValue?: true }>;

export interface ParsedCommand {
  flags: Record<string, string | true>;
  /** Everything after the flags, exactly as typed. */
  rest: string;
}

const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "“": "”", "‘": "’" };

/** Reads one value from the start of `text`: a bare word, or anything in quotes. */
function readValue(text: string, flag: string): { value: string; length: number } {
  const closer = CLOSERS[text[0] ?? ""];
  if (!closer) {
    const value = /^\S*/.exec(text)?.[0] ?? "";
    return { value, length: value.length };
  }
  for (let at = 1; at < text.length; at++) {
    if (closer === '"' && text[at] === "\\") at++;
    else if (text[at] === closer) {
      const inner = text.slice(1, at);
      return { value: closer === '"' ? inner.replaceAll('\\"', '"') : inner, length: at + 1 };
    }
  }
  throw new Refusal(`The value of ${flag} has no closing quote.`);
}

/** `opencode run` wraps an argument that has spaces in quotes. */
export function unwrapQuotes(text: string): string {
  const inner = text.slice(1, -1);
  const isWrapped =
    text.length > 1 && text[0] === '"' && text.at(-1) === '"' && !inner.replaceAll('\\"', "").includes('"');
  return isWrapped ? inner.replaceAll('\\"', '"').trim() : text;
}

/** Flags come first. The first other word, or `--`, starts the text, in which dashes mean nothing. */
export function parseCommand(line: string, spec: FlagSpec): ParsedCommand {
  const flags: ParsedCommand["flags"] = {};
  let rest = unwrapQuotes(line.trim());
  for (;;) {
    if (/^--(?:\s|$)/.test(rest)) return { flags, rest: rest.slice(2).trim() };
    // Phones and chat programs turn two hyphens into a dash.
    const [word, typed = "", equals] = /^((?:--?|[—–])[a-z][a-z-]*)(?:(=)|(?=\s|$|\d+(?:\s|$)))/i.exec(rest) ?? [];
    if (!word) return { flags, rest: unwrapQuotes(rest) };
    const name = typed.replace(/^[—–]/, "--").toLowerCase();
    const [key, flag] = Object.entries(spec).find(([, { names }]) => names.includes(name)) ?? [];
    if (!key || !flag)
      throw new Refusal(`Unknown flag ${oneLine(typed, 40)}. To start the text with a dash, put -- before it.`);
    if (key in flags) throw new Refusal(`${name} is given twice.`);
    if (equals && !flag.takesValue) throw new Refusal(`${name} takes no value.`);
    rest = rest.slice(word.length).trimStart();
    flags[key] = true;
    if (!flag.takesValue) continue;
    const { value, length } = rest.startsWith("--") ? { value: "", length: 0 } : readValue(rest, name);
    if (!value.trim()) throw new Refusal(`${name} needs a value.`);
    flags[key] = value;
    rest = rest.slice(length).trimStart();
  }
}

/** Adds the usage to any complaint about the flags. */
export function parseOrExplain(usage: string, line: string, spec: FlagSpec): ParsedCommand {
  try {
    return parseCommand(line, spec);
  } catch (error) {
    throw new Refusal(`${messageOf(error)}\nUsage: ${usage}`);
  }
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
