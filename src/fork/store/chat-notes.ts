// What is remembered about a main chat, in its metadata. A stored format: see docs/architecture.md.
import { z } from "zod";
import type { Host } from "../../host/host.ts";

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

/** The first write clears what the session may have been given of another's notes. */
export async function storeChatNotes(host: Host, sessionID: string, fields: ChatNotes): Promise<void> {
  const owner = notesSchema.safeParse(await host.stored(sessionID)).data?.chat ?? sessionID;
  const cleared = owner !== sessionID && { successor: null, undone: null };
  await host.store(sessionID, { ...cleared, ...fields, chat: sessionID });
}
