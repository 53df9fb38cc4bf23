// A provider's cache matches a request from its first byte, and the host names a session's folder in the system
// prompt. So sessions that share a cache name their parent's folder there instead.
import { z } from "zod";
import { movePaths } from "../util/move-paths.ts";
import type { SpawnRequest } from "./host.ts";
import { fieldsOf } from "./marks.ts";
import type { SessionInfo } from "./types.ts";

const groupSchema = z.object({
  /** The parent, whose id is the cache key. */
  from: z.string(),
  root: z.string(),
});

/** Stored with the child, as `cacheGroup`. */
export type CacheGroup = z.infer<typeof groupSchema>;

export function describeGroup({ parentID, inherit, cacheGroup }: SpawnRequest, root: string): CacheGroup | undefined {
  return parentID && (inherit || cacheGroup) ? { from: parentID, root } : undefined;
}

/** Hosts copy a fork's metadata to its clones and subagents, which have other parents. */
export function readGroup({ stored, parentID }: SessionInfo): CacheGroup | undefined {
  const group = groupSchema.safeParse(fieldsOf(stored).cacheGroup).data;
  return group?.from === parentID ? group : undefined;
}

export function asInParent(text: string, ownRoot: string, group: CacheGroup): string {
  return movePaths(text, ownRoot, group.root);
}
