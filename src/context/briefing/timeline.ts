// Items are chosen in any order, and shown in the order in which they happened.
import { Excerpt } from "../../util/excerpt.ts";
import { escapeTags } from "../../util/tags.ts";
import { byteLength, elide, stripControls } from "../../util/text.ts";
import { redact } from "../redact/index.ts";
import { type ChatItem, LABELS, say } from "./items.ts";

const GAP = say("gap");
/** So that one pasted log cannot crowd out what the user said before it. */
export const USER_CAP = 3000;
const SMALLEST_CUT = 120;
const LONGEST_FACT = 700;
/** The label, the line ends, and the mark of a gap before it. */
const ITEM_OVERHEAD = "[instructions] ".length + byteLength(GAP) + 4;
const LABEL_AT_LINE_START = new RegExp(String.raw`^(?=\[(?:${LABELS.join("|")})\])`, "gim");

/** No text can close our tags, or pose as another speaker. */
export function protect(text: string): string {
  return escapeTags(text).replace(LABEL_AT_LINE_START, "\\");
}

/** Redacted whole, and only once: half a secret no longer looks like one. */
export async function safeText(item: ChatItem): Promise<string> {
  const { text, call, mayQuote } = item;
  if (item.safe === undefined && text && mayQuote?.() === false) item.safe = Promise.resolve(say("withheld"));
  item.safe ??= redact(call ? stripControls(text).trimEnd() : text).then(protect);
  return item.safe;
}

export async function safeFacts({ facts }: ChatItem): Promise<string> {
  return (await Promise.all(facts.map(redact))).map((fact) => elide(protect(fact), LONGEST_FACT)).join("\n");
}

export function estimateBytes({ text, facts }: ChatItem, cap: number): number {
  return Math.min(cap, byteLength(text.slice(0, cap)) + byteLength(facts.join("\n").slice(0, cap)));
}

/** Of a command's output, the part that says what went wrong, and how it ended. */
function cutText({ label }: ChatItem, text: string, limit: number): string {
  if (label !== "shell" || byteLength(text) <= limit) return elide(text, limit);
  const excerpt = new Excerpt();
  for (const line of text.split("\n")) excerpt.add(line);
  return elide(`[…]\n${excerpt.text()}`, limit);
}

/** Some of `items`, which are newest first. `overhead` is what showing one takes besides its own text. */
export class Section {
  private readonly chosen = new Map<ChatItem, { body: string; limit: number }>();

  constructor(
    readonly items: ChatItem[],
    private readonly overhead = ITEM_OVERHEAD,
  ) {}

  has(item: ChatItem): boolean {
    return this.chosen.has(item);
  }

  /** About what an item would take, without the cost of redacting it. */
  estimate(item: ChatItem, cap: number): number {
    return estimateBytes(item, cap) + this.overhead;
  }

  /** Shows `item` in at most `cap` bytes, or more of it than before. Returns the bytes of `room` that this took. */
  async add(item: ChatItem, cap: number, room: number): Promise<number> {
    if (item.isTold) return 0;
    const before = this.chosen.get(item);
    const held = before ? byteLength(before.body) + this.overhead : 0;
    const limit = Math.min(cap, room + held - this.overhead);
    if (limit <= (before?.limit ?? 0) || limit < estimateBytes(item, SMALLEST_CUT)) return 0;
    const [allFacts, allText] = [await safeFacts(item), await safeText(item)];
    const facts = elide(allFacts, limit);
    const text = cutText(item, allText, limit - (facts ? byteLength(facts) + 1 : 0));
    item.isTold = facts === allFacts && text === allText;
    const body = [facts, text].filter(Boolean).join("\n");
    this.chosen.set(item, { body, limit });
    return byteLength(body) + this.overhead - held;
  }

  /** Oldest first. It takes at most what `add` took, and the mark of one more gap. */
  formatTimeline(hasOlder: boolean): string {
    if (this.chosen.size === 0) return "";
    const shown = this.items.map((item) => this.has(item) && `[${item.label}] ${this.chosen.get(item)?.body}`);
    if (hasOlder) shown.push(false);
    const oneForEachGap = shown.filter((block, index) => block || shown[index - 1] !== false);
    const blocks = oneForEachGap.map((block) => block || GAP);
    return blocks.reverse().join("\n\n");
  }

  formatList(heading: string, items = this.items): string {
    const lines = items.flatMap((item) => (this.has(item) ? `- ${this.chosen.get(item)?.body}` : []));
    if (lines.length === 0) return "";
    return [heading, ...lines, ...(lines.length < items.length ? [say("more")] : [])].join("\n");
  }
}
