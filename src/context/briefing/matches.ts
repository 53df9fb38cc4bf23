// The part of a briefing that depends on the task: the passages that it points to, and the names in those that did not fit.
import { byteLength, oneLine } from "../../util/text.ts";
import { redact } from "../redact/index.ts";
import { type ChatItem, say } from "./items.ts";
import { protect, safeFacts, safeText } from "./timeline.ts";

const TOPIC_CHARACTERS = 3000;
const PASSAGE_CHARACTERS = 400;
/** How much of a chat is redacted and indexed: its newest items, and older ones that have a rare word of the task. */
const RECENT_CHARACTERS = 80_000;
const OLDER_CHARACTERS = 80_000;
/** Redacting an item has a fixed cost, about that of this much text. */
const ITEM_CHARACTERS = 300;
/** A word that is in more of the older items than this points only to the newest. */
const MOST_HITS = 30;
const MOST_WORDS = 60;
/** The newest item scores 1, and one this many places back half as much. The best match with the task adds 2. */
const HALF_AGE = 15;
const TASK_WEIGHT = 2;
const TOPIC_WEIGHT = 0.5;
/** About the score of one rare word. Common words alone must not make a best match. */
const GOOD_MATCH = 8;

/** Ranges, since Unicode properties are several times slower. */
const WORD = /[\w\u00c0-\u0dff\u1e00-\u1fff]{3,}|[\uac00-\ud7af]{2,}/g;
/** Thai, Japanese and Chinese put no spaces between words, and are searched by pairs of characters. */
const PAIR = /[\u0e00-\u0e7f\u3040-\u9fff](?=([\u0e00-\u0e7f\u3040-\u9fff]))/g;
const LINE_NUMBER = /^(\d+): ?/gm;
/** The marks of a cut on either side of a passage, and the line ends. */
const PASSAGE_OVERHEAD = 32;
const NAMES_SHARE = 0.35;
/** In camelCase or snake_case, so no word of prose. */
const NAME = /\b(?=\w{4,60}\b)[A-Za-z_]\w*?(?:[a-z][A-Z]|[A-Za-z\d]_[A-Za-z])\w*/g;

/** The longest words of the task, and of what the chat was last about, which a task such as "fix that" does not say. */
type Query = { task: string[]; topic: string[] };

interface Passage {
  item: ChatItem;
  text: string;
  /** Its place in its item, from 0. */
  at: number;
  isLast: boolean;
  /** In a file that was read, the line that it starts at. */
  line?: string;
  score: number;
}

function listWords(text: string): string[] {
  const pairs = [...text.matchAll(PAIR)].map(([first, second]) => first + second);
  return (text.toLowerCase().match(WORD) ?? ([] as string[])).concat(pairs);
}

/** At line ends where it can, and otherwise between words. */
function split(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const stretch = text.slice(start, start + PASSAGE_CHARACTERS * 1.5);
    const ends = [stretch.indexOf("\n", PASSAGE_CHARACTERS), stretch.lastIndexOf("\n"), stretch.lastIndexOf(" ")];
    const end = start + stretch.length < text.length ? ends.find((at) => at > 0) : undefined;
    pieces.push(end ? stretch.slice(0, end + 1) : stretch.toWellFormed());
    start += end ? end + 1 : stretch.length;
  }
  return pieces;
}

function takeUpTo(items: ChatItem[], characters: number): ChatItem[] {
  const taken: ChatItem[] = [];
  let room = characters;
  for (const item of items) {
    if (room <= 0) break;
    taken.push(item);
    room -= item.text.length + ITEM_CHARACTERS;
  }
  return taken;
}

function chooseItems(items: ChatItem[], words: string[]): Set<ChatItem> {
  const recent = takeUpTo(items, RECENT_CHARACTERS);
  const older = items
    .slice(recent.length)
    .filter(({ isTold }) => !isTold)
    .map((item) => ({ item, text: `${item.facts[0]} ${item.text}`.toLowerCase(), score: 0 }));
  for (const word of words) {
    const hits: typeof older = [];
    const isCommon = older.some((one) => one.text.includes(word) && hits.push(one) > MOST_HITS);
    for (const hit of isCommon ? hits.slice(0, 3) : hits) hit.score += 1 / hits.length;
  }
  const matching = older.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  const bestFirst = matching.map(({ item }) => item);
  return new Set([...recent, ...takeUpTo(bestFirst, OLDER_CHARACTERS)]);
}

