// The host's /undo. It has no event of its own: the session's `revert` field comes and goes.
import type { Event } from "@opencode-ai/sdk/v2/client";
import type { HostEvent } from "../types.ts";
import { unwrapIfFound } from "./api.ts";
import type { Adapter } from "./state.ts";

/** What `event` says about undone turns, if anything. */
export function followRevert(
  { connection, state }: Adapter,
  { type, properties }: Event,
): Promise<HostEvent> | undefined {
  // The user's next message has the undone ones removed, and only then is the field cleared.
  if (type === "message.removed" && state.reverts.delete(properties.sessionID)) state.holdPosts(properties.sessionID);
  if (type === "session.deleted") state.noteChange(properties.info.id);
  if (type !== "session.updated") return undefined;
  const { id: sessionID, revert } = properties.info;
  const [before, from] = [state.reverts.get(sessionID), revert?.messageID];
  if (from) state.reverts.set(sessionID, from);
  else {
    state.reverts.delete(sessionID);
    // What waits may no longer be wanted, which the plugin knows only once it has heard of the undo and the redo.
    void state.undos.run(sessionID, async () => state.noteChange(sessionID));
  }
  if (before === from) return undefined;
  state.sentMessages.delete(sessionID);
  return state.undos.run(sessionID, async () => {
    if (!from) return { type: "restored", sessionID };
    const message = await unwrapIfFound((await connection()).session.message({ sessionID, messageID: from }));
    return { type: "reverted", sessionID, from, at: message?.info.time.created ?? Date.now() };
  });
}
