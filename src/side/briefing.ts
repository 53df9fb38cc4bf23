import type { App } from "../fork/app.ts";
import type { ForkRecord } from "../fork/store/record.ts";

/** What must go out with a side chat's or a handoff's next message: its briefing, unless the session holds that. */
export async function findDueBriefing(
  { host }: App,
  sessionID: string,
  { briefing, briefed }: ForkRecord,
): Promise<string | undefined> {
  if (!briefing) return undefined;
  if (!briefed) return briefing;
  if (!host.undoRemovesHidden) return undefined;
  // The first message may have been undone. Only the transcript tells: news of an undo can come late, or not at all.
  for await (const { role, parts } of host.transcript(sessionID)) {
    const holdsIt = parts.some((part) => part.type === "text" && part.text.includes(briefing));
    if (role === "assistant" || holdsIt) return undefined;
  }
  return briefing;
}
