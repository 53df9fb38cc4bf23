// Messages of the plugin's own: results, notes and replies.
import type { TextPartInput } from "@opencode-ai/sdk/v2/client";
import { oneLine } from "../../util/text.ts";
import type { Delivery } from "../host.ts";
import { type Letter, untilFree } from "../mailbox.ts";
import { METADATA_KEY } from "../marks.ts";
import { unwrap } from "./api.ts";
import { markOnPart, readRaw } from "./messages.ts";
import type { Adapter, V1State } from "./state.ts";
import { unseen, wasMissed } from "./turns.ts";

/** For the user's eyes only. */
const shown = (text: string): TextPartInput => ({ type: "text", text, ignored: true });

/** Each letter's sender is told as soon as the host has stored its part, which is long before the turn ends. */
export function partsOfLetters(state: V1State, letters: Letter[]): TextPartInput[] {
  return letters.flatMap(({ key, text, line, wake, details, stored }) => {
    state.receipts.set(key, stored);
    const metadata = { [METADATA_KEY]: { delivery: key, quiet: !wake, details } };
    return [{ ...unseen(text), metadata }, ...(line ? [shown(oneLine(line))] : [])];
  });
}

/** Without its agent, model and variant, any post would turn a plan-mode chat into a build one. */
async function postWhenFree(adapter: Adapter, sessionID: string, parts: TextPartInput[], wake: boolean): Promise<void> {
  const { connection, state } = adapter;
  const client = await connection();
  const session = await untilFree(adapter, sessionID);
  if (!session) return;
  const { agent, model: chosen } = session;
  const model = chosen && { providerID: chosen.providerID, modelID: chosen.modelID };
  const current = { sessionID, agent, model, variant: chosen?.variant };
  const before = state.steps.get(sessionID)?.id;
  const reply = await unwrap(client.session.prompt({ ...current, noReply: !wake, parts }));
  // A failing turn says that it is idle a moment before its loop ends.
  if (wake && reply.info.id === before && wasMissed(state, reply))
    await unwrap(client.session.prompt({ ...current, parts: [] }));
}

export async function showInChat(adapter: Adapter, sessionID: string, text: string): Promise<void> {
  const isUndone = (await adapter.host.session(sessionID))?.revertedFrom;
  const posting = postWhenFree(adapter, sessionID, [shown(text)], false);
  // An undo lasts as long as the user likes, and a toast has said it already.
  if (isUndone) posting.catch(() => {});
  else await posting;
}

export async function deliverOnce(adapter: Adapter, sessionID: string, delivery: Delivery): Promise<void> {
  const { connection, state } = adapter;
  if (delivery.repeat) {
    for await (const { parts } of readRaw(connection, sessionID))
      if (parts.some((part) => markOnPart(part).delivery === delivery.key)) return;
  }
  return state.mailbox.send(sessionID, delivery, {
    untilFree: () => untilFree(adapter, sessionID),
    post: (letters, wake) => postWhenFree(adapter, sessionID, partsOfLetters(state, letters), wake),
  });
}
