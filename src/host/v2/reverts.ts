// The host's /undo.
import type { HostEvent } from "../types.ts";
import type { RawEvent } from "./api.ts";
import { findMessageTime } from "./history.ts";
import type { Adapter } from "./state.ts";

/** What `event` says about undone turns, if anything. */
export function followRevert({ context, state }: Adapter, { type, data }: RawEvent): Promise<HostEvent> | undefined {
  // After a redo the host answers whatever is in the inbox, and after a commit comes the user's message.
  if (type === "session.revert.cleared" || type === "session.revert.committed" || type === "session.deleted") {
    state.holdPosts(data.sessionID);
    state.noteChange(data.sessionID);
  }
  if (type === "session.revert.cleared")
    return state.undos.run(data.sessionID, async () => ({ type: "restored", sessionID: data.sessionID }));
  if (type !== "session.revert.staged") return undefined;
  const { sessionID, revert } = data;
  return state.undos.run(sessionID, async () => {
    const at = await findMessageTime(context, sessionID, revert.messageID);
    return { type: "reverted", sessionID, from: revert.messageID, at: at ?? Date.now() };
  });
}
