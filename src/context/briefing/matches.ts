// The part of a briefing that depends on the task: the passages that it points to, and the names in those that did not fit.
import contextText from "../../../prompts/context.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { byteLength, oneLine } from "../../util/text.ts";
import { redact } from "../redact/index.ts";
import type { Item } from "./items.ts";
import { listPassages, type Passage, type Query, scorePassages } from "./search.ts";
import { protect, safeFacts } from "./timeline.ts";

const say = loadPhrases(contextText);

/** The marks of a cut on either side of a passage, and the line ends. */
const PASSAGE_OVERHEAD = 32;
const NAMES_SHARE = 0.35;
/** In camelCase or snake_case, so no word of prose. */
const NAME = /\b(?=\w{4,60}\b)[A-Za-z_]\w*?(?:[a-z][A-Z]|[A-Za-z\d]_[A-Za-z])\w*/g;

function formatItem(heading: string, parts: Passage[]): string {
  const texts = parts.map(({ text, at, line }, index) => {
    const follows = at === (parts[index - 1]?.at ?? -1) + 1;
    return follows ? text : `${line ? say("from-line", { line }) : "[…]"}\n${text}`;
  });
  return `${heading}${protect(texts.join(""))}${parts.at(-1)?.isLast ? "" : "[…]"}`;
}

/** The best that fit, oldest first. */
async function formatPassages(passages: Passage[], bytes: number): Promise<string> {
  const headings = new Map<Item, string>();
  const taken = new Map<string, Passage>();
  let room = bytes - byteLength(say("passages"));
  for (const passage of passages.toSorted((a, b) => b.score - a.score)) {
    const { item, text } = passage;
    const size = byteLength(text) + PASSAGE_OVERHEAD;
    if (size > room || taken.has(text)) continue;
    const facts = headings.has(item) ? undefined : await safeFacts(item);
    const heading = facts === undefined ? "" : `[${item.label}] ${facts}${facts && "\n"}`;
    if (size + byteLength(heading) > room) break;
    if (heading) headings.set(item, heading);
    taken.set(text, passage);
    room -= size + byteLength(heading);
  }
  const byItem = Map.groupBy(
    passages.filter((one) => taken.get(one.text) === one),
    ({ item }) => item,
  );
  const blocks = [...byItem].reverse().map(([item, parts]) => formatItem(headings.get(item) ?? "", parts));
  return blocks.length > 0 ? [say("passages"), ...blocks].join("\n\n") : "";
}

/** A name takes a fortieth of the room of a passage, and tells the fork what to search for, and in which file. */
async function formatNames(passages: Passage[], told: string, bytes: number): Promise<string> {
  const known = new Set(told.match(NAME));
  const found = new Map<string, { worth: number; file?: string }>();
  for (const { item, text, score } of passages) {
    for (const name of new Set(text.match(NAME))) {
      const { worth = 0, file = item.file } = found.get(name) ?? {};
      if (!known.has(name)) found.set(name, { worth: worth + score / (name.length + 10), file });
    }
  }
  const lines = new Map<string, string>();
  let room = bytes - byteLength(say("names"));
  for (const [name, { file = say("no-file") }] of [...found].sort(([, a], [, b]) => b.worth - a.worth)) {
    if (room < name.length + (lines.has(file) ? 1 : file.length)) continue;
    const start = lines.has(file) ? "" : `\n- ${oneLine(protect(await redact(file)))}:`;
    const size = byteLength(`${start} ${name}`);
    if (size > room) continue;
    lines.set(file, `${lines.get(file) ?? start} ${name}`);
    room -= size;
  }
  return lines.size > 0 ? say("names") + [...lines.values()].join("") : "";
}

/** At most `bytes` of what `told` does not hold yet. `items` are newest first. */
export async function describeMatches(items: Item[], query: Query, told: string, bytes: number): Promise<string> {
  const passages = (await listPassages(items, query)).filter(({ text }) => !told.includes(text.trim()));
  const size = passages.reduce((sum, { text }) => sum + byteLength(text) + PASSAGE_OVERHEAD, 0);
  const forPassages = Math.floor(bytes * (1 - NAMES_SHARE));
  if (size < forPassages / 2) return formatPassages(passages, bytes);
  await scorePassages(passages, query);
  const best = await formatPassages(passages, forPassages);
  const names = await formatNames(passages, told + best, bytes - byteLength(best) - 2);
  return [best, names].filter(Boolean).join("\n\n");
}
