// After a handoff or a fallback the user is in a new chat. The old one's forks, and their results, follow them.
import type { Host } from "../../host/host.ts";
import type { PendingAsk } from "../../host/types.ts";
import { oneLine } from "../../util/text.ts";
import { readChatNotes, storeChatNotes } from "../store/chat-notes.ts";
import { askerOf, type ForkRecord, readRecord } from "../store/record.ts";

const READING_TIME_MS = 30_000;

export function noteSuccessor(host: Host, sessionID: string, id: string): Promise<void> {
  return storeChatNotes(host, sessionID, { successor: { id, since: Date.now() } });
}

async function hasUserSpoken(host: Host, sessionID: string, since: number): Promise<boolean> {
  const { spokenText } = await import("../../context/render.ts");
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
  host.notify({ title: "A fork is waiting for you", level: "warning", message, durationMs: READING_TIME_MS });
}