/** Long words say most. */
function listLongest(text: string): string[] {
  return [...new Set(listWords(text))].sort((a, b) => b.length - a.length).slice(0, MOST_WORDS);
}

/** The redacted passages of the items worth searching, scored by age alone. Both lists are newest item first. */
async function listPassages(items: ChatItem[], query: Query): Promise<Passage[]> {
  const chosen = chooseItems(items, query.task);
  const passages: Passage[] = [];
  for (const [age, item] of items.entries()) {
    const pieces = chosen.has(item) && !item.isTold ? split(await safeText(item)) : [];
    const [isRead, score] = [item.label === "read", 1 / (1 + age / HALF_AGE)];
    for (const [at, piece] of pieces.entries()) {
      const text = protect(isRead ? piece.replace(LINE_NUMBER, "") : piece);
      const line = isRead ? piece.matchAll(LINE_NUMBER).next().value?.[1] : undefined;
      passages.push({ item, text, line, at, isLast: at === pieces.length - 1, score });
    }
  }
  return passages;
}

/** Adds to each passage's score how well it matches. */
async function scorePassages(passages: Passage[], query: Query): Promise<void> {
  const { default: MiniSearch } = await import("minisearch");
  const wanted = new Set([...query.task, ...query.topic]);
  const index = new MiniSearch({
    fields: ["text"],
    tokenize: (text) => listWords(text).filter((word) => wanted.has(word)),
    // Passages are of about one length, and only the wanted words are counted.
    searchOptions: { bm25: { k: 1.2, b: 0, d: 0.5 } },
  });
  index.addAll(passages.map(({ item, text }, id) => ({ id, text: `${item.facts[0] ?? ""}\n${text}` })));
  const addScores = (words: string[], weight: number): void => {
    // The library multiplies by the number of words that match, which would favour common ones.
    const found = index
      .search(words.join(" "))
      .map((hit) => ({ id: hit.id, score: hit.score / hit.queryTerms.length }));
    const best = Math.max(GOOD_MATCH, ...found.map(({ score }) => score));
    for (const { id, score } of found) (passages[id] as Passage).score += (weight * score) / best;
  };
  addScores(query.task, TASK_WEIGHT);
  addScores(query.topic, TOPIC_WEIGHT);
}

function formatItem(heading: string, parts: Passage[]): string {
  const texts = parts.map(({ text, at, line }, index) => {
    const follows = at === (parts[index - 1]?.at ?? -1) + 1;
    return follows ? text : `${line ? say("from-line", { line }) : "[…]"}\n${text}`;
  });
  return `${heading}${protect(texts.join(""))}${parts.at(-1)?.isLast ? "" : "[…]"}`;
}

/** The best that fit, oldest first. */
async function formatPassages(passages: Passage[], bytes: number): Promise<string> {
  const headings = new Map<ChatItem, string>();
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
  const inOrder = passages.filter((one) => taken.get(one.text) === one);
  const byItem = Map.groupBy(inOrder, ({ item }) => item);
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
export async function describeMatches(items: ChatItem[], task: string, told: string, bytes: number): Promise<string> {
  const latest = items.filter(({ label, call }) => label === "assistant" || call?.exitCode).slice(0, 2);
  const topic = latest.map(({ text }) => text.slice(0, TOPIC_CHARACTERS)).join("\n");
  const query = { task: listLongest(task), topic: listLongest(topic) };
  const passages = (await listPassages(items, query)).filter(({ text }) => !told.includes(text.trim()));
  const size = passages.reduce((sum, { text }) => sum + byteLength(text) + PASSAGE_OVERHEAD, 0);
  const forPassages = Math.floor(bytes * (1 - NAMES_SHARE));
  if (size < forPassages / 2) return formatPassages(passages, bytes);
  await scorePassages(passages, query);
  const best = await formatPassages(passages, forPassages);
  const names = await formatNames(passages, told + best, bytes - byteLength(best) - 2);
  return [best, names].filter(Boolean).join("\n\n");
}
