// Full context: the child is empty, and each of its requests gets the parent's messages put in front. They are stored
// once, since the parent's own copy is out of reach after it compacts.
import type { SessionContext } from "@opencode/plugin/promise/session";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { RecentMap } from "../../util/recent.ts";
import { processWide } from "../../util/shared.ts";
import { type CacheGroup, readGroup } from "../cache-group.ts";
import type { Extension } from "../extension.ts";
import type { Host, SpawnRequest } from "../host.ts";
import { fieldsOf } from "../marks.ts";
import type { SessionInfo } from "../types.ts";
import { type Context, toJson } from "./api.ts";
import { shareOpening } from "./cache.ts";
import { compactionOf, readVisible } from "./history.ts";
import { type ModelMessage, type Prefix, speakerOf, withContent } from "./live-context.ts";
import { keyOf } from "./storage.ts";
import { type Inherited, inheritedSchema, prefixSchema } from "./stored.ts";

const say = loadPhrases(hostText);

/** What a child has of its parent. */
interface Link {
  inherited?: Inherited;
  group?: CacheGroup;
}

type ContentPart = ModelMessage["content"][number];

const { links, prefixes, redacted, saves } = processWide("v2-links", () => ({
  /** Empty once the session's own summary has replaced what it began with. */
  links: new RecentMap<string, Link>(1000),
  prefixes: new RecentMap<string, Prefix>(20),
  redacted: new WeakMap<Prefix, ModelMessage[]>(),
  /** The attempts of a race share one prefix. */
  saves: new WeakMap<Prefix, Promise<void>>(),
}));

/** An image is an object of the host's own class, which JSON cannot bring back. */
function storable(message: ModelMessage): ModelMessage {
  const content = message.content.map(
    (part): ContentPart =>
      part.type === "media" ? { type: "text", text: say("media-gone", { mime: part.media.mediaType }) } : part,
  );
  return withContent(message, content);
}

export async function saveInheritance(context: Context, { inherit }: SpawnRequest): Promise<Inherited | undefined> {
  if (!inherit) return undefined;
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

export function dropInheritance(sessionID: string): void {
  links.set(sessionID, {});
}

function readLink(session: SessionInfo): Link {
  const { data, error } = inheritedSchema.optional().safeParse(fieldsOf(session.stored).inherited);
  if (error) throw new Error("The record of the context that this fork inherited is damaged.");
  // The host copies a fork's metadata to its subagents.
  return { inherited: data?.from === session.parentID ? data : undefined, group: readGroup(session) };
}

/** For a session that has just been made, and so has not compacted. */
export function beginInheritance(session: SessionInfo): void {
  links.set(session.id, readLink(session));
}

async function findLink(context: Context, session: SessionInfo): Promise<Link> {
  const known = links.get(session.id);
  if (known) return known;
  const stored = readLink(session);
  const holds = (stored.inherited || stored.group) && !compactionOf(await readVisible(context, session.id));
  const link = holds ? stored : {};
  links.set(session.id, link);
  return link;
}

async function loadPrefix({ storage }: Context, link: Inherited): Promise<Prefix> {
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

async function forAnotherProvider(extension: Extension, prefix: Prefix): Promise<ModelMessage[]> {
  const messages = redacted.get(prefix) ?? (await redactMessages(extension, prefix.messages));
  redacted.set(prefix, messages);
  return messages;
}

/** For the `context` and `compaction` hooks. A compaction names the model that it really runs on. */
export async function prependInherited(
  { context, host, extension }: { context: Context; host: Host; extension: Extension },
  session: SessionInfo,
  request: SessionContext,
): Promise<void> {
  const { inherited: link, group } = await findLink(context, session);
  shareOpening(request, host.root, group);
  if (!link) return;
  const prefix = await loadPrefix(context, link);
  const { providerID, id } = request.model;
  const atHome = (): ModelMessage[] => (id === link.model.modelID ? prefix.messages : forAnotherModel(prefix.messages));
  const inherited = providerID === link.model.providerID ? atHome() : await forAnotherProvider(extension, prefix);
  request.messages = [...inherited, ...request.messages];
  // The system prompt names the directory and the date, so the child's own would spoil the cached prefix.
  if (prefix.system?.speaker === speakerOf(request)) request.system = [...prefix.system.parts];
}
