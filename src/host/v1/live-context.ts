// What a session's model sees, in the form in which the host builds its requests.
import type { Message as Info, Part } from "@opencode-ai/sdk/v2/client";
import { applyFolds, correctCount, type Folds, isSigned, type MessageForm, readFolds, wordsOf } from "../folds.ts";
import { toUsage } from "../sessions.ts";
import type { LiveContext } from "../types.ts";
import { isSummary, type RawMessage, readStanding } from "./messages.ts";
import type { Adapter } from "./state.ts";

/** A message that is sent but not stored. Its `info` is borrowed from one that is, for other plugins to read. */
type MadeUp = RawMessage & { madeUp?: true };

export function makeUp({ info }: RawMessage, role: Info["role"], id: string, text: string): MadeUp {
  const part: Part = { type: "text", text, synthetic: true, id: `prt_${id}`, sessionID: info.sessionID, messageID: id };
  const borrowed = { ...info, id, role, error: undefined, summary: undefined } as Info;
  return { info: borrowed, parts: [part], madeUp: true };
}

const FORM: MessageForm<RawMessage> = {
  idOf: ({ info }) => info.id,
  isStep: ({ info }) => info.role === "assistant",
  standIn: (fold, replaced) => [
    makeUp(replaced[0], "user", fold.requests[0] ?? "", wordsOf(fold)),
    makeUp(replaced.findLast(FORM.isStep) ?? replaced[0], "assistant", fold.steps.last, fold.reply),
  ],
  withoutSignedThinking: ({ info, parts }) => ({
    info,
    parts: parts.filter((part) => part.type !== "reasoning" || !isSigned(part.metadata)),
  }),
};

export function foldMessages(messages: RawMessage[], folds: Folds | undefined, cutOff?: Folds["list"]): RawMessage[] {
  return folds ? applyFolds(messages, folds, FORM, cutOff) : messages;
}

/** Until the first fold or compaction, a request holds all of its chat. */
export const isWholeHistory = (messages: MadeUp[]): boolean =>
  !messages.some(({ info, madeUp }) => madeUp || isSummary(info));

/** What the model sees of a history given newest first: the last compaction, the turns it kept, and all since. */
export async function selectLive(newestFirst: AsyncIterable<RawMessage>): Promise<RawMessage[]> {
  const seen: RawMessage[] = [];
  const summarised = new Set<string>();
  let compaction: { at: number; keptFrom: string } | undefined;
  for await (const message of newestFirst) {
    seen.push(message);
    const { info, parts } = message;
    if (compaction) {
      if (info.id === compaction.keptFrom) break;
    } else if (isSummary(info)) summarised.add(info.parentID);
    else if (summarised.has(info.id)) {
      const keptFrom = parts.find((part) => part.type === "compaction")?.tail_start_id;
      if (!keptFrom || keptFrom === info.id) break;
      compaction = { at: seen.length, keptFrom };
    }
  }
  const kept = compaction ? seen.splice(compaction.at).reverse() : [];
  seen.reverse();
  const afterSummary = seen.findIndex(({ info }) => isSummary(info)) + 1;
  return [...seen.slice(0, afterSummary), ...kept, ...seen.slice(afterSummary)];
}

/** An open tool call would read as interrupted, and half a thought has no signature that a provider would take. */
export function withoutOpenWork(message: RawMessage): RawMessage {
  if (message.info.role !== "assistant" || message.info.time.completed) return message;
  const parts = message.parts.filter((part) => {
    if (part.type === "tool") return part.state.status === "completed" || part.state.status === "error";
    if (part.type === "text") return part.text !== "";
    return part.type !== "reasoning" || part.time.end !== undefined;
  });
  const saysSomething = parts.some((part) => part.type === "text" || part.type === "tool");
  return { info: message.info, parts: saysSomething ? parts : [] };
}

/** After a compaction the list is not in time order. */
export function newestID(messages: RawMessage[]): string | undefined {
  return messages.reduce<string | undefined>((id, { info }) => (!id || info.id > id ? info.id : id), undefined);
}

const CHARACTERS_PER_TOKEN = 4;

function lengthOf({ parts }: RawMessage): number {
  return parts.reduce((sum, part) => {
    if (part.type === "text" || part.type === "reasoning") return sum + part.text.length;
    if (part.type !== "tool" || part.state.status !== "completed") return sum;
    const input = Object.values(part.state.input).reduce<number>((total, value) => total + String(value).length, 0);
    return sum + input + (part.state.time.compacted ? 0 : part.state.output.length);
  }, 0);
}

/** The provider's last count plus a guess at what came after it, and never less than a guess at the whole. */
function estimateTokens(messages: RawMessage[], folded: RawMessage[], folds: Folds | undefined): number {
  const guess = (some: RawMessage[]): number =>
    some.reduce((sum, message) => sum + lengthOf(message), 0) / CHARACTERS_PER_TOKEN;
  const compactedAt = messages.find(({ info }) => isSummary(info))?.info.id ?? "";
  const counted = messages.findLastIndex(
    ({ info, madeUp }: MadeUp) =>
      info.role === "assistant" && !madeUp && info.id > compactedAt && toUsage(info).tokens > 0,
  );
  const info = messages[counted]?.info;
  const count = info?.role === "assistant" ? correctCount(folds, info.id, toUsage(info).tokens) : 0;
  const reported = info ? count + guess(messages.slice(counted)) : 0;
  return Math.ceil(Math.max(reported, guess(folded)));
}

/** The last request as it was before any folding, with its unstored reminders, and whatever has been stored since. */
async function readLive({ connection, state }: Adapter, sessionID: string): Promise<RawMessage[]> {
  const sent = state.sentMessages.get(sessionID) ?? [];
  const sentThrough = newestID(sent);
  const since: RawMessage[] = [];
  if (sentThrough) {
    for await (const message of readStanding(connection, sessionID)) {
      if (message.info.id === sentThrough) return [...sent, ...since.reverse().map(withoutOpenWork)];
      if (isSummary(message.info) || message.info.id < sentThrough) break;
      since.push(message);
    }
  }
  return (await selectLive(readStanding(connection, sessionID))).map(withoutOpenWork);
}

/** A tool call brings the very request that it answers, as `sent`. A command may come at any time. */
export async function readLiveContext(adapter: Adapter, sessionID: string, sent?: RawMessage[]): Promise<LiveContext> {
  const messages = sent ? [...sent] : await readLive(adapter, sessionID);
  const folds = sent ? undefined : readFolds(await adapter.host.stored(sessionID));
  const handle = foldMessages(messages, folds);
  return { tokens: estimateTokens(messages, handle, folds), through: newestID(messages), handle };
}
