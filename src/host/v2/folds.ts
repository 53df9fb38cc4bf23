// Folds in the form in which the host builds its requests.
import foldText from "../../../prompts/fold.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { elide, oneLine } from "../../util/text.ts";
import { applyFolds, asFolded, type Folds, isSigned, type MessageForm, readFolds, stepID, wordsOf } from "../folds.ts";
import type { Message, Part } from "../types.ts";
import { type ModelMessage, makeUp, withContent } from "./messages.ts";
import type { Adapter } from "./state.ts";

const say = loadPhrases(foldText);
/** As much as the host keeps. */
const OUTPUT_BYTES = 2000;

const FORM: MessageForm<ModelMessage> = {
  idOf: ({ id }) => id,
  isStep: ({ role }) => role === "assistant",
  isLasting: ({ role }) => role === "system",
  standIn: (fold) => [
    makeUp("user", fold.requests[0], wordsOf(fold)),
    makeUp("assistant", fold.steps.last, fold.reply),
  ],
  withoutSignedThinking(step) {
    const content = step.content.filter((part) => part.type !== "reasoning" || !isSigned(part.providerMetadata));
    return withContent(step, content);
  },
};

function renderPart({ role }: Message, part: Part): string {
  if (part.type === "text") return `[${role === "user" ? "User" : "Assistant"}]: ${part.text}`;
  if (part.type === "file") return `[Attached ${part.mime}: ${part.filename ?? "file"}]`;
  if (part.refusal)
    return say("refused", { call: oneLine(`${part.name} ${part.subject ?? ""}`), reason: part.refusal });
  const result = elide(part.output, OUTPUT_BYTES);
  return `[Assistant tool call]: ${part.name}(${JSON.stringify(part.input)})\n[Tool result]: ${result}`;
}

/**
 * The host keeps the turns from `from` to its latest compaction as text, which it takes from the stored messages.
 * This is that text with the folds in it, or undefined if there are none.
 */
async function foldKeptTurns(history: AsyncIterable<Message>, folds: Folds, from: string): Promise<string | undefined> {
  const first = folds.list.findLast(({ requests }) => requests.includes(from))?.requests[0] ?? from;
  const kept: Message[] = [];
  let isBefore = false;
  for await (const message of history) {
    if (isBefore && !message.summary) kept.push(message);
    isBefore ||= message.summary === true;
    if (stepID(message) === first) break;
  }
  if (!kept.some((message) => stepID(message) === first)) return undefined;
  const folded = await Array.fromAsync(asFolded(kept, folds));
  if (folded.every((message, index) => message === kept[index])) return undefined;
  const rendered = folded.reverse().flatMap((message) => message.parts.map((part) => renderPart(message, part)));
  return rendered.join("\n\n");
}

export async function foldMessages(adapter: Adapter, sessionID: string, all: ModelMessage[]): Promise<ModelMessage[]> {
  const { host, state } = adapter;
  const folds = readFolds(await host.stored(sessionID));
  const [first] = all;
  if (!folds || !first) return all;
  // A compaction's message ends with the latest turns as text, and its metadata has that text alone.
  const { id = "", metadata: { recent, keepID } = {} } = first;
  if (typeof recent !== "string" || typeof keepID !== "string") return applyFolds(all, folds, FORM);
  if (!state.keptTurns.has(id)) state.keptTurns.set(id, await foldKeptTurns(host.transcript(sessionID), folds, keepID));
  const folded = state.keptTurns.get(id) ?? recent;
  const content = first.content.map((part) =>
    part.type === "text" ? { ...part, text: part.text.replace(recent, () => folded) } : part,
  );
  return applyFolds(all.with(0, withContent(first, content)), folds, FORM);
}
