// Everything that is posted to a parent between its turns: results, and notes of what the user did.
import { randomUUID } from "node:crypto";
import forkText from "../../../prompts/fork.md" with { type: "text" };
import { redactValue } from "../../context/redact/index.ts";
import type { Delivery, Host } from "../../host/host.ts";
import { messageOf } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { escapeTags } from "../../util/tags.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { findCurrentChat } from "../store/chat-notes.ts";
import { clearMarker, type Marked, writeMarker } from "../store/markers.ts";
import { type Fork, type Origin, type Posting, readRecord } from "../store/record.ts";

const say = loadPhrases(forkText);

/** To a chat that took over from the one that it was meant for, and may be on another provider. */
export async function deliverOnward(host: Host, chatID: string, delivery: Delivery): Promise<void> {
  const { text, line, details } = delivery;
  const safe = await redactValue({ text, line, details });
  const note = say("delivery-onward");
  if (!safe.text.endsWith(note)) safe.text += `\n\n${note}`;
  await host.deliver(chatID, { ...delivery, ...safe });
}

/** False if it failed, which the user is told. The caller keeps the result for the next start. */
async function deliverTo({ host, registry }: App, source: string, result: Delivery, origin?: Origin): Promise<boolean> {
  try {
    const asker = origin?.chat ?? source;
    const [current, undone] = await Promise.all([findCurrentChat(host, asker), registry.undone.load(host, asker)]);
    const isWanted = (): boolean => !origin || !undone.has(origin.time);
    const delivery = { ...result, isWanted };
    // The chat whose turn is undone holds the result back, until a redo or the next message decides.
    const chatID = isWanted() ? current : asker;
    await (chatID === source ? host.deliver(chatID, delivery) : deliverOnward(host, chatID, delivery));
    return true;
  } catch (error) {
    const what = oneLine(result.line ?? result.text, 100);
    const message = `${what}\nThe result is saved, and will be delivered at the next start: ${messageOf(error)}`;
    host.notify({ level: "error", message });
    return false;
  }
}

/** Hands a stored result to the parent. It stays stored until the parent has it, so a failure only delays it. */
export async function deliverResult(app: App, { session, record }: Fork, repeat = false): Promise<boolean> {
  const { host } = app;
  const { undelivered: result, source, origins } = record;
  if (!result) return true;
  if (!(await deliverTo(app, source, { ...result, repeat }, origins?.at(-1)))) return false;
  try {
    // A follow-up may have begun, or even ended, while this waited for the parent to rest.
    const now = await host.session(session.id);
    const latest = now && readRecord(now);
    if (latest?.undelivered && latest.undelivered.key !== result.key) return true;
    if (latest) await host.store(session.id, { undelivered: null, deliveredAt: Date.now() });
    if (!app.registry.runs.has(session.id)) clearMarker({ sessionID: session.id });
  } catch {
    // The next start finds its key in the chat, and does not deliver it again.
  }
  return true;
}

/** Only a later undo reads this, so a failure costs no more than a warning then. */
async function amendOrigin({ host }: App, { session, record }: Fork, fields: Partial<Origin>): Promise<void> {
  const origin = record.origins?.at(-1);
  if (!origin) return;
  Object.assign(origin, fields);
  await host.store(session.id, { origins: record.origins }).catch(() => {});
}

/** Who a race's result is owed to. */
export interface Recipient {
  source: string;
  /** The turn that started the race. If that is undone, the result is not wanted. */
  request?: { time: number };
  /** One of its attempts, which knows that turn too. */
  fork?: Fork;
  /** The user's files that it applied a change to by itself. Needs `fork`. */
  changed?: string[];
}

/** Unless `deliverLater` follows with the same key, the next start delivers this. */
export function owe({ host }: App, { source, request, fork }: Recipient, result: Posting): Marked {
  const origin = request ? { chat: source, time: request.time } : fork?.record.origins?.at(-1);
  const marked = { sessionID: source, owed: { result, origin } };
  try {
    writeMarker(marked, host.directory);
  } catch (error) {
    host.notify({ level: "warning", message: `A race's result would not outlast a crash: ${messageOf(error)}` });
  }
  return marked;
}

export async function deliverOwed(app: App, { sessionID, owed }: Marked, repeat = false): Promise<void> {
  const isDelivered = owed && (await deliverTo(app, sessionID, { ...owed.result, repeat }, owed.origin));
  if (isDelivered) clearMarker({ sessionID, owed });
}

/** Stores a race's whole result, and delivers it once, after a crash if need be. */
export function deliverLater(app: App, to: Recipient, result: Posting): void {
  const { fork, changed } = to;
  if (fork && changed) void amendOrigin(app, fork, { changed });
  void deliverOwed(app, owe(app, to, result));
}

/**
 * The parent's model reads what the user did by hand with its next turn. No turn is started.
 * If they `started` a fork, the note stands for its turn: undoing the note undoes the fork.
 */
export function tellParent(app: App, sessionID: string, text: string, started: Fork[] = []): void {
  const { host } = app;
  const reports = started.map(({ session: { id }, record: { task } }) => ({ id, task, facts: ["status: running"] }));
  const tell = async (): Promise<void> => {
    const chatID = await findCurrentChat(host, sessionID);
    const note = { actions: text, details: started.length > 0 ? { reports } : undefined };
    const { actions, details } = chatID === sessionID ? note : await redactValue(note);
    const message = say("user-actions", { actions: escapeTags(actions) });
    await host.deliver(chatID, { key: randomUUID(), text: message, details, wake: false });
    await Promise.all(started.map((fork) => amendOrigin(app, fork, { chat: chatID, time: Date.now() })));
  };
  tell().catch((error: unknown) =>
    host.notify({ level: "warning", message: `The chat's model was not told what you did: ${messageOf(error)}` }),
  );
}
