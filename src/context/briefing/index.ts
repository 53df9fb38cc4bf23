// What a fork or a handoff is told of a chat, within a fixed budget and with no model call.
import type { Message } from "../../host/types.ts";
import { byteLength } from "../../util/text.ts";
import { type Access, makeCallFilter } from "./access.ts";
import { describeChat } from "./common.ts";
import { type ChatItem, MOST_MESSAGES, readItems } from "./items.ts";
import { describeMatches } from "./matches.ts";
import { estimateBytes, USER_CAP } from "./timeline.ts";

export const BRIEFING_BYTES = 24_000;
/** Tool output further back than this is let go, and only its calls are kept. */
const MOST_HELD_CHARACTERS = 16 * 2 ** 20;

interface ChatSource {
  /** Newest first. */
  history: AsyncIterable<Message> | Iterable<Message>;
  root: string;
  todos?: Promise<string[]>;
  /** The rules of the session that will read the briefing. */
  access?: Pick<Access, "rules" | "permissionPath"> & { directory?: string };
  bytes?: number;
}

export interface Chat {
  /** Newest first. */
  items: ChatItem[];
  /** There are older ones. */
  isPartial: boolean;
  /** Of all its items' text. */
  characters: number;
  todos: string[];
  /** The budget of its briefing. */
  bytes: number;
  /** Written once, for all the forks that start from this copy of the chat. */
  common?: Promise<string>;
}

/** Both are redacted, and safe inside our tags. */
interface Briefing {
  /** The same for any task, so that forks that start together can share a cached prefix. */
  common: string;
  /** What this task points to. */
  matched: string;
}

/** Reads no further back than the budget could reach. */
export async function readChat({ history, root, todos, access, bytes = BRIEFING_BYTES }: ChatSource): Promise<Chat> {
  const todoList = todos?.catch(() => []);
  const scope = { root, filter: access && (await makeCallFilter({ root, directory: root, ...access })) };
  const chat: Chat = { items: [], isPartial: false, characters: 0, todos: [], bytes };
  let [seen, userBytes, isSummarised] = [0, 0, false];
  for await (const message of history) {
    chat.isPartial = seen++ === MOST_MESSAGES || (userBytes >= bytes && isSummarised);
    if (chat.isPartial) break;
    for (const item of readItems(message, scope)) {
      const isLetGo = item.call && chat.characters > MOST_HELD_CHARACTERS;
      chat.items.push(isLetGo ? { label: item.label, facts: item.facts, file: item.file, text: "[…]" } : item);
      chat.characters += item.text.length;
      if (item.label === "user") userBytes += estimateBytes(item, USER_CAP);
      isSummarised ||= item.label === "summary";
    }
  }
  return { ...chat, todos: (await todoList) ?? [] };
}

/** `preloaded` are the files that come with the briefing as they are now, named as `ChatItem.file` is. */
export async function writeBriefing(chat: Chat, task: string, preloaded: string[] = []): Promise<Briefing> {
  chat.common ??= describeChat(chat);
  const common = await chat.common;
  const items = chat.items.filter(({ label, file = "" }) => label !== "read" || !preloaded.includes(file));
  const room = chat.bytes - byteLength(common) - 2;
  return { common, matched: await describeMatches(items, [task, ...preloaded].join("\n"), common, room) };
}

export async function buildBriefing(source: ChatSource & { task: string }): Promise<Briefing> {
  return writeBriefing(await readChat(source), source.task);
}
