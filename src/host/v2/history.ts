// A plugin sees a session only from its last compaction on. So as each one begins, what it will hide is stored under
// its id, and a transcript follows that chain back.
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import { flagsSchema, markOn } from "../marks.ts";
import { badCursor, gone } from "../refusals.ts";
import type { Message, TurnFlags } from "../types.ts";
import { type Context, ifFound, keyOf, type RawMessage, toJson } from "./api.ts";
import { toMessages } from "./messages.ts";
import type { Adapter } from "./state.ts";

// These check the fields that are required, and keep the others as they are.
const partSchema = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("text"), text: z.string(), synthetic: z.boolean() }),
  z.looseObject({
    type: z.literal("tool"),
    name: z.string(),
    input: z.unknown().default(undefined),
    output: z.string(),
    state: z.enum(["running", "done", "failed"]),
    read: z.array(z.string()),
    changed: z.array(z.string()),
  }),
  z.looseObject({ type: z.literal("file"), mime: z.string(), url: z.string() }),
]);

const messageSchema: z.ZodType<Message> = z.looseObject({
  id: z.string(),
  role: z.enum(["user", "assistant"]),
  time: z.number(),
  parts: z.array(partSchema),
  flags: flagsSchema.optional(),
});

/** The messages that one compaction hides. A stored format. */
const stretchSchema = z.object({
  version: z.literal(1),
  /** Oldest first. */
  messages: z.array(messageSchema),
  /** The compaction that it begins with. */
  after: z.string().optional(),
  /** Of the turn that was in progress at its end. */
  flags: flagsSchema.optional(),
});

type Stretch = z.infer<typeof stretchSchema>;

/** All of them, oldest first: the host has no paging, so this takes as long as the chat is. */
export async function readVisible(context: Context, sessionID: string): Promise<RawMessage[]> {
  const messages = await ifFound(context.session.context({ sessionID }));
  if (!messages) throw gone(sessionID);
  return messages;
}

export function compactionOf(visible: RawMessage[]): string | undefined {
  return visible.findLast((message) => message.type === "compaction" && message.status === "completed")?.id;
}

/** Newest first, one in memory at a time. One that is damaged counts as missing, so the last then has an `after`. */
async function* readStretches(context: Context, sessionID: string, visible: RawMessage[]): AsyncGenerator<Stretch> {
  for (let after = compactionOf(visible); after; ) {
    const stretch = stretchSchema.safeParse(await context.storage.get(keyOf(sessionID, "history", after))).data;
    if (!stretch) return;
    yield stretch;
    after = stretch.after;
  }
}

/** Flags ride on the command's own message, and end with the next request or when the session comes to rest. */
export async function readFlags(context: Context, id: string, visible: RawMessage[]): Promise<TurnFlags | undefined> {
  const start = visible.findLast((one) => {
    const { delivery, quiet } = markOn(one);
    return one.type === "user" || one.type === "idle" || (delivery && !quiet);
  });
  if (start) return markOn(start).flags;
  for await (const { flags } of readStretches(context, id, visible)) return flags;
  return undefined;
}

/** A failure here must not stop the user's compaction. The transcript will say what it lacks. */
export async function keepHistory({ context, host }: Adapter, sessionID: string): Promise<void> {
  try {
    const visible = await readVisible(context, sessionID);
    const running = visible.findLast((message) => message.type === "compaction" && message.status === "running");
    if (!running) return;
    const flags = await readFlags(context, sessionID, visible);
    const stretch: Stretch = { version: 1, messages: visible.flatMap(toMessages), after: compactionOf(visible), flags };
    await context.storage.set(keyOf(sessionID, "history", running.id), toJson(stretch));
  } catch (error) {
    host.notify({ level: "warning", message: `History from before this compaction was not kept: ${messageOf(error)}` });
  }
}

/** Returns a reader of the history, newest first, undone messages included. `visible` is converted only once. */
export function historyOf(context: Context, sessionID: string, visible: RawMessage[]): () => AsyncGenerator<Message> {
  const converted: Message[][] = [];
  return async function* () {
    // Most readers stop after a few.
    for (const [at, raw] of visible.toReversed().entries()) {
      converted[at] ??= toMessages(raw);
      for (const message of converted[at]) yield message;
    }
    for await (const { messages } of readStretches(context, sessionID, visible)) yield* messages.toReversed();
  };
}

export async function* readTranscript(context: Context, sessionID: string, skipTo?: string): AsyncGenerator<Message> {
  let undoneFrom = (await ifFound(context.session.get({ sessionID })))?.revert?.messageID;
  for await (const message of historyOf(context, sessionID, await readVisible(context, sessionID))()) {
    const isUndone = undoneFrom !== undefined;
    if (message.position === undoneFrom) undoneFrom = undefined;
    if (isUndone || (skipTo && message.position !== skipTo)) continue;
    skipTo = undefined;
    yield message;
  }
  if (skipTo) throw badCursor();
}

export async function findMessageTime(context: Context, sessionID: string, id: string): Promise<number | undefined> {
  for await (const { position, time } of historyOf(context, sessionID, await readVisible(context, sessionID))())
    if (position === id) return time;
  return undefined;
}

export async function findGap(context: Context, sessionID: string): Promise<string | undefined> {
  const visible = await readVisible(context, sessionID);
  let missing = compactionOf(visible);
  for await (const { after } of readStretches(context, sessionID, visible)) missing = after;
  return missing && "OpenCode hides what came before a compaction, and the plugin has no copy of it";
}

export async function forgetSession({ storage }: Context, sessionID: string): Promise<void> {
  for (;;) {
    // A scan returns the values too, and each may be a whole context.
    const { entries } = await storage.scan({ prefix: `${sessionID}/`, limit: 10 });
    if (entries.length === 0) return;
    for (const { key } of entries) await storage.remove(key);
  }
}
