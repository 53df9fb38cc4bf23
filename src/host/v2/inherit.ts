// Full context: the child is empty, and each of its requests gets the parent's messages put in front. They are stored
// once, since the parent's own copy is out of reach after it compacts.
import type { SessionContext } from "@opencode/plugin/promise/session";
import { z } from "zod";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { movePaths } from "../../util/move-paths.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { Extension } from "../extension.ts";
import type { SpawnRequest } from "../host.ts";
import { type Link, readLink } from "../inheritance.ts";
import { keyOf, toJson } from "./api.ts";
import { compactionOf, readVisible } from "./history.ts";
import { type Prefix, speakerOf } from "./live-context.ts";
import { type ModelMessage, makeUp, withContent } from "./messages.ts";
import type { Adapter } from "./state.ts";

const say = loadPhrases(hostText);

/** In a child's metadata. */
export const inheritedSchema = z.object({
  from: z.string(),
  prefix: z.string(),
  model: z.object({ providerID: z.string(), modelID: z.string(), variant: z.string().optional() }),
});

/** The messages are in the host's own form, which it checks in full as it builds a request. */
const prefixSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  messages: z.array(z.looseObject({ role: z.string(), content: z.array(z.looseObject({ type: z.string() })) })),
  system: z.object({ speaker: z.string(), parts: z.array(z.looseObject({ text: z.string() })) }).optional(),
});

type Inherited = z.infer<typeof inheritedSchema>;
type ContentPart = ModelMessage["content"][number];

export interface ChildLink extends Link<Inherited> {
  /** Set once its own summary has replaced what it began with. `task` is read when first needed. */
  compacted?: { task?: string };
}

/** An image is an object of the host's own class, which JSON cannot bring back. */
function storable(message: ModelMessage): ModelMessage {
  const content = message.content.map(
    (part): ContentPart =>
      part.type === "media" ? { type: "text", text: say("media-gone", { mime: part.media.mediaType }) } : part,
  );
  return withContent(message, content);
}

export async function saveInheritance(adapter: Adapter, { inherit }: SpawnRequest): Promise<Inherited | undefined> {
  if (!inherit) return undefined;
  const from = inherit.from.session.id;
  const prefix = inherit.context.handle as Prefix;
  const { id, messages, system } = prefix;
  adapter.state.prefixes.set(id, prefix);
  prefix.saved ??= adapter.context.storage.set(
    keyOf(from, "context", id),
    toJson({ version: 1, id, messages: messages.map(storable), system }),
  );
  await prefix.saved;
  return { from, prefix: id, model: inherit.from.model };
}

/** Null for a chat. Only a session's first request in this process asks the host. */
export async function findLink({ context, host, state }: Adapter, sessionID: string): Promise<ChildLink | null> {
  const read = async (): Promise<ChildLink | null> => {
    const session = await host.session(sessionID);
    if (!session?.parentID) return null;
    return compactionOf(await readVisible(context, sessionID)) ? { compacted: {} } : readLink(session, inheritedSchema);
  };
  if (!state.links.has(sessionID)) state.links.set(sessionID, await read());
  return state.links.get(sessionID) ?? null;
}

async function loadPrefix({ context: { storage }, state: { prefixes } }: Adapter, link: Inherited): Promise<Prefix> {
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

/** A model message keeps only the id of the synthetic message that it came from. This one sorts before all others. */
export const sharedMessageID = (sessionID: string): string => `msg_000000000000${sessionID.slice("ses_".length)}`;

/** Makes the requests of forks that start together begin alike. The host already gives them their parent's cache key. */
function putSharedFirst({ sessionID, messages }: SessionContext): ModelMessage[] {
  const shared = messages.find(({ id }) => id === sharedMessageID(sessionID));
  if (!shared) return messages;
  // A session that was moved begins with a note that names its own directory.
  const rest = messages.filter((message) => message !== shared);
  // A request may have four breakpoints, and later steps need the fourth at their end.
  if (rest.some(({ role }) => role === "assistant")) return [shared, ...rest];
  const content = shared.content.map((part) =>
    part.type === "text" ? { ...part, cache: { type: "ephemeral" } } : part,
  );
  return [withContent(shared, content as ContentPart[]), ...rest];
}

/** For the `context` and `compaction` hooks. A compaction names the model that it really runs on. */
export async function prependInherited(adapter: Adapter, request: SessionContext): Promise<void> {
  const { host, extension } = adapter;
  const { inherited, group, compacted } = (await findLink(adapter, request.sessionID)) ?? {};
  if (compacted) {
    compacted.task ??= await extension.recallTask(request.sessionID, new Set(request.messages.map(({ id }) => id)));
    if (compacted.task) request.messages = [makeUp("user", undefined, compacted.task), ...request.messages];
  }
  if (group)
    request.system = request.system.map((part) => ({ ...part, text: movePaths(part.text, host.root, group.root) }));
  request.messages = putSharedFirst(request);
  if (!inherited) return;
  const prefix = await loadPrefix(adapter, inherited);
  let { messages } = prefix;
  if (request.model.providerID !== inherited.model.providerID) {
    prefix.redacted ??= await redactMessages(extension, messages);
    messages = prefix.redacted;
  } else if (request.model.id !== inherited.model.modelID) messages = forAnotherModel(messages);
  request.messages = [...messages, ...request.messages];
  // The system prompt names the directory and the date, so the child's own would spoil the cached prefix.
  if (prefix.system?.speaker === speakerOf(request)) request.system = [...prefix.system.parts];
}
