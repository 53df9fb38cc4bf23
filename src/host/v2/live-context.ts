// What a session's model sees, in the form in which the host builds its requests.
import { randomUUID } from "node:crypto";
import type { SessionContext } from "@opencode/plugin/promise/session";
import { messageOf, Refusal } from "../../util/errors.ts";
import { RecentMap } from "../../util/recent.ts";
import { foldKeptTurns } from "../compacted.ts";
import { applyFolds, correctCount, type Folds, isSigned, type MessageForm, readFolds, wordsOf } from "../folds.ts";
import { markOn } from "../marks.ts";
import type { LiveContext, SessionInfo } from "../types.ts";
import { countTokens, type RawMessage } from "./api.ts";
import { sortableID } from "./messages.ts";
import type { Adapter, V2State } from "./state.ts";

export type ModelMessage = SessionContext["messages"][number];

/** A `LiveContext`'s handle. */
export interface Prefix {
  id: string;
  messages: ModelMessage[];
  /** From the session's latest request, with the agent and model that it was for. */
  system?: { speaker: string; parts: SessionContext["system"] };
}

export class Requests {
  readonly sent = new RecentMap<string, ModelMessage[]>(20);
  readonly systems = new RecentMap<string, Prefix["system"]>(50);
  readonly previews = new Map<string, ModelMessage[] | undefined>();
  /** By compaction. */
  readonly keptTurns = new RecentMap<string, string | undefined>(20);
}

export const speakerOf = ({ agent, model }: SessionContext): string => `${agent} ${model.providerID}/${model.id}`;

/** The host takes plain objects in place of its own class. */
export const withContent = (message: ModelMessage, content: ModelMessage["content"]): ModelMessage =>
  ({ ...message, content }) as ModelMessage;

export const makeUp = (role: ModelMessage["role"], id: string | undefined, text: string): ModelMessage =>
  ({ id, role, content: [{ type: "text", text }] }) as unknown as ModelMessage;

const FORM: MessageForm<ModelMessage> = {
  idOf: ({ id }) => id,
  isStep: ({ role }) => role === "assistant",
  isLasting: ({ role }) => role === "system",
  standIn: (fold) => [
    makeUp("user", fold.requests[0], wordsOf(fold)),
    makeUp("assistant", fold.steps.last, fold.reply),
  ],
  withoutSignedThinking: (step) =>
    withContent(
      step,
      step.content.filter((part) => part.type !== "reasoning" || !isSigned(part.providerMetadata)),
    ),
};

/** A compaction's message ends with the latest turns as text, and its metadata has that text alone. */
async function foldCheckpoint(
  { host, state }: Adapter,
  sessionID: string,
  folds: Folds,
  message: ModelMessage,
): Promise<ModelMessage> {
  const { id = "", metadata: { recent, keepID } = {} } = message;
  if (typeof recent !== "string" || typeof keepID !== "string") return message;
  const { keptTurns } = state.part(Requests);
  if (!keptTurns.has(id)) keptTurns.set(id, await foldKeptTurns(host.transcript(sessionID), folds, keepID));
  const folded = keptTurns.get(id);
  if (folded === undefined) return message;
  const content = message.content.map((part) =>
    part.type === "text" ? { ...part, text: part.text.replace(recent, () => folded) } : part,
  );
  return withContent(message, content);
}

export async function foldMessages(
  adapter: Adapter,
  sessionID: string,
  messages: ModelMessage[],
): Promise<ModelMessage[]> {
  const folds = readFolds(await adapter.host.stored(sessionID));
  const [first] = messages;
  if (!folds || !first) return messages;
  return applyFolds(messages.with(0, await foldCheckpoint(adapter, sessionID, folds, first)), folds, FORM);
}

/** What is kept out of the text that the user sees, such as a command's instruction, is added here. */
export function addInstructions(request: SessionContext): void {
  request.messages = request.messages.map((message) => {
    const { preface, instruction } = markOn(message);
    if (!preface && !instruction) return message;
    const content = [...message.content];
    if (preface) content.unshift({ type: "text", text: `${preface}\n\n` });
    if (instruction) content.push({ type: "text", text: `\n\n${instruction}` });
    return withContent(message, content);
  });
}

export function rememberRequest(state: V2State, request: SessionContext): void {
  const { sent, systems } = state.part(Requests);
  sent.set(request.sessionID, [...request.messages]);
  systems.set(request.sessionID, { speaker: speakerOf(request), parts: [...request.system] });
}

/** The `generate` hook. Throwing keeps a preview's request from being sent. */
export function catchPreview(state: V2State, request: SessionContext): void {
  const { previews } = state.part(Requests);
  const [part] = request.messages.at(-1)?.content ?? [];
  if (part?.type !== "text" || !previews.has(part.text)) return;
  addInstructions(request);
  previews.set(part.text, request.messages.slice(0, -1));
  throw new Error("opencode-boomerang only needed the session's context, and sends no request.");
}

/** Has the host build a request from the stored messages, which it does without the step that is still open. */
async function preview({ context, state }: Adapter, sessionID: string): Promise<ModelMessage[]> {
  const { previews } = state.part(Requests);
  const prompt = randomUUID();
  previews.set(prompt, undefined);
  const failure = await context.session.generate({ sessionID, prompt }).catch(messageOf);
  const messages = previews.get(prompt);
  previews.delete(prompt);
  if (!messages) throw new Refusal(`This chat's context could not be read: ${messageOf(failure)}`, "failed");
  return messages;
}

const CHARACTERS_PER_TOKEN = 4;

/** The provider's last count, and never less than a guess from the text. */
function estimateTokens(messages: ModelMessage[], visible: RawMessage[], folds: Folds | undefined): number {
  const text = JSON.stringify(messages, (key, value) => (key === "media" || key === "uri" ? undefined : value));
  const counted = visible.findLast((message) => message.type === "assistant" && message.tokens);
  const reported = counted?.type === "assistant" && counted.tokens ? countTokens(counted.tokens) : 0;
  return Math.max(correctCount(folds, counted?.id ?? "", reported), Math.ceil(text.length / CHARACTERS_PER_TOKEN));
}

/** The host still lists the messages that the user has undone. */
function before<T extends { id?: string }>(messages: T[], undoneFrom: string | undefined): T[] {
  if (!undoneFrom) return messages;
  const end = messages.findIndex(({ id }) => id === undoneFrom);
  return end < 0 ? messages : messages.slice(0, end);
}

/** A tool call gets the very request that it answers. A command may come at any time. */
export async function readLiveContext(
  adapter: Adapter,
  { id: sessionID, revertedFrom, stored }: SessionInfo,
  visible: RawMessage[],
  inToolCall: boolean,
): Promise<LiveContext> {
  if (revertedFrom && !visible.some(({ id }) => id === revertedFrom))
    throw new Refusal(
      "This chat is undone to before its last compaction. Use /redo, or send a message, first.",
      "conflict",
    );
  const { sent, systems } = adapter.state.part(Requests);
  const asSent = inToolCall ? sent.get(sessionID) : undefined;
  const messages =
    asSent ?? (await foldMessages(adapter, sessionID, before(await preview(adapter, sessionID), revertedFrom)));
  const standing = before(visible, revertedFrom);
  const handle: Prefix = { id: randomUUID(), messages, system: systems.get(sessionID) };
  const newest = standing.at(-1);
  return {
    tokens: estimateTokens(messages, standing, readFolds(stored)),
    through: newest && sortableID(newest),
    handle,
  };
}
