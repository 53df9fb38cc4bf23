// What a child has of its parent: the context that it began with, and a share in its provider's cache.
import { z } from "zod";
import contextText from "../../prompts/context.md" with { type: "text" };
import foldText from "../../prompts/fold.md" with { type: "text" };
import forkText from "../../prompts/fork.md" with { type: "text" };
import { loadPhrases } from "../util/prompts.ts";
import type { Host, SpawnRequest } from "./host.ts";
import { fieldsOf, METADATA_KEY, sourceOf } from "./marks.ts";
import type { SessionInfo } from "./types.ts";

const say = loadPhrases(foldText);
/** For what lies between a fork's first message and its latest. A long side chat must still be able to compact. */
const BETWEEN_CHARACTERS = 24_000;
/** What a fork is told beside its task, and must not lose with its briefing. */
const STANDING = [loadPhrases(forkText)("role"), loadPhrases(contextText)("read-only")];

/**
 * A provider's cache matches a request from its first byte, and the host names a session's directory in the system
 * prompt. So sessions that share a cache name `root` there instead. `from` is the parent, whose id is the cache key.
 */
const groupSchema = z.object({ from: z.string(), root: z.string() });

/** `Inherited` is what an adapter stores to find the parent's context again. */
export interface Link<Inherited> {
  inherited?: Inherited;
  group?: z.infer<typeof groupSchema>;
}

export function metadataOfChild(request: SpawnRequest, root: string, inherited?: object): Record<string, unknown> {
  const { parentID, stored, inherit, cacheGroup } = request;
  const group = parentID && (inherit || cacheGroup) ? { from: parentID, root } : undefined;
  return { [METADATA_KEY]: { ...stored, inherited, cacheGroup: group } };
}

/** Hosts copy a fork's metadata to its clones and subagents, which have another parent or none. */
export function readLink<T extends { from: string }>({ stored, parentID }: SessionInfo, schema: z.ZodType<T>): Link<T> {
  const { inherited, cacheGroup } = fieldsOf(stored);
  const { data, error } = inherited === undefined ? {} : schema.safeParse(inherited);
  if (error) throw new Error("The record of the context that this fork inherited is damaged.");
  const group = groupSchema.safeParse(cacheGroup).data;
  return { inherited: data?.from === parentID ? data : undefined, group: group?.from === parentID ? group : undefined };
}

/** What a fork was asked in the messages that are no longer `inRequest`, word for word. Empty for a subagent. */
export async function recallTask(host: Host, sessionID: string, inRequest: Set<string | undefined>): Promise<string> {
  const session = await host.session(sessionID);
  if (!session?.parentID || sourceOf(session.stored) !== session.parentID) return "";
  const asked: string[] = [];
  let standing: string[] = [];
  for await (const { role, requestID, parts } of host.transcript(sessionID)) {
    if (role !== "user" || inRequest.has(requestID)) continue;
    const text = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
    const told = STANDING.filter((one) => parts.some((part) => part.type === "text" && part.text.includes(one)));
    if (told.length > 0) standing = told;
    // 1.x sends a message again after an overflow, and so does a fallback.
    if (text.trim() && text !== asked.at(-1)) asked.push(text);
  }
  let room = BETWEEN_CHARACTERS;
  const kept = asked.map((text, index) => {
    if (index === 0 || index === asked.length - 1) return text;
    room -= text.length;
    return room < 0 ? say("task-gap") : text;
  });
  const [task, ...later] = kept.filter((text, index) => text !== kept[index - 1]).reverse();
  if (!task) return "";
  return [...standing, say("task", { task }), ...later.map((text) => say("task-later", { text }))].join("\n\n");
}
