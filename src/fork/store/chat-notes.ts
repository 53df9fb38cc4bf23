// What is remembered about a main chat, in its metadata: which of its turns are undone, and which chat took over from it
// in a handoff or fallback. Its forks, and their results, follow the user there. A stored format: see docs/architecture.md.
import { z } from "zod";
import { spokenText } from "../../context/render.ts";
import type { Host } from "../../host/host.ts";
import type { PendingAsk } from "../../host/types.ts";
import { oneLine } from "../../util/text.ts";
import { askerOf, type ForkRecord, readRecord } from "./record.ts";

const spanSchema = z.object({ from: z.number(), to: z.number() });
export type Span = z.infer<typeof spanSchema>;

const notesSchema = z.object({
  /** Hosts copy metadata to clones and children, of which none of this is true. */
  chat: z.string(),
  /** The chat that took over in a handoff or fallback. */
  successor: z.object({ id: z.string(), since: z.number() }).nullish(),
  /** The stretches of time whose turns the user has undone, oldest undo first. */
  undone: z.array(spanSchema).nullish(),
});

type ChatNotes = Omit<z.infer<typeof notesSchema>, "chat">;

export async function readChatNotes(host: Host, sessionID: string): Promise<ChatNotes> {
  const notes = notesSchema.safeParse((await host.session(sessionID))?.stored).data;
  return notes?.chat === sessionID ? notes : {};
}

/** The first write clears what the session may have been given of another's notes. */
export async function storeChatNotes(host: Host, sessionID: string, fields: ChatNotes): Promise<void> {
  const owner = notesSchema.safeParse(await host.stored(sessionID)).data?.chat ?? sessionID;
  const cleared = owner !== sessionID && { successor: null, undone: null };
  await host.store(sessionID, { ...cleared, ...fields, chat: sessionID });
}

export function noteSuccessor(host: Host, sessionID: string, id: string): Promise<void> {
  return storeChatNotes(host, sessionID, { successor: { id, since: Date.now() } });
}

async function hasUserSpoken(host: Host, sessionID: string, since: number): Promise<boolean> {
  for await (const message of host.transcript(sessionID)) {
    if (message.time <= since) break;
    if (message.role === "user" && !message.resumesTurn && spokenText(message)) return true;
  }
  return false;
}

/** The chat that carries this one on now: itself, unless it was handed off and the user has not taken it up again. */
export async function findCurrentChat(host: Host, sessionID: string): Promise<string> {
  const next = (await readChatNotes(host, sessionID)).successor;
  if (!next || (await hasUserSpoken(host, sessionID, next.since)) || !(await host.session(next.id))) return sessionID;
  return findCurrentChat(host, next.id);
}

/** This chat, then those that it carries on from by handoff or fallback. */
export async function chatsBehind(host: Host, sessionID: string): Promise<string[]> {
  const session = await host.session(sessionID);
  const record = session && readRecord(session);
  return record?.kind === "handoff" ? [sessionID, ...(await chatsBehind(host, record.source))] : [sessionID];
}

/** The host shows a fork's asks in its parent, which the user may have left for a new chat or a clone. */
export async function pointToAsk(host: Host, record: ForkRecord, { description }: PendingAsk): Promise<void> {
  const { source, task } = record;
  if ((await findCurrentChat(host, askerOf(record)).catch(() => source)) === source) return;
  const message = `${oneLine(task, 80)}\n${oneLine(description)}\nOpen it from /forks.`;
  host.notify({ title: "A fork is waiting for you", level: "warning", message, durationMs: 30_000 });
}
