// What a child has of its parent: the context that it began with, and a share in its provider's cache.
import { z } from "zod";
import type { SpawnRequest } from "./host.ts";
import { fieldsOf, METADATA_KEY } from "./marks.ts";
import type { SessionInfo } from "./types.ts";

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
