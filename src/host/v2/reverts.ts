// The host's /undo.
import { KeyedQueue } from "../../util/queue.ts";
import type { HostEvent } from "../types.ts";
import type { Context, RawEvent } from "./api.ts";
import { findMessageTime } from "./history.ts";
import { holdPosts, state } from "./state.ts";

/** Finding a message's time takes a while, and a redo must not overtake its undo. */
const inOrder = new KeyedQueue();

/** What `event` says about undone turns, if anything. */
export function followRevert(context: Context, { type, data, id }: RawEvent): Promise<HostEvent> | undefined {
  // After a redo the host answers whatever is in the inbox, and after a commit comes the user's message.
  if (type === "session.revert.cleared" || type === "session.revert.committed" || type === "session.deleted") {
    holdPosts(data.sessionID);
    state.revertChanges.set(data.sessionID, id);
  }
  if (type === "session.revert.cleared")
    return inOrder.run(data.sessionID, async () => ({ type: "restored", sessionID: data.sessionID }));
  if (type !== "session.revert.staged") return undefined;
  const { sessionID, revert } = data;
  return inOrder.run(sessionID, async () => {
    const at = await findMessageTime(context, sessionID, revert.messageID);
    return { type: "reverted", sessionID, from: revert.messageID, at: at ?? Date.now() };
  });
}
