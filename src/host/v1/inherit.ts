// Full context: the child is empty, and each of its requests gets the parent's messages put in front.
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { RecentMap } from "../../util/recent.ts";
import { processWide } from "../../util/shared.ts";
import { type CacheGroup, readGroup } from "../cache-group.ts";
import type { Extension } from "../extension.ts";
import type { Host, SpawnRequest } from "../host.ts";
import { fieldsOf } from "../marks.ts";
import type { SessionInfo } from "../types.ts";
import type { Connection } from "./api.ts";
import { selectLive, withoutOpenWork } from "./live-context.ts";
import { isSummary, type RawMessage, readRaw } from "./messages.ts";
import { redactMessages } from "./redact.ts";
import { state } from "./state.ts";

const systemSchema = z.object({ parts: z.array(z.string()), agent: z.string(), modelID: z.string() });

/** Stored with the child, so that the prefix can be built again after a restart. */
const inheritedSchema = z.object({
  from: z.string(),
  through: z.string().optional(),
  providerID: z.string(),
  /** The child's own summary has replaced it. */
  compacted: z.boolean().optional(),
  /** The parent's system prompt, where the child's own differs by more than its folder. */
  system: systemSchema.optional(),
});

type Inherited = z.infer<typeof inheritedSchema>;

/** What a child has of its parent. */
interface Link {
  inherited?: Inherited;
  group?: CacheGroup;
  compacted?: boolean;
}

const memory = processWide("v1-links", () => ({
  /** Null for a session with no parent. */
  links: new RecentMap<string, Link | null>(1000),
  prefixes: new Map<string, { plain: RawMessage[]; redacted?: RawMessage[] }>(),
  /** By child: the system prompt of the parent's latest request before the spawn. */
  parentSystems: new RecentMap<string, z.infer<typeof systemSchema>>(50),
  compacting: new Set<string>(),
}));
const { prefixes, compacting } = memory;
export const { links, parentSystems } = memory;

export function describeInheritance({ inherit }: SpawnRequest): Inherited | undefined {
  if (!inherit) return undefined;
  const { from, context } = inherit;
  return { from: from.session.id, through: context.through, providerID: from.model.providerID };
}

function readLink(session: SessionInfo | undefined): Link | null {
  // A clone made from the timeline has the metadata but not the parent.
  if (!session?.parentID) return null;
  const { data, error } = inheritedSchema.optional().safeParse(fieldsOf(session.stored).inherited);
  if (error) throw new Error("The record of the context that this fork inherited is damaged.");
  const inherited = data?.from === session.parentID ? data : undefined;
  return { inherited, group: readGroup(session), compacted: inherited?.compacted };
}

export function beginInheritance(session: SessionInfo, { inherit }: SpawnRequest): void {
  links.set(session.id, readLink(session));
  if (!inherit) return;
  const { from, context } = inherit;
  prefixes.set(session.id, { plain: context.handle as RawMessage[] });
  const parts = state.sentSystem.get(from.session.id);
  if (parts) parentSystems.set(session.id, { parts, agent: from.agent, modelID: from.model.modelID });
}

/** A follow-up builds the prefix again from the parent's stored messages. */
export function forgetPrefix(sessionID: string): void {
  prefixes.delete(sessionID);
  compacting.delete(sessionID);
}

export function forgetInheritance(sessionID: string): void {
  for (const cache of [links, parentSystems]) cache.delete(sessionID);
}

export function markCompacting(sessionID: string): void {
  compacting.add(sessionID);
}

async function findLink(host: Host, sessionID: string): Promise<Link | null> {
  const known = links.get(sessionID);
  const link = known === undefined ? readLink(await host.session(sessionID)) : known;
  links.set(sessionID, link);
  return link;
}

async function* historyThrough(connection: Connection, { from, through = "" }: Inherited): AsyncGenerator<RawMessage> {
  try {
    for await (const message of readRaw(connection, from))
      if (message.info.id <= through) yield withoutOpenWork(message);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}

/** The session whose request holds `messages`, and the messages that must go in front of them. */
export async function findInherited(
  { host, connection, extension }: { host: Host; connection: Connection; extension: Extension },
  messages: RawMessage[],
): Promise<{ sessionID: string; inherited: RawMessage[] } | undefined> {
  // A compaction may summarise none of the child's own messages, leaving nothing here to name the session.
  const sessionID = messages.at(-1)?.info.sessionID ?? [...compacting].at(-1);
  if (!sessionID) return undefined;
  const forCompaction = compacting.delete(sessionID);
  const link = await findLink(host, sessionID);
  // Only a session with no parent can have a side chat opened from it.
  if (!link && !forCompaction) state.sentMessages.set(sessionID, messages);
  if (link && messages.some(({ info }) => isSummary(info))) await dropInheritance(host, sessionID);
  if (!link || link.compacted) return undefined;
  if (!link.inherited) return { sessionID, inherited: [] };

  const prefix = prefixes.get(sessionID) ?? { plain: await selectLive(historyThrough(connection, link.inherited)) };
  prefixes.set(sessionID, prefix);
  const request = messages.findLast(({ info }) => info.role === "user")?.info;
  const providerID = request?.role === "user" ? request.model.providerID : undefined;
  // A compaction can run on a model of its own, at any provider.
  if (!forCompaction && providerID === link.inherited.providerID) return { sessionID, inherited: prefix.plain };
  prefix.redacted ??= await redactMessages(extension, prefix.plain);
  return { sessionID, inherited: prefix.redacted };
}

export async function dropInheritance(host: Host, sessionID: string): Promise<void> {
  const link = await findLink(host, sessionID);
  if (!link || link.compacted) return;
  link.compacted = true;
  prefixes.delete(sessionID);
  if (link.inherited)
    await host.store(sessionID, { inherited: { ...link.inherited, compacted: true, system: undefined } });
}
