// Messages of the plugin's own: results, notes and replies.
import type { TextPartInput } from "@opencode-ai/sdk/v2/client";
import { oneLine } from "../../util/text.ts";
import type { Delivery } from "../host.ts";
import { type Letter, untilFree } from "../mailbox.ts";
import { METADATA_KEY } from "../marks.ts";
import type { SessionInfo } from "../types.ts";
import { type Connection, unwrap } from "./api.ts";
import { markOnPart, readRaw } from "./messages.ts";
import type { Adapter, V1State } from "./state.ts";
import { wasMissed } from "./turns.ts";

/** For the user's eyes only. */
export const shown = (text: string): TextPartInput => ({ type: "text", text, ignored: true });

export function partsOfLetter({ key, text, line, wake, details }: Letter): TextPartInput[] {
  const metadata = { [METADATA_KEY]: { delivery: key, quiet: !wake, details } };
  return [{ type: "text", text, synthetic: true, metadata }, ...(line ? [shown(oneLine(line))] : [])];
}

function whenFree({ host, state }: Adapter, sessionID: string): Promise<SessionInfo | undefined> {
  // An undo from before a restart has had no event.
  return untilFree(
    host,
    state,
    sessionID,
    (from) => state.reverts.has(sessionID) || state.reverts.set(sessionID, from),
  );
}

/** Without its agent, model and variant, any post would turn a plan-mode chat into a build one. */
export async function postWhenFree(
  adapter: Adapter,
  sessionID: string,
  parts: TextPartInput[],
  wake = false,
): Promise<void> {
  const { connection, state } = adapter;
  const client = await connection();
  const session = await whenFree(adapter, sessionID);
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

async function isDelivered(connection: Connection, sessionID: string, key: string): Promise<boolean> {
  for await (const { parts } of readRaw(connection, sessionID)) {
    if (parts.some((part) => markOnPart(part).delivery === key)) return true;
  }
  return false;
}

/** Tells each letter's sender as soon as the host has stored it, which is long before the turn ends. */
export function confirmWhenStored(state: V1State, letters: Letter[]): void {
  for (const { key, stored } of letters) state.receipts.set(key, stored);
}

export async function deliverOnce(adapter: Adapter, sessionID: string, delivery: Delivery): Promise<void> {
  const { connection, state } = adapter;
  if (delivery.repeat && (await isDelivered(connection, sessionID, delivery.key))) return;
  return state.mailbox.send(sessionID, delivery, {
    untilFree: () => whenFree(adapter, sessionID),
    async post(letters) {
      const wake = letters.some((letter) => letter.wake);
      confirmWhenStored(state, letters);
      await postWhenFree(adapter, sessionID, letters.flatMap(partsOfLetter), wake);
    },
  });
}
