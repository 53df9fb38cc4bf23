// Messages of the plugin's own: results and notes.
import { oneLine } from "../../util/text.ts";
import type { Delivery } from "../host.ts";
import { type Letter, untilFree } from "../mailbox.ts";
import { type Context, ifFound, keyOf, newMessageID, withMark } from "./api.ts";
import { isEditor } from "./clients.ts";
import type { Adapter } from "./state.ts";

/** Stored in place of a message's id, for a note that went inside a message of the user's. */
const CARRIED = "carried";

/** The host takes a message of one id only once, so the id is chosen and stored before it is sent. */
async function post({ session, storage }: Context, sessionID: string, letter: Letter, resume: boolean): Promise<void> {
  const { key, text, line, wake, details } = letter;
  const idKey = keyOf(sessionID, "delivery", key);
  const known = await storage.get(idKey);
  if (known === CARRIED) return;
  const id = typeof known === "string" ? known : newMessageID();
  await storage.set(idKey, id);
  const metadata = withMark({ delivery: key, quiet: !wake, details });
  await session.synthetic({ sessionID, id, text, description: line && oneLine(line), resume, metadata });
}

export function deliverOnce(adapter: Adapter, sessionID: string, delivery: Delivery): Promise<void> {
  const { context, state } = adapter;
  // An editor is shown nothing of a turn that it did not begin, not even its asks.
  const toSend = { ...delivery, wake: delivery.wake && !isEditor() };
  return state.mailbox.send(sessionID, toSend, {
    untilFree: () => untilFree(adapter, sessionID),
    async post(letters, wake) {
      for (const letter of letters) await ifFound(post(context, sessionID, letter, wake && letter === letters.at(-1)));
    },
  });
}

/** Notes that are waiting for the chat to be free go just ahead of the user's message, which would overtake them. */
export async function postNotes({ context, state }: Adapter, sessionID: string): Promise<void> {
  for (const letter of state.mailbox.takeQuiet(sessionID))
    await post(context, sessionID, letter, false).then(letter.stored, letter.failed);
}

/** The same notes as text, for a message that will empty the inbox as it makes an undo final. */
export async function carryNotes({ context: { storage }, state }: Adapter, sessionID: string): Promise<string[]> {
  const letters = state.mailbox.takeQuiet(sessionID);
  for (const { key, stored, failed } of letters)
    await storage.set(keyOf(sessionID, "delivery", key), CARRIED).then(stored, failed);
  return letters.map(({ text }) => text);
}
