// A compaction replaces a fork's messages with a summary. What the fork was told to do goes back in front of that.
import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { Host } from "../../host/host.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { KINDS } from "../kinds.ts";
import { readRecord } from "../store/record.ts";
import { isReadOnly } from "./rules.ts";

const say = loadPhrases(forkText);
/** For what lies between a fork's first message and its latest. A long side chat must still be able to compact. */
const BETWEEN_CHARACTERS = 24_000;

type MessageIDs = Set<string | undefined>;

/** Oldest first. */
async function listAsked(host: Host, sessionID: string, inRequest: MessageIDs): Promise<string[]> {
  const asked: string[] = [];
  for await (const { role, requestID, parts } of host.transcript(sessionID)) {
    if (role !== "user" || inRequest.has(requestID)) continue;
    const text = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
    // 1.x sends a message again after an overflow, and so does a fallback.
    if (text.trim() && text !== asked.at(-1)) asked.push(text);
  }
  let room = BETWEEN_CHARACTERS;
  const kept = asked.map((text, index) => {
    if (index === 0 || index === asked.length - 1) return text;
    room -= text.length;
    return room < 0 ? say("task-gap") : text;
  });
  return kept.filter((text, index) => text !== kept[index - 1]).reverse();
}

/** What a fork was asked in the messages that are no longer `inRequest`, word for word. Empty for a subagent. */
export async function recallTask(host: Host, sessionID: string, inRequest: MessageIDs): Promise<string> {
  const session = await host.session(sessionID);
  const record = session?.parentID ? readRecord(session) : undefined;
  if (!session || !record) return "";
  const [task, ...later] = await listAsked(host, sessionID, inRequest);
  if (!task) return "";
  const told = [say("task", { task }), ...later.map((text) => say("task-later", { text }))];
  if (!KINDS[record.kind].followUps) return told.join("\n\n");
  // Each follow-up brings its own rules, so the notice goes with the latest message.
  const isFollowedUp = (record.origins?.length ?? 0) > 1;
  if (isReadOnly(session.rules)) told.splice(-1, 0, say(isFollowedUp ? "read-only-follow-up" : "read-only"));
  return [say("role"), ...told].join("\n\n");
}
