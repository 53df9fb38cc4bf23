// A plugin sees a session only from its last compaction on. So as each one begins, what it will hide is stored under
// its id, and a transcript follows that chain back.
import { Refusal } from "../../util/errors.ts";
import { markOn } from "../marks.ts";
import { badCursor } from "../refusals.ts";
import type { Message, TurnFlags } from "../types.ts";
import { type Context, ifFound, type RawMessage, toJson } from "./api.ts";
import { toMessages } from "./messages.ts";
import { keyOf } from "./storage.ts";
import { type Stretch, stretchSchema } from "./stored.ts";

export async function readVisible(context: Context, sessionID: string): Promise<RawMessage[]> {
  const messages = await ifFound(context.session.context({ sessionID }));
  if (!messages) throw new Refusal(`Session ${sessionID} no longer exists.`, "not-found");
  return messages;
}

export function compactionOf(visible: RawMessage[]): string | undefined {
  return visible.findLast((message) => message.type === "compaction" && message.status === "completed")?.id;
}

/** One that is damaged counts as missing, and the transcript says that it has a gap. */
async function readStretch(context: Context, sessionID: string, compaction: string): Promise<Stretch | undefined> {
  return stretchSchema.safeParse(await context.storage.get(keyOf(sessionID, "history", compaction))).data;
}

/** Flags ride on the command's own message, and end with the next request or when the session comes to rest. */
export async function readFlags(
  context: Context,
  sessionID: string,
  visible: RawMessage[],
): Promise<TurnFlags | undefined> {
  const start = visible.findLast((one) => {
    const { delivery, quiet } = markOn(one);
    return one.type === "user" || one.type === "idle" || (delivery && !quiet);
  });
  if (start) return markOn(start).flags;
  const compaction = compactionOf(visible);
  return compaction ? (await readStretch(context, sessionID, compaction))?.flags : undefined;
}

export async function keepHistory(context: Context, sessionID: string): Promise<void> {
  const visible = await readVisible(context, sessionID);
  const running = visible.findLast((message) => message.type === "compaction" && message.status === "running");
  if (!running) return;
  const stretch: Stretch = {
    version: 1,
    messages: visible.flatMap(toMessages),
    after: compactionOf(visible),
    flags: await readFlags(context, sessionID, visible),
  };
  await context.storage.set(keyOf(sessionID, "history", running.id), toJson(stretch));
}

/** Newest first, one in memory at a time. The last has an `after` if history is missing. */
async function* readStretches(context: Context, sessionID: string, visible: RawMessage[]): AsyncGenerator<Stretch> {
  for (let after = compactionOf(visible); after; ) {
    const stretch = await readStretch(context, sessionID, after);
    if (!stretch) return;
    yield stretch;
    after = stretch.after;
  }
}

/** Newest first, undone ones included. Most readers stop after a few, so each is converted only when its turn comes. */
async function* readAll(context: Context, sessionID: string, visible: RawMessage[]): AsyncGenerator<Message> {
  for (const message of visible.toReversed()) for (const converted of toMessages(message)) yield converted;
  for await (const { messages } of readStretches(context, sessionID, visible)) yield* messages.toReversed();
}

/** `visible`, from a tool call, saves reading those again: the host has no paging, so that takes as long as the chat is. */
export async function* readTranscript(
  context: Context,
  sessionID: string,
  { position, visible }: { position?: string; visible?: RawMessage[] },
): AsyncGenerator<Message> {
  let undoneFrom = visible ? undefined : (await ifFound(context.session.get({ sessionID })))?.revert?.messageID;
  let skipTo = position;
  for await (const message of readAll(context, sessionID, visible ?? (await readVisible(context, sessionID)))) {
    const isUndone = undoneFrom !== undefined;
    if (message.position === undoneFrom) undoneFrom = undefined;
    if (isUndone || (skipTo && message.position !== skipTo)) continue;
    skipTo = undefined;
    yield message;
  }
  if (skipTo) throw badCursor();
}

export async function findMessageTime(context: Context, sessionID: string, id: string): Promise<number | undefined> {
  for await (const { position, time } of readAll(context, sessionID, await readVisible(context, sessionID)))
    if (position === id) return time;
  return undefined;
}

export async function findGap(context: Context, sessionID: string): Promise<string | undefined> {
  const visible = await readVisible(context, sessionID);
  let missing = compactionOf(visible);
  for await (const { after } of readStretches(context, sessionID, visible)) missing = after;
  return missing && "OpenCode hides what came before a compaction, and the plugin has no copy of it";
}
