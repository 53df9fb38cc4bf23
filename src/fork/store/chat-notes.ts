// What is remembered about a main chat, in its metadata. See docs/storage.md before changing it.
import { z } from "zod";
import type { Host } from "../../host/host.ts";
import { KeyedQueue } from "../../util/queue.ts";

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

const writes = new KeyedQueue();

/** Every field is written, in case the session still holds a copy of another's. */
export function storeChatNotes(host: Host, sessionID: string, fields: ChatNotes): Promise<void> {
  return writes.run(sessionID, async () => {
    const { successor = null, undone = null } = await readChatNotes(host, sessionID);
    await host.store(sessionID, { successor, undone, ...fields, chat: sessionID });
  });
}
