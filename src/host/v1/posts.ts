// Messages of the plugin's own: results, notes and replies.
import { setTimeout as delay } from "node:timers/promises";
import type { TextPartInput } from "@opencode-ai/sdk/v2/client";
import { oneLine } from "../../util/text.ts";
import type { Delivery, Host } from "../host.ts";
import { type Letter, send } from "../mailbox.ts";
import { METADATA_KEY } from "../marks.ts";
import type { SessionInfo } from "../types.ts";
import { type Connection, unwrap } from "./api.ts";
import { markOnPart, readRaw } from "./messages.ts";
import { nextSignal, state, untilIdle } from "./state.ts";
import { wasMissed } from "./turns.ts";

/** Another process may have ended the undo, and its events do not come here. */
const RECHECK_MS = 10_000;

/** For the user's eyes only. */
export const shown = (text: string): TextPartInput => ({ type: "text", text, ignored: true });

export function partsOfLetter({ key, text, line, wake, details }: Letter): TextPartInput[] {
  const metadata = { [METADATA_KEY]: { delivery: key, quiet: !wake, details } };
  return [{ type: "text", text, synthetic: true, metadata }, ...(line ? [shown(oneLine(line))] : [])];
}

/** Undefined once the session is gone. */
async function untilFree(host: Host, sessionID: string): Promise<SessionInfo | undefined> {
  const heldFor = (): number => (state.holds.get(sessionID) ?? 0) - Date.now();
  for (;;) {
    await untilIdle(sessionID);
    const changed = nextSignal(`changed:${sessionID}`);
    let hasChanged = false;
    void changed.arrived.then(() => {
      hasChanged = true;
    });
    try {
      const session = await host.session(sessionID);
      if (!session) return undefined;
      if (session.revertedFrom) {
        // An undo from before a restart has had no event.
        if (!hasChanged && !state.reverts.has(sessionID)) state.reverts.set(sessionID, session.revertedFrom);
        await Promise.race([changed.arrived, delay(RECHECK_MS, null, { ref: false })]);
      } else if (heldFor() > 0) await Promise.race([changed.arrived, delay(heldFor())]);
      else if (!state.busy.has(sessionID)) return session;
    } finally {
      changed.cancel();
    }
  }
}

/** Without its agent, model and variant, any post would turn a plan-mode chat into a build one. */
export async function postWhenFree(
  host: Host,
  connection: Connection,
  sessionID: string,
  parts: TextPartInput[],
  wake = false,
): Promise<void> {
  const client = await connection();
  const session = await untilFree(host, sessionID);
  if (!session) return;
  const { agent, model: chosen } = session;
  const model = chosen && { providerID: chosen.providerID, modelID: chosen.modelID };
  const current = { sessionID, agent, model, variant: chosen?.variant };
  const before = state.steps.get(sessionID)?.id;
  const reply = await unwrap(client.session.prompt({ ...current, noReply: !wake, parts }));
  // A failing turn says that it is idle a moment before its loop ends.
  if (wake && reply.info.id === before && wasMissed(reply))
    await unwrap(client.session.prompt({ ...current, parts: [] }));
}

async function isDelivered(connection: Connection, sessionID: string, key: string): Promise<boolean> {
  for await (const { parts } of readRaw(connection, sessionID)) {
    if (parts.some((part) => markOnPart(part).delivery === key)) return true;
  }
  return false;
}

/** Tells each letter's sender as soon as the host has stored it. Returns the function that stops listening. */
export function confirmWhenStored(letters: Letter[]): () => void {
  for (const { key, stored } of letters) state.signals.once(`stored:${key}`, stored);
  return () => {
    for (const { key, stored } of letters) state.signals.off(`stored:${key}`, stored);
  };
}

export async function deliverOnce(
  host: Host,
  connection: Connection,
  sessionID: string,
  delivery: Delivery,
): Promise<void> {
  if (delivery.repeat && (await isDelivered(connection, sessionID, delivery.key))) return;
  return send(sessionID, delivery, {
    untilFree: () => untilFree(host, sessionID),
    post(letters) {
      const wake = letters.some((letter) => letter.wake);
      const stopListening = confirmWhenStored(letters);
      return postWhenFree(host, connection, sessionID, letters.flatMap(partsOfLetter), wake).finally(stopListening);
    },
  });
}
