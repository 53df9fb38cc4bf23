// Full context: the child is empty, and each of its requests gets the parent's messages put in front.
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { RecentMap } from "../../util/recent.ts";
import { type CacheGroup, readGroup } from "../cache-group.ts";
import { recallTask } from "../compacted.ts";
import { type Fold, type Folds, readFolds } from "../folds.ts";
import type { SpawnRequest } from "../host.ts";
import { fieldsOf } from "../marks.ts";
import type { SessionInfo } from "../types.ts";
import { type Connection, unwrapIfFound } from "./api.ts";
import { foldMessages, makeUp, newestID, selectLive, withoutOpenWork } from "./live-context.ts";
import { isSummary, markOnPart, type RawMessage, readRaw } from "./messages.ts";
import { redactMessages } from "./redact.ts";
import type { Adapter, V1State } from "./state.ts";

/** Anthropic looks for an earlier entry only 20 blocks back from a breakpoint. */
const MOST_PARTS = 16;

const systemSchema = z.object({ parts: z.array(z.string()), agent: z.string(), modelID: z.string() });

/** Stored with the child, so that the prefix can be built again after a restart. */
const inheritedSchema = z.object({
  from: z.string(),
  through: z.string().optional(),
  /** Folds made after this time are not in the prefix. */
  at: z.number().optional(),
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

export class Inheritance {
  /** Null for a session with no parent. */
  readonly links = new RecentMap<string, Link | null>(1000);
  readonly prefixes = new Map<string, { plain: RawMessage[]; redacted?: RawMessage[] }>();
  /** By child: the system prompt of the parent's latest request before the spawn. */
  readonly parentSystems = new RecentMap<string, z.infer<typeof systemSchema>>(50);
  readonly compacting = new Set<string>();
  /** By the id of a fork's latest summary. */
  readonly tasks = new RecentMap<string, string>(50);

  /** A follow-up builds the prefix again from the parent's stored messages. */
  forgetPrefix(sessionID: string): void {
    this.prefixes.delete(sessionID);
    this.compacting.delete(sessionID);
  }
}

export function describeInheritance({ inherit }: SpawnRequest): Inherited | undefined {
  if (!inherit) return undefined;
  const { from, context } = inherit;
  return { from: from.session.id, through: context.through, at: Date.now(), providerID: from.model.providerID };
}

function readLink(session: SessionInfo | undefined): Link | null {
  // A clone made from the timeline has the metadata but not the parent.
  if (!session?.parentID) return null;
  const { data, error } = inheritedSchema.optional().safeParse(fieldsOf(session.stored).inherited);
  if (error) throw new Error("The record of the context that this fork inherited is damaged.");
  const inherited = data?.from === session.parentID ? data : undefined;
  return { inherited, group: readGroup(session), compacted: inherited?.compacted };
}

export function beginInheritance(state: V1State, session: SessionInfo, { inherit }: SpawnRequest): void {
  const { links, prefixes, parentSystems } = state.part(Inheritance);
  links.set(session.id, readLink(session));
  if (!inherit) return;
  const { from, context } = inherit;
  prefixes.set(session.id, { plain: context.handle as RawMessage[] });
  const parts = state.sentSystem.get(from.session.id);
  if (parts) parentSystems.set(session.id, { parts, agent: from.agent, modelID: from.model.modelID });
}

async function findLink({ host, state }: Adapter, sessionID: string): Promise<Link | null> {
  const { links } = state.part(Inheritance);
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

async function rebuildPrefix({ host, connection }: Adapter, inherited: Inherited): Promise<RawMessage[]> {
  const folds = readFolds(await host.stored(inherited.from), inherited.at ?? 0);
  return foldMessages(await selectLive(historyThrough(connection, inherited)), folds);
}

/** A compaction is given all but the latest messages, so a fold may end after them. */
async function findCutOff(connection: Connection, sessionID: string, { list }: Folds, last = ""): Promise<Fold[]> {
  const { session } = await connection();
  const later = list.filter(({ line, steps }) => (line ?? steps.last) > last);
  const ends = later.map(({ line, steps }) =>
    unwrapIfFound(session.message({ sessionID, messageID: line ?? steps.last })),
  );
  const found = await Promise.all(ends);
  return later.filter((_, index) => found[index]);
}

async function shapeChat(
  { host, connection, state }: Adapter,
  sessionID: string,
  messages: RawMessage[],
  forCompaction: boolean,
): Promise<RawMessage[]> {
  const folds = readFolds(await host.stored(sessionID));
  // Only a session with no parent can have a side chat opened from it.
  if (!forCompaction) state.sentMessages.set(sessionID, folds ? [...messages] : messages);
  const cutOff = folds && forCompaction ? await findCutOff(connection, sessionID, folds, newestID(messages)) : [];
  return foldMessages(messages, folds, cutOff);
}

async function withTask(adapter: Adapter, summary: RawMessage, messages: RawMessage[]): Promise<RawMessage[]> {
  const { host, state } = adapter;
  const { tasks } = state.part(Inheritance);
  const { id, sessionID } = summary.info;
  await dropInheritance(adapter, sessionID);
  const task = tasks.get(id) ?? (await recallTask(host, sessionID, new Set(messages.map(({ info }) => info.id))));
  tasks.set(id, task);
  // The first is the compaction's own request.
  const [first = summary] = messages;
  return task ? [makeUp(first, "user", "msg_0", task), ...messages] : messages;
}

async function shape(adapter: Adapter, sessionID: string, messages: RawMessage[]): Promise<RawMessage[]> {
  const { state, extension } = adapter;
  const { compacting, prefixes } = state.part(Inheritance);
  const forCompaction = compacting.delete(sessionID);
  const link = await findLink(adapter, sessionID);
  if (!link) return shapeChat(adapter, sessionID, messages, forCompaction);
  const summary = messages.find(({ info }) => isSummary(info));
  if (summary) return withTask(adapter, summary, messages);
  if (link.compacted) return messages;
  splitShared(link, messages);
  if (!link.inherited) return messages;

  const prefix = prefixes.get(sessionID) ?? { plain: await rebuildPrefix(adapter, link.inherited) };
  prefixes.set(sessionID, prefix);
  const request = messages.findLast(({ info }) => info.role === "user")?.info;
  const providerID = request?.role === "user" ? request.model.providerID : undefined;
  // A compaction can run on a model of its own, at any provider.
  if (!forCompaction && providerID === link.inherited.providerID) return [...prefix.plain, ...messages];
  prefix.redacted ??= await redactMessages(extension, prefix.plain);
  return [...prefix.redacted, ...messages];
}

/** The host puts a breakpoint after each of the last two messages, so a shared prefix is sent as one of its own. */
function splitShared(link: Link, messages: RawMessage[]): void {
  const [first] = messages;
  if (first?.info.role !== "user") return;
  const end = first.parts.findIndex((part) => markOnPart(part).endsShared) + 1;
  const halves = [first.parts.slice(0, end), first.parts.slice(end)].filter((parts) => parts.length > 0);
  const split = halves.map((parts) => ({ info: first.info, parts }));
  messages.splice(0, 1, ...(link.inherited ? split.map(withFewParts) : split));
}

function withFewParts(message: RawMessage): RawMessage {
  const [first] = message.parts;
  if (message.parts.length <= MOST_PARTS || first?.type !== "text") return message;
  const text = message.parts.flatMap((part) => (part.type === "text" && !part.ignored ? [part.text] : [])).join("\n");
  return { ...message, parts: [{ ...first, text }, ...message.parts.filter(({ type }) => type !== "text")] };
}

/** Folds a chat's request, and gives a fork's what it inherited. The host takes only changes made in place. */
export async function shapeRequest(adapter: Adapter, messages: RawMessage[]): Promise<void> {
  // A compaction may summarise none of the child's own messages, leaving nothing here to name the session.
  const sessionID = messages.at(-1)?.info.sessionID ?? [...adapter.state.part(Inheritance).compacting].at(-1);
  const shaped = sessionID ? await shape(adapter, sessionID, messages) : messages;
  if (shaped === messages) return;
  messages.length = 0;
  for (const message of shaped) messages.push(message);
}

export async function dropInheritance(adapter: Adapter, sessionID: string): Promise<void> {
  const { host, state } = adapter;
  const link = await findLink(adapter, sessionID);
  if (!link || link.compacted) return;
  link.compacted = true;
  state.part(Inheritance).prefixes.delete(sessionID);
  if (link.inherited)
    await host.store(sessionID, { inherited: { ...link.inherited, compacted: true, system: undefined } });
}
