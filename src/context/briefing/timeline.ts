// Items are chosen in any order, and shown in the order in which they happened.
import contextText from "../../../prompts/context.md" with { type: "text" };
import { Excerpt } from "../../util/excerpt.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { byteLength, elide, stripControls } from "../../util/text.ts";
import { redact } from "../redact/index.ts";
import { type Item, LABELS } from "./items.ts";

const say = loadPhrases(contextText);

const GAP = say("gap");
/** So that one pasted log cannot crowd out what the user said before it. */
export const USER_CAP = 3000;
const SMALLEST_CUT = 120;
const LONGEST_FACT = 700;
/** The label, the line ends, and the mark of a gap before it. */
const ITEM_OVERHEAD = "[instructions] ".length + byteLength(GAP) + 4;
const LABEL_AT_LINE_START = new RegExp(String.raw`^(?=\[(?:${LABELS.join("|")})\])`, "gim");

/** Call it before cutting, since half a secret no longer looks like one. No text can pose as another speaker. */
export async function makeSafe(text: string): Promise<string> {
  return escapeTags(await redact(text)).replace(LABEL_AT_LINE_START, "\\");
}

/** Each item's text, made safe at most once. */
export class SafeTexts {
  private readonly known = new Map<Item, string>();

  async of(item: Item): Promise<string> {
    const text = this.known.get(item) ?? (await this.make(item));
    this.known.set(item, text);
    return text;
  }

  private make({ text, call, mayQuote }: Item): Promise<string> | string {
    if (text && mayQuote?.() === false) return say("withheld");
    return makeSafe(call ? stripControls(text).trimEnd() : text);
  }
}

/** About what an item takes, without the cost of redacting it. */
export function estimateBytes({ text, facts }: Item, cap: number): number {
  return Math.min(cap, byteLength(text.slice(0, cap)) + byteLength(facts.join("\n").slice(0, cap))) + ITEM_OVERHEAD;
}

/** Of a command's output, the part that says what went wrong, and how it ended. */
function cutText({ label }: Item, text: string, limit: number): string {
  if (label !== "shell" || byteLength(text) <= limit) return elide(text, limit);
  const excerpt = new Excerpt();
  for (const line of text.split("\n")) excerpt.add(line);
  return elide(`[…]\n${excerpt.text()}`, limit);
}

export async function formatFacts({ facts }: Item): Promise<string> {
  const lines: string[] = [];
  for (const fact of facts) lines.push(elide(await makeSafe(fact), LONGEST_FACT));
  return lines.join("\n");
}

export class Timeline {
  private readonly chosen = new Map<Item, string>();
  private readonly limits = new Map<Item, number>();

  /** `items` are newest first. `isPartial` says that there are older ones. */
  constructor(
    private readonly items: Item[],
    private readonly isPartial: boolean,
    private readonly texts = new SafeTexts(),
  ) {}

  has(item: Item): boolean {
    return this.chosen.has(item);
  }

  /** Shows `item` in at most `cap` bytes, or more of it than before. Returns the bytes of `room` that this took. */
  async add(item: Item, cap: number, room: number): Promise<number> {
    const before = this.chosen.get(item);
    const held = before === undefined ? 0 : byteLength(before) + ITEM_OVERHEAD;
    const limit = Math.min(cap, room + held - ITEM_OVERHEAD);
    if (
      limit <= (this.limits.get(item) ?? 0) ||
      limit < Math.min(SMALLEST_CUT, estimateBytes(item, cap) - ITEM_OVERHEAD)
    )
      return 0;
    const facts = elide(await formatFacts(item), limit);
    const text = cutText(item, await this.texts.of(item), limit - (facts ? byteLength(facts) + 1 : 0));
    const body = [facts, text].filter(Boolean).join("\n");
    this.chosen.set(item, body);
    this.limits.set(item, limit);
    return byteLength(body) + ITEM_OVERHEAD - held;
  }

  /** It takes at most what `add` took, and the mark of one more gap. */
  render(): string {
    if (this.chosen.size === 0) return "";
    const blocks = this.items.map((item) => (this.has(item) ? `[${item.label}] ${this.chosen.get(item)}` : GAP));
    if (this.isPartial) blocks.push(GAP);
    return blocks
      .filter((block, index) => block !== GAP || blocks[index - 1] !== GAP)
      .reverse()
      .join("\n\n");
  }
}
