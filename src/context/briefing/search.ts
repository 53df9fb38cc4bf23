// Ranks the passages of a chat by how well they fit a task.
import type { Item } from "./items.ts";
import { protect, safeText } from "./timeline.ts";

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

export interface Query {
  task: string;
  /** What the chat was last about, which a task such as "fix that" does not say. */
  topic: string;
}

export interface Passage {
  item: Item;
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

function takeUpTo(items: Item[], characters: number): Item[] {
  let room = characters;
  const end = items.findIndex(({ text }) => {
    const isFull = room <= 0;
    room -= text.length + ITEM_CHARACTERS;
    return isFull;
  });
  return end < 0 ? items : items.slice(0, end);
}

function chooseItems(items: Item[], words: string[]): Set<Item> {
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
  return new Set([
    ...recent,
    ...takeUpTo(
      matching.map(({ item }) => item),
      OLDER_CHARACTERS,
    ),
  ]);
}

/** Long words say most. */
function listLongest(text: string): string[] {
  return [...new Set(listWords(text))].sort((a, b) => b.length - a.length).slice(0, MOST_WORDS);
}

/** The redacted passages of the items worth searching, scored by age alone. Both lists are newest item first. */
export async function listPassages(items: Item[], query: Query): Promise<Passage[]> {
  const chosen = chooseItems(items, listLongest(query.task));
  const passages: Passage[] = [];
  for (const [age, item] of items.entries()) {
    const pieces = chosen.has(item) && !item.isTold ? split(await safeText(item)) : [];
    for (const [at, piece] of pieces.entries()) {
      const isRead = item.label === "read";
      const [text, line] = isRead
        ? [piece.replace(LINE_NUMBER, ""), piece.matchAll(LINE_NUMBER).next().value?.[1]]
        : [piece];
      passages.push({
        item,
        text: protect(text),
        line,
        at,
        isLast: at === pieces.length - 1,
        score: 1 / (1 + age / HALF_AGE),
      });
    }
  }
  return passages;
}

/** Adds to each passage's score how well it matches. */
export async function scorePassages(passages: Passage[], query: Query): Promise<void> {
  const { default: MiniSearch } = await import("minisearch");
  const [taskWords, topicWords] = [listLongest(query.task), listLongest(query.topic)];
  const wanted = new Set([...taskWords, ...topicWords]);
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
      .map(({ id, score, queryTerms }) => ({ id, score: score / queryTerms.length }));
    const best = Math.max(GOOD_MATCH, ...found.map(({ score }) => score));
    for (const { id, score } of found) (passages[id] as Passage).score += (weight * score) / best;
  };
  addScores(taskWords, TASK_WEIGHT);
  addScores(topicWords, TOPIC_WEIGHT);
}
