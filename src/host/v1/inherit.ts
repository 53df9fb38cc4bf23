// Full context: the child is empty, and each of its requests gets the parent's messages put in front.
import type { Part } from "@opencode-ai/sdk/v2/client";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import type { Extension } from "../extension.ts";
import { type Fold, type Folds, readFolds } from "../folds.ts";
import type { SpawnRequest } from "../host.ts";
import { type Link, readLink } from "../inheritance.ts";
import type { SessionInfo } from "../types.ts";
import { type Connection, unwrapIfFound } from "./api.ts";
import { foldMessages, makeUp, newestID, selectLive, withoutOpenWork } from "./live-context.ts";
import { isSummary, markOnPart, type RawMessage, readRaw } from "./messages.ts";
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

export interface ChildLink extends Link<Inherited> {
  compacted?: boolean;
  /** Of the parent's latest request before the spawn. */
  parentSystem?: Inherited["system"];
  /** What it was asked before its latest summary. */
  task?: { summaryID: string; text: string };
}

export function describeInheritance({ inherit }: SpawnRequest): Inherited | undefined {
  if (!inherit) return undefined;
  const { from, context } = inherit;
  return { from: from.session.id, through: context.through, at: Date.now(), providerID: from.model.providerID };
}

function linkOf(session: SessionInfo | undefined): ChildLink | null {
  const link = session?.parentID ? readLink(session, inheritedSchema) : null;
  return link && { ...link, compacted: link.inherited?.compacted };
}

export function beginInheritance(state: V1State, session: SessionInfo, { inherit }: SpawnRequest): void {
  const link = linkOf(session);
  state.links.set(session.id, link);
  if (!link || !inherit) return;
  const { from, context } = inherit;
  state.prefixes.set(session.id, { plain: context.handle as RawMessage[] });
  const parts = state.sentSystem.get(from.session.id);
  link.parentSystem = parts && { parts, agent: from.agent, modelID: from.model.modelID };
}

async function findLink({ host, state }: Adapter, sessionID: string): Promise<ChildLink | null> {
  const known = state.links.get(sessionID);
  const link = known === undefined ? linkOf(await host.session(sessionID)) : known;
  state.links.set(sessionID, link);
  return link;
}

export async function dropInheritance(adapter: Adapter, sessionID: string): Promise<void> {
  const link = await findLink(adapter, sessionID);
  if (!link || link.compacted) return;
  link.compacted = true;
  adapter.state.prefixes.delete(sessionID);
  if (link.inherited)
    await adapter.host.store(sessionID, { inherited: { ...link.inherited, compacted: true, system: undefined } });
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

/** Only what a model reads. Ids, signatures and media look like secrets, and a provider refuses them once changed. */
async function redactPart({ redact }: Extension, part: Part): Promise<Part> {
  if (part.type === "text" || part.type === "reasoning") return { ...part, text: await redact(part.text) };
  if (part.type !== "tool") return part;
  const state = { ...part.state, input: await redact(part.state.input) };
  if (state.status === "completed") state.output = await redact(state.output);
  if (state.status === "error") {
    state.error = await redact(state.error);
    // An interrupted call's output is sent from here.
    state.metadata = await redact(state.metadata);
  }
  return { ...part, state };
}

/** A signature covers its thinking, and on some models all before it. So from the first change on, those are dropped. */
export async function redactMessages(extension: Extension, messages: RawMessage[]): Promise<RawMessage[]> {
  const redacted: RawMessage[] = [];
  let changed = false;
  for (const message of messages) {
    const parts: Part[] = [];
    for (const part of message.parts) {
      const safe = await redactPart(extension, part);
      changed ||= !Bun.deepEquals(safe, part);
      if (!(changed && part.type === "reasoning" && part.metadata)) parts.push(safe);
    }
    redacted.push({ info: message.info, parts });
  }
  return redacted;
}

/** A compaction is given all but the latest messages, so a fold may end after them. */
async function findCutOff(connection: Connection, sessionID: string, { list }: Folds, last = ""): Promise<Fold[]> {
  const { session } = await connection();
  const later = list.filter(({ line, steps }) => (line ?? steps.last) > last);
  const ends = later.map(({ line, steps }) => session.message({ sessionID, messageID: line ?? steps.last }));
  const found = await Promise.all(ends.map(unwrapIfFound));
  return later.filter((_, index) => found[index]);
}

async function shape(adapter: Adapter, sessionID: string, messages: RawMessage[]): Promise<RawMessage[]> {
  const { host, connection, state, extension } = adapter;
  const forCompaction = state.compacting.delete(sessionID);
  const link = await findLink(adapter, sessionID);
  if (!link) {
    const folds = readFolds(await host.stored(sessionID));
    // Only a session with no parent can have a side chat opened from it.
    if (!forCompaction) state.sentMessages.set(sessionID, folds ? [...messages] : messages);
    const cutOff = folds && forCompaction ? await findCutOff(connection, sessionID, folds, newestID(messages)) : [];
    return foldMessages(messages, folds, cutOff);
  }

  const summaryID = messages.find(({ info }) => isSummary(info))?.info.id;
  const [first, ...rest] = messages;
  if (summaryID && first) {
    await dropInheritance(adapter, sessionID);
    if (link.task?.summaryID !== summaryID) {
      const inRequest = new Set(messages.map(({ info }) => info.id));
      link.task = { summaryID, text: await extension.recallTask(sessionID, inRequest) };
    }
    // The first is the compaction's own request.
    return link.task.text ? [makeUp(first, "user", "msg_0", link.task.text), ...messages] : messages;
  }
  if (link.compacted) return messages;
  const own = first ? [...splitShared(first, link), ...rest] : [];
  if (!link.inherited) return own;

  const prefix = state.prefixes.get(sessionID) ?? { plain: await rebuildPrefix(adapter, link.inherited) };
  state.prefixes.set(sessionID, prefix);
  const request = messages.findLast(({ info }) => info.role === "user")?.info;
  const providerID = request?.role === "user" ? request.model.providerID : undefined;
  // A compaction can run on a model of its own, at any provider.
  if (!forCompaction && providerID === link.inherited.providerID) return [...prefix.plain, ...own];
  prefix.redacted ??= await redactMessages(extension, prefix.plain);
  return [...prefix.redacted, ...own];
}

/** The host puts a breakpoint after each of the last two messages, so a shared prefix is sent as one of its own. */
function splitShared(first: RawMessage, link: ChildLink): RawMessage[] {
  if (first.info.role !== "user") return [first];
  const end = first.parts.findIndex((part) => markOnPart(part).endsShared) + 1;
  const halves = [first.parts.slice(0, end), first.parts.slice(end)].filter((parts) => parts.length > 0);
  const split = halves.map((parts) => ({ info: first.info, parts }));
  return link.inherited ? split.map(withFewParts) : split;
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
  const sessionID = messages.at(-1)?.info.sessionID ?? [...adapter.state.compacting].at(-1);
  const shaped = sessionID ? await shape(adapter, sessionID, messages) : messages;
  if (shaped === messages) return;
  messages.length = 0;
  for (const message of shaped) messages.push(message);
}
