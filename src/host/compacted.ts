// What a compaction leaves needs mending in two ways. Each takes a reading of the history, so it is done once.
import foldText from "../../prompts/fold.md" with { type: "text" };
import { loadPhrases } from "../util/prompts.ts";
import { elide } from "../util/text.ts";
import { asFolded, type Folds, stepID } from "./folds.ts";
import type { Host } from "./host.ts";
import { sourceOf } from "./marks.ts";
import type { Message, Part } from "./types.ts";

const say = loadPhrases(foldText);
/** For what lies between a fork's first message and its latest. A long side chat must still be able to compact. */
const BETWEEN_CHARACTERS = 24_000;
/** As much as the host keeps. */
const OUTPUT_BYTES = 2000;

/** What a fork was asked in the messages that are no longer `inRequest`, word for word. Empty for a subagent. */
export async function recallTask(host: Host, sessionID: string, inRequest: Set<string | undefined>): Promise<string> {
  const session = await host.session(sessionID);
  if (!session?.parentID || sourceOf(session.stored) !== session.parentID) return "";
  const asked: string[] = [];
  for await (const { role, requestID, parts } of host.transcript(sessionID)) {
    if (role !== "user" || inRequest.has(requestID)) continue;
    const text = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
    // 1.x sends a message again after an overflow, and so does a fallback.
    if (text.trim() && text !== asked.at(-1)) asked.push(text);
  }
  let room = BETWEEN_CHARACTERS;
  const kept = asked.map((text, index) => {
    if (index === 0 || index === asked.length - 1) return text;
    room -= text.length;
    return room < 0 ? say("task-gap") : text;
  });
  const [task, ...later] = kept.filter((text, index) => text !== kept[index - 1]).reverse();
  return task ? [say("task", { task }), ...later.map((text) => say("task-later", { text }))].join("\n\n") : "";
}

function renderPart({ role }: Message, part: Part): string {
  if (part.type === "text") return `[${role === "user" ? "User" : "Assistant"}]: ${part.text}`;
  if (part.type === "file") return `[Attached ${part.mime}: ${part.filename ?? "file"}]`;
  const result = elide(part.output, OUTPUT_BYTES);
  return `[Assistant tool call]: ${part.name}(${JSON.stringify(part.input)})\n[Tool result]: ${result}`;
}

/**
 * 2.x keeps the turns from `keptFrom` to its latest compaction as text, which it takes from the stored messages.
 * This is that text with the folds in it, or undefined if there are none.
 */
export async function foldKeptTurns(
  history: AsyncIterable<Message>,
  folds: Folds,
  keptFrom: string,
): Promise<string | undefined> {
  const first = folds.list.findLast(({ requests }) => requests.includes(keptFrom))?.requests[0] ?? keptFrom;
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
  return folded
    .reverse()
    .flatMap((message) => message.parts.map((part) => renderPart(message, part)))
    .join("\n\n");
}
