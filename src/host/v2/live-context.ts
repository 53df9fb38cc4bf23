// What a session's model sees, in the form in which the host builds its requests.
import type { SessionContext } from "@opencode/plugin/promise/session";
import { messageOf, Refusal } from "../../util/errors.ts";
import { correctCount, type Folds, readFolds } from "../folds.ts";
import { markOn } from "../marks.ts";
import { toUsage } from "../sessions.ts";
import type { LiveContext, SessionInfo } from "../types.ts";
import type { RawMessage } from "./api.ts";
import { foldMessages } from "./folds.ts";
import { type ModelMessage, sortableID, withContent } from "./messages.ts";
import type { Adapter, V2State } from "./state.ts";

/** A `LiveContext`'s handle. */
export interface Prefix {
  id: string;
  messages: ModelMessage[];
  /** From the session's latest request, with the agent and model that it was for. */
  system?: { speaker: string; parts: SessionContext["system"] };
  /** Made once for all the forks that share it. */
  saved?: Promise<void>;
  redacted?: ModelMessage[];
}

export const speakerOf = ({ agent, model }: SessionContext): string => `${agent} ${model.providerID}/${model.id}`;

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

/** The `generate` hook. Throwing keeps a preview's request from being sent. */
export function catchPreview({ previews }: V2State, request: SessionContext): void {
  const [part] = request.messages.at(-1)?.content ?? [];
  if (part?.type !== "text" || !previews.has(part.text)) return;
  addInstructions(request);
  previews.set(part.text, request.messages.slice(0, -1));
  throw new Error("opencode-boomerang only needed the session's context, and sends no request.");
}

/** Has the host build a request from the stored messages, which it does without the step that is still open. */
async function preview({ context, state: { previews } }: Adapter, sessionID: string): Promise<ModelMessage[]> {
  const prompt = crypto.randomUUID();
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
  const reported = counted?.type === "assistant" ? toUsage(counted).tokens : 0;
  return Math.max(correctCount(folds, counted?.id ?? "", reported), Math.ceil(text.length / CHARACTERS_PER_TOKEN));
}

/** The host still lists the messages that the user has undone. */
function before<T extends { id?: string }>(messages: T[], undoneFrom: string | undefined): T[] {
  const end = undoneFrom ? messages.findIndex(({ id }) => id === undoneFrom) : -1;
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
  const { sentMessages, sentSystem } = adapter.state;
  const asSent = inToolCall ? sentMessages.get(sessionID) : undefined;
  const messages =
    asSent ?? (await foldMessages(adapter, sessionID, before(await preview(adapter, sessionID), revertedFrom)));
  const standing = before(visible, revertedFrom);
  const handle: Prefix = { id: crypto.randomUUID(), messages, system: sentSystem.get(sessionID) };
  const newest = standing.at(-1);
  const tokens = estimateTokens(messages, standing, readFolds(stored));
  return { tokens, through: newest && sortableID(newest), handle };
}
