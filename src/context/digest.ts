import path from "node:path";
import contextText from "../../prompts/context.md" with { type: "text" };
import type { Message } from "../host/types.ts";
import { isInside, toPosix } from "../util/paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { byteLength, oneLine } from "../util/text.ts";
import { Dialogue, type Entry, estimateBytes, fitText, leansOn, MOST_MESSAGES, readEntries } from "./dialogue.ts";

const say = loadPhrases(contextText);

export const DIGEST_BYTES = 24_000;
const HEADINGS_BYTES = 500;
const MOST_FILES = 200;

/** `share` is what each is sure of, and `cap` cuts any one item. The user's words get the rest: 11,000 or more. */
const USER_CAP = 3000;
const SUMMARY = { share: 4000, cap: 6000 };
const FORKS = { share: 2500, cap: 1500 };
const REPLIES = { share: 3500, cap: 1500 };
const TODOS = { share: 1000, cap: 300 };
const FILES = { share: 1500, cap: 250 };
/** A reply that the user chose from is of little use with its middle gone. */
const CHOICE_CAP = 3000;

export interface DigestSource {
  /** Newest first. */
  history: AsyncIterable<Message>;
  todos: Promise<string[]>;
  root: string;
}

/** Reads no further back than the budget could reach. */
async function gather({ history, root }: DigestSource): Promise<{ entries: Entry[]; files: string[]; cut: boolean }> {
  const entries: Entry[] = [];
  const files = new Map<string, "changed" | "read">();
  const nameOf = (file: string): string =>
    oneLine(path.isAbsolute(file) && isInside(root, file) ? toPosix(path.relative(root, file)) || "." : file);
  let userBytes = 0;
  let seen = 0;
  let summarised = false;
  let cut = false;
  for await (const message of history) {
    cut = seen++ === MOST_MESSAGES || (userBytes >= DIGEST_BYTES && summarised);
    if (cut) break;
    for (const entry of readEntries(message)) {
      entries.push(entry);
      if (entry.speaker === "user") userBytes += estimateBytes(entry, USER_CAP);
      summarised ||= entry.speaker === "summary";
    }
    for (const part of message.parts.toReversed()) {
      if (part.type !== "tool" || files.size >= MOST_FILES) continue;
      for (const file of part.changed) files.set(nameOf(file), "changed");
      for (const file of part.read) if (!files.has(nameOf(file))) files.set(nameOf(file), "read");
    }
  }
  return { entries, files: [...files].map(([file, verb]) => `${verb} ${file}`), cut };
}

async function formatList(heading: string, items: string[], room: number, cap: number): Promise<string> {
  if (items.length === 0) return "";
  const lines = [say(heading)];
  let used = 0;
  for (const item of items) {
    const line = `- ${await fitText(item, cap)}`;
    used += byteLength(line) + 1;
    if (used > room) return [...lines, say("more")].join("\n");
    lines.push(line);
  }
  return lines.join("\n");
}

function reserve(entries: Entry[], { share, cap }: { share: number; cap: number }): number {
  let needed = 0;
  for (const entry of entries) {
    needed += estimateBytes(entry, cap);
    if (needed >= share) return share;
  }
  return needed;
}

/** What a chat holds that a fork is likely to need, within a fixed budget and with no model call. */
export async function buildDigest(source: DigestSource): Promise<string> {
  const [todos, { entries, files, cut }] = await Promise.all([source.todos.catch(() => []), gather(source)]);
  const saidBy = (speaker: Entry["speaker"]): Entry[] => entries.filter((entry) => entry.speaker === speaker);
  const [summary, forks, replies] = [saidBy("summary").slice(0, 1), saidBy("fork"), saidBy("assistant")];
  const formatLists = async (spare: number): Promise<string[]> => {
    const todoList = await formatList("todos", todos, TODOS.share + spare, TODOS.cap);
    const left = spare - Math.max(0, byteLength(todoList) - TODOS.share);
    return [todoList, await formatList("files", files, FILES.share + Math.max(0, left), FILES.cap)];
  };

  const dialogue = new Dialogue(entries, cut);
  const [forSummary, forForks] = [reserve(summary, SUMMARY), reserve(forks, FORKS)];
  const forReplies = reserve(replies, { ...REPLIES, cap: CHOICE_CAP });
  const forLists = Math.min(TODOS.share + FILES.share, byteLength((await formatLists(0)).join("")));
  let room = DIGEST_BYTES - HEADINGS_BYTES - forLists;
  room -= await dialogue.choose(saidBy("user"), room - forSummary - forForks - forReplies, USER_CAP);
  room -= await dialogue.choose(summary, room - forForks - forReplies, SUMMARY.cap);
  // Many forks must not take the room that makes the user's words clear, so they get at most half of what is spare.
  room -= await dialogue.choose(forks, Math.max(forForks, (room - forReplies) >> 1), FORKS.cap);

  const answers = dialogue.listAnswers().filter(({ answer }) => dialogue.has(answer));
  const choices = answers.filter(({ answer, reply }) => leansOn(answer, reply)).map(({ reply }) => reply);
  const latest = replies.slice(0, 1);
  room -= await dialogue.choose(latest, room, latest[0] === choices[0] ? CHOICE_CAP : REPLIES.cap);
  room -= await dialogue.choose(choices.slice(0, 3), room, CHOICE_CAP);
  // The reply that ends a turn says what came of it. Those before it mostly say what is about to be tried.
  room -= await dialogue.choose([...choices, ...answers.map(({ reply }) => reply)], room, REPLIES.cap);
  room -= await dialogue.choose(forks, room, FORKS.cap);
  const lists = await formatLists(Math.max(0, room));
  room -= Math.max(0, byteLength(lists.join("")) - forLists);
  await dialogue.choose(replies.slice(0, 12), room, REPLIES.cap);

  const spoken = dialogue.render();
  return [spoken && `${say("dialogue")}\n\n${spoken}`, ...lists].filter(Boolean).join("\n\n");
}
