// Full context: the child is empty, and each of its requests gets the parent's messages put in front. They are stored
// once, since the parent's own copy is out of reach after it compacts.
import type { SessionContext } from "@opencode/plugin/promise/session";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { RecentMap } from "../../util/recent.ts";
import { type CacheGroup, readGroup } from "../cache-group.ts";
import { recallTask } from "../compacted.ts";
import type { Extension } from "../extension.ts";
import type { SpawnRequest } from "../host.ts";
import { fieldsOf } from "../marks.ts";
import type { SessionInfo } from "../types.ts";
import { toJson } from "./api.ts";
import { shareOpening } from "./cache.ts";
import { compactionOf, readVisible } from "./history.ts";
import { type ModelMessage, makeUp, type Prefix, speakerOf, withContent } from "./live-context.ts";
import type { Adapter, V2State } from "./state.ts";
import { keyOf } from "./storage.ts";
import { type Inherited, inheritedSchema, prefixSchema } from "./stored.ts";

const say = loadPhrases(hostText);

/** What a child has of its parent. */
interface Link {
  inherited?: Inherited;
  group?: CacheGroup;
  /** Set once its own summary has replaced what it began with. `task` is read when first needed. */
  compacted?: { task?: string };
}

type ContentPart = ModelMessage["content"][number];

class Inheritance {
  readonly links = new RecentMap<string, Link>(1000);
  readonly prefixes = new RecentMap<string, Prefix>(20);
  readonly redacted = new WeakMap<Prefix, ModelMessage[]>();
  /** The attempts of a race share one prefix. */
  readonly saves = new WeakMap<Prefix, Promise<void>>();
}

/** An image is an object of the host's own class, which JSON cannot bring back. */
function storable(message: ModelMessage): ModelMessage {
  const content = message.content.map(
    (part): ContentPart =>
      part.type === "media" ? { type: "text", text: say("media-gone", { mime: part.media.mediaType }) } : part,
  );
  return withContent(message, content);
}

export async function saveInheritance(
  { context, state }: Adapter,
  { inherit }: SpawnRequest,
): Promise<Inherited | undefined> {
  if (!inherit) return undefined;
  const { prefixes, saves } = state.part(Inheritance);
  const from = inherit.from.session.id;
  const prefix = inherit.context.handle as Prefix;
  prefixes.set(prefix.id, prefix);
  if (!saves.has(prefix)) {
    const stored = toJson({ ...prefix, version: 1, messages: prefix.messages.map(storable) });
    saves.set(prefix, context.storage.set(keyOf(from, "context", prefix.id), stored));
  }
  await saves.get(prefix);
  return { from, prefix: prefix.id, model: inherit.from.model };
}

export function dropInheritance(state: V2State, sessionID: string): void {
  state.part(Inheritance).links.set(sessionID, { compacted: {} });
}

function readLink(session: SessionInfo): Link {
  const { data, error } = inheritedSchema.optional().safeParse(fieldsOf(session.stored).inherited);
  if (error) throw new Error("The record of the context that this fork inherited is damaged.");
  // The host copies a fork's metadata to its subagents.
  return { inherited: data?.from === session.parentID ? data : undefined, group: readGroup(session) };
}

/** For a session that has just been made, and so has not compacted. */
export function beginInheritance(state: V2State, session: SessionInfo): void {
  state.part(Inheritance).links.set(session.id, readLink(session));
}

async function findLink({ context, state }: Adapter, session: SessionInfo): Promise<Link> {
  const { links } = state.part(Inheritance);
  const known = links.get(session.id);
  if (known) return known;
  const link = compactionOf(await readVisible(context, session.id)) ? { compacted: {} } : readLink(session);
  links.set(session.id, link);
  return link;
}

async function loadPrefix({ context: { storage }, state }: Adapter, link: Inherited): Promise<Prefix> {
  const { prefixes } = state.part(Inheritance);
  const read = async (): Promise<Prefix | undefined> =>
    prefixSchema.safeParse(await storage.get(keyOf(link.from, "context", link.prefix))).data as Prefix | undefined;
  const prefix = prefixes.get(link.prefix) ?? (await read());
  if (!prefix) throw new Error("The context that this fork inherited is no longer stored, or is damaged.");
  prefixes.set(link.prefix, prefix);
  return prefix;
}

/** Reasoning and signatures are good only for the model that wrote them. */
function forAnotherModel(messages: ModelMessage[]): ModelMessage[] {
  return messages.flatMap((message) => {
    const kept = message.content.filter(({ type }) => type !== "reasoning" && type !== "effort");
    const content = kept.map((part) =>
      part.type !== "compaction" && "providerMetadata" in part ? { ...part, providerMetadata: undefined } : part,
    );
    return content.length > 0 ? [withContent(message, content)] : [];
  });
}

/** Only what a model reads. Ids and media look like secrets, and a provider refuses them once changed. */
async function redactPart({ redact }: Extension, part: ContentPart): Promise<ContentPart> {
  if (part.type === "text") return { ...part, text: await redact(part.text) };
  if (part.type === "tool-call") return { ...part, input: await redact(part.input) };
  return part.type === "tool-result" ? { ...part, result: await redact(part.result) } : part;
}

async function redactMessages(extension: Extension, original: ModelMessage[]): Promise<ModelMessage[]> {
  const messages: ModelMessage[] = [];
  for (const message of forAnotherModel(original)) {
    const parts = message.content.filter(({ type }) => type !== "compaction");
    const content = await Promise.all(parts.map((part) => redactPart(extension, part)));
    if (content.length > 0) messages.push(withContent(message, content));
  }
  return messages;
}

async function forAnotherProvider({ extension, state }: Adapter, prefix: Prefix): Promise<ModelMessage[]> {
  const { redacted } = state.part(Inheritance);
  const messages = redacted.get(prefix) ?? (await redactMessages(extension, prefix.messages));
  redacted.set(prefix, messages);
  return messages;
}

/** For the `context` and `compaction` hooks. A compaction names the model that it really runs on. */
export async function prependInherited(adapter: Adapter, session: SessionInfo, request: SessionContext): Promise<void> {
  const { host } = adapter;
  const { inherited: link, group, compacted } = await findLink(adapter, session);
  if (compacted) {
    compacted.task ??= await recallTask(host, session.id, new Set(request.messages.map(({ id }) => id)));
    if (compacted.task) request.messages = [makeUp("user", undefined, compacted.task), ...request.messages];
  }
  shareOpening(request, host.root, group);
  if (!link) return;
  const prefix = await loadPrefix(adapter, link);
  const { providerID, id } = request.model;
  const atHome = (): ModelMessage[] => (id === link.model.modelID ? prefix.messages : forAnotherModel(prefix.messages));
  const inherited = providerID === link.model.providerID ? atHome() : await forAnotherProvider(adapter, prefix);
  request.messages = [...inherited, ...request.messages];
  // The system prompt names the directory and the date, so the child's own would spoil the cached prefix.
  if (prefix.system?.speaker === speakerOf(request)) request.system = [...prefix.system.parts];
}
