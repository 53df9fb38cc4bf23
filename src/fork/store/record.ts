import { z } from "zod";
import { detailsSchema } from "../../context/fork-reports.ts";
import type { SessionInfo } from "../../host/types.ts";
import { isAlive, ownerSchema } from "../../util/owner.ts";
import { oneLine } from "../../util/text.ts";
import { FORK_KINDS, KINDS } from "../kinds.ts";

export const RECORD_VERSION = 1;

export const statusSchema = z.enum([
  "running",
  "done",
  "blocked",
  "failed",
  "stopped",
  "timed_out",
  "over_budget",
  "interrupted",
]);
export type Status = z.infer<typeof statusSchema>;

export const usageSchema = z.object({ cost: z.number(), tokens: z.number(), cached: z.number().optional() });
export const ruleSchema = z.object({
  permission: z.string(),
  pattern: z.string(),
  action: z.enum(["allow", "ask", "deny"]),
});

/** A result's data, which is stored beside its text. */
export type Details = z.infer<typeof detailsSchema>;

/** A message for a parent. One `key` is delivered once. */
export const postingSchema = z.object({
  key: z.string(),
  text: z.string(),
  line: z.string().optional(),
  details: detailsSchema.optional(),
  wake: z.boolean(),
});
export type Posting = z.infer<typeof postingSchema>;

/** The turn that started one run of a fork, by its chat and the time of its message. */
export const originSchema = z.object({
  chat: z.string(),
  time: z.number(),
  /** What a background run changed in the user's tree, which the host's undo does not take back. */
  changed: z.array(z.string()).optional(),
});
export type Origin = z.infer<typeof originSchema>;

/** Stored in the session's metadata. A stored format: see docs/architecture.md. */
const recordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  kind: z.enum(FORK_KINDS),
  /** The session it was started from. */
  source: z.string(),
  task: z.string(),
  agent: z.string(),
  model: z.object({ providerID: z.string(), modelID: z.string(), variant: z.string().optional() }),
  context: z.enum(["compact", "full", "none"]),
  /** The most that it, under any agent, may do. */
  ceiling: z.array(ruleSchema),
  status: statusSchema,
  cause: z.string().optional(),
  owner: ownerSchema,
  createdAt: z.number(),
  /** When its latest run began, if that is not its first. */
  startedAt: z.number().optional(),
  endedAt: z.number().optional(),
  /** Over all its runs, with its subagents, up to the end of the last one. */
  elapsedMs: z.number(),
  usage: usageSchema,
  /** Of `usage.tokens`, those that the provider counted for the summaries that went to its parent. */
  returnedTokens: z.number().optional(),
  /** The first of the files that its latest run changed, and how many there were. */
  changed: z.array(z.string()).optional(),
  changedCount: z.number().optional(),
  /** Files that changed during that run, and whose author cannot be known. */
  unknown: z.array(z.string()).optional(),
  /** Some run of it changed files. */
  hasChanged: z.boolean().optional(),
  background: z.boolean().optional(),
  /** A result that the parent has yet to get. */
  undelivered: postingSchema.nullish(),
  deliveredAt: z.number().optional(),
  /** Of its latest runs, oldest first. */
  origins: z.array(originSchema).optional(),
  /** Models that failed it, or a chat it carries on from, each with the cause. */
  tried: z.array(z.object({ model: z.string(), cause: z.string() })).default([]),
  race: z
    .object({ id: z.string(), attempt: z.number().optional(), kind: z.enum(["race", "isolated", "split"]).optional() })
    .optional(),
  /** An attempt's worktree, and the user's tree that it stands for. */
  worktree: z.object({ root: z.string(), userRoot: z.string() }).optional(),
  /** A second opinion: its shell commands may only read. */
  readOnly: z.boolean().optional(),
  /** Side chats: put away by the user. */
  closed: z.boolean().optional(),
  /** Side chats: the newest message of the main chat that it has seen. */
  seenThrough: z.string().optional(),
  /** Side chats and handoffs: what goes out with the first message, and whether it has. */
  briefing: z.string().nullish(),
  briefed: z.boolean().optional(),
});

export type ForkRecord = z.infer<typeof recordSchema>;

export interface Fork {
  session: SessionInfo;
  record: ForkRecord;
  /** On a new fork: which others may start with the same bytes, and how many inherited tokens no cache holds yet. */
  cache?: { group: string; uncachedTokens: number };
}

/** Undefined for any other session, such as a clone or a child that was given a copy of a fork's metadata. */
export function readRecord(session: SessionInfo): ForkRecord | undefined {
  if (!session.stored) return undefined;
  const record = recordSchema.safeParse(session.stored).data;
  const parentID = record && KINDS[record.kind].isChild ? record.source : undefined;
  return parentID === (session.parentID ?? undefined) ? record : undefined;
}

const headingSchema = z.object({ version: z.unknown(), kind: z.unknown(), source: z.unknown() }).partial();

/** Why a child that is marked as a fork cannot be run as one. Without its record it would have no guards or budget. */
export function findUnreadable({ id, parentID, stored }: SessionInfo): string | undefined {
  if (!stored || !parentID) return undefined;
  const [issue] = recordSchema.safeParse(stored).error?.issues ?? [];
  const { version, kind, source } = headingSchema.safeParse(stored).data ?? {};
  // What it was copied from may be a main chat's notes.
  const isMarked = [version, kind, source].some((field) => field !== undefined);
  if (!issue || !isMarked || (typeof source === "string" && source !== parentID)) return undefined;
  const reasons: Record<string, string> = {
    version: `it has format version ${version}, and this release reads version ${RECORD_VERSION}. Update the plugin`,
    kind: `its kind, "${kind}", is unknown to this release. Update the plugin`,
  };
  const field = issue.path.join(".");
  return oneLine(`The record of fork ${id} cannot be read: ${reasons[field] ?? `${field}: ${issue.message}`}.`, 400);
}

export const INTERRUPTED_CAUSE = "OpenCode ended while it was running";

/** A record says "running" for ever if its process was killed. */
export function withTrueStatus(record: ForkRecord): ForkRecord {
  const abandoned = record.status === "running" && !isAlive(record.owner);
  return abandoned ? { ...record, status: "interrupted", cause: INTERRUPTED_CAUSE } : record;
}

/** The chat that asked for its latest run, which that run's result is for. */
export function askerOf({ origins, source }: ForkRecord): string {
  return origins?.at(-1)?.chat ?? source;
}
