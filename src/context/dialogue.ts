// A chat as one dialogue within a budget: entries are chosen in any order, and shown in the order they were said.
import contextText from "../../prompts/context.md" with { type: "text" };
import type { Message, Part } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { byteLength, elide, listSome } from "../util/text.ts";
import { findReports } from "./fork-reports.ts";
import { redact } from "./redact/index.ts";
import { spokenText } from "./render.ts";

const say = loadPhrases(contextText);

export interface Entry {
  speaker: "user" | "assistant" | "summary" | "fork";
  /** It may be cut in the middle. */
  text: string;
  /** Lines above the text, which are cut only after it. */
  facts?: string[];
}

/** Nothing further back in a chat is read. */
export const MOST_MESSAGES = 5000;

const GAP = say("gap");
const SMALLEST_CUT = 120;
const LONGEST_FACT = 700;
/** The label, the line ends, and the mark of a gap before it. */
const ENTRY_OVERHEAD = "[assistant] ".length + byteLength(GAP) + 4;
const LABEL_AT_LINE_START = /^(?=\[(?:user|assistant|summary|fork)\])/gim;

/** Redacts before cutting, since half a secret no longer looks like one. No text can pose as another speaker. */
export async function fitText(text: string, limit: number): Promise<string> {
  return elide(escapeTags(await redact(text)).replace(LABEL_AT_LINE_START, "\\"), limit);
}

function readUser(message: Message): Entry[] {
  const text = spokenText(message);
  const names = message.parts.flatMap((part) =>
    part.type === "file" ? [part.filename ? `${part.filename} (${part.mime})` : part.mime] : [],
  );
  const facts = names.length > 0 ? [say("attached", { names: listSome(names, 12) })] : [];
  return text || facts.length > 0 ? [{ speaker: "user", text, facts }] : [];
}

function readForks(part: Part): Entry[] {
  return findReports(part).map(({ facts, summary }) => ({ speaker: "fork", facts, text: summary }));
}

function readAssistant(part: Part): Entry[] {
  if (part.type === "text")
    return part.synthetic || !part.text.trim() ? [] : [{ speaker: "assistant", text: part.text.trim() }];
  // What the user picks in the question tool is a decision of theirs, and its output repeats the question.
  if (part.type === "tool" && part.name === "question" && part.state === "done")
    return [{ speaker: "user", text: part.output }];
  return readForks(part);
}

/** Newest first. */
export function readEntries(message: Message): Entry[] {
  if (message.summary) return spokenText(message) ? [{ speaker: "summary", text: spokenText(message) }] : [];
  if (message.role === "assistant") return message.parts.flatMap(readAssistant).reverse();
  return [...message.parts.flatMap(readForks), ...readUser(message)].reverse();
}

/** About what an entry takes, without the cost of redacting it. */
export function estimateBytes({ text, facts = [] }: Entry, cap: number): number {
  return Math.min(cap, byteLength(text.slice(0, cap)) + byteLength(facts.join("\n").slice(0, cap))) + ENTRY_OVERHEAD;
}

const SHORT_ANSWER = 400;
const OFFERS_CHOICE = /[?？]|\b(?:option|approach|alternative)s?\b/i;
const MAKES_CHOICE = /\b(?:option|go with|go for|first|second|third|latter|former)\b|^(?:yes|no|ok|okay|sure)\b/i;
const NAMES_LETTER = /\b[B-E]\b|\bA\b(?! [a-z])/;

/** Whether the user's words, such as "go with B", seem to mean little without the reply before them. */
export function leansOn(answer: Entry, reply: Entry): boolean {
  const opening = answer.text.slice(0, SHORT_ANSWER);
  if (MAKES_CHOICE.test(opening) || NAMES_LETTER.test(opening)) return true;
  return answer.text.length <= SHORT_ANSWER && OFFERS_CHOICE.test(reply.text);
}

export class Dialogue {
  private readonly chosen = new Map<Entry, string>();

  /** `entries` are newest first. `partial` says that there are older ones. */
  constructor(
    private readonly entries: Entry[],
    private readonly partial: boolean,
  ) {}

  has(entry: Entry): boolean {
    return this.chosen.has(entry);
  }

  /** Each entry of the user's that follows a reply, with that reply. Newest first. */
  listAnswers(): { answer: Entry; reply: Entry }[] {
    const spoken = this.entries.filter(({ speaker }) => speaker === "user" || speaker === "assistant");
    return spoken.flatMap((answer, index) => {
      const reply = spoken[index + 1];
      return answer.speaker === "user" && reply?.speaker === "assistant" ? [{ answer, reply }] : [];
    });
  }

  /** Takes `wanted` in order, each cut to `cap` bytes, until `room` is full. Returns the bytes that it used. */
  async choose(wanted: Entry[], room: number, cap: number): Promise<number> {
    let used = 0;
    for (const entry of wanted) {
      if (this.has(entry)) continue;
      const limit = Math.min(cap, room - used - ENTRY_OVERHEAD);
      if (limit < Math.min(SMALLEST_CUT, estimateBytes(entry, cap) - ENTRY_OVERHEAD)) break;
      const lines: string[] = [];
      for (const fact of entry.facts ?? []) lines.push(await fitText(fact, LONGEST_FACT));
      const facts = elide(lines.join("\n"), limit);
      const text = await fitText(entry.text, limit - (facts ? byteLength(facts) + 1 : 0));
      const body = [facts, text].filter(Boolean).join("\n");
      this.chosen.set(entry, `[${entry.speaker}] ${body}`);
      used += byteLength(body) + ENTRY_OVERHEAD;
    }
    return used;
  }

  /** It takes at most what `choose` used, and the mark of one more gap. */
  render(): string {
    if (this.chosen.size === 0) return "";
    const blocks = this.entries.map((entry) => this.chosen.get(entry) ?? GAP);
    if (this.partial) blocks.push(GAP);
    return blocks
      .filter((block, index) => block !== GAP || blocks[index - 1] !== GAP)
      .reverse()
      .join("\n\n");
  }
}
