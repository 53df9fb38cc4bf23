// A chat as a list of items: things said, tool calls, results of forks and instructions.
import path from "node:path";
import contextText from "../../../prompts/context.md" with { type: "text" };
import { asInput } from "../../host/tool-calls.ts";
import type { Instructions, Message, Part, TextPart, ToolCall } from "../../host/types.ts";
import { isInside, toPosix } from "../../util/paths.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { listSome } from "../../util/text.ts";
import { storedReports } from "../fork-reports.ts";
import { spokenText } from "../render.ts";
import type { CallFilter } from "./access.ts";

export const say = loadPhrases(contextText);

export const LABELS = [
  "user",
  "assistant",
  "summary",
  "fork",
  "instructions",
  "shell",
  "edit",
  "read",
  "tool",
] as const;

export interface ChatItem {
  label: (typeof LABELS)[number];
  /** Short lines above the text, such as a command and its exit code. The text is cut before they are. */
  facts: string[];
  text: string;
  /** The file that was read or edited: relative to the root, or absolute if it is outside. */
  file?: string;
  call?: ToolCall;
  /** Asked only of an item that is about to be shown, since it reads the whole text. */
  mayQuote?(): boolean;
  /** The text once `safeText` has redacted it. */
  safe?: Promise<string>;
  /** The briefing already shows all of it. */
  isTold?: boolean;
}

/** Files are named from `root`, and what `filter` refuses is left out. */
interface ItemScope {
  root: string;
  filter?: CallFilter;
}

/** Nothing further back in a chat is read. */
export const MOST_MESSAGES = 5000;
const READ_LIMIT = 2000;
/** The todo list has its own place, and a search of the chat holds nothing new. */
const UNINFORMATIVE_TOOLS = new Set(["todowrite", "todoread", "read_session"]);
const FORK_TOOLS = new Set(["fork_session", "fork_race", "fork_control"]);
const LOOKING_ACTIONS = new Set<unknown>(["list", "diff", "cost", "ratings"]);

export function nameFile(file: string, root: string): string {
  return path.isAbsolute(file) && isInside(root, file) ? toPosix(path.relative(root, file)) || "." : file;
}

/** A file with the lines that were read, such as `a.ts:10-20`, which the `files` argument takes too. */
function nameRead(file: string, { range }: ToolCall): string {
  const { offset = 1, limit = READ_LIMIT } = range ?? {};
  return range ? `${file}:${offset}-${offset + limit - 1}` : file;
}

function describeEnding({ state, exitCode }: ToolCall): string {
  if (state === "failed" || exitCode === null) return say("did-not-finish");
  return exitCode === undefined ? say("ran") : say("exit", { code: exitCode });
}

/** The lines that both texts begin and end with are shown once. */
function formatEdit({ before, after }: NonNullable<ToolCall["edits"]>[number]): string {
  if (before === undefined) return after;
  const [old, now] = [before.split("\n"), after.split("\n")];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const mark = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line);
  return [
    ...mark(" ", now.slice(0, head)),
    ...mark("-", old.slice(head, old.length - tail)),
    ...mark("+", now.slice(head, now.length - tail)),
    ...mark(" ", now.slice(now.length - tail)),
  ].join("\n");
}

function readCall(call: ToolCall, { root, filter }: ItemScope): ChatItem[] {
  const { name, permission = name, subject = "", state, refusal, output, edits, folder, read, changed } = call;
  // What the user picks in the question tool is a decision of theirs, and its output repeats the question.
  if (name === "question" && state === "done") return [{ label: "user", facts: [], text: output }];
  if (state === "running" || UNINFORMATIVE_TOOLS.has(name)) return [];
  const isAllowed = filter?.allowsCall(call) ?? true;
  const what = `${name} ${isAllowed ? nameFile(subject, root) : ""}`.trim();
  if (refusal !== undefined) return [{ label: "user", facts: [say("refused", { what })], text: refusal }];
  if (!isAllowed) return [];
  const item = (label: ChatItem["label"], fact: string, text = output): ChatItem => {
    return { label, facts: [fact], text, call, mayQuote: filter && (() => filter.allowsText(call)) };
  };
  const where = folder && nameFile(folder, root) !== "." ? ` (in ${nameFile(folder, root)})` : "";
  if (permission === "bash") return [item("shell", `${subject}${where} → ${describeEnding(call)}`)];
  if (edits)
    return edits.map((edit) => {
      const file = nameFile(edit.file, root);
      return { ...item("edit", file, formatEdit(edit)), file };
    });
  // A stored call may name its files and lack its edits.
  const file = [...changed, ...read].map((one) => nameFile(one, root))[0];
  if (file) return [{ ...item(changed[0] ? "edit" : "read", nameRead(file, call)), file }];
  return [item("tool", `${what}${where}${state === "failed" ? ` → ${describeEnding(call)}` : ""}`)];
}

function readInstructions({ source, text }: Instructions, { root, filter }: ItemScope): ChatItem[] {
  const isAllowed = !filter || (path.isAbsolute(source) ? filter.allowsFile(source) : filter.allowsSkill(source));
  return isAllowed ? [{ label: "instructions", facts: [nameFile(source, root)], text }] : [];
}

const spoken = (label: ChatItem["label"], text: string): ChatItem[] => (text ? [{ label, facts: [], text }] : []);

/** Forks' results, in a call of our tools or a delivery. One that was stored with no data is given as its text. */
function readReports(part: TextPart | ToolCall): ChatItem[] {
  const toItem = (text = "", facts: string[] = []): ChatItem => ({ label: "fork", facts, text });
  const reports = storedReports(part);
  if (reports)
    return reports.map(({ id, task, facts, summary }) => toItem(summary, [task ? `${id}: ${task}` : id, ...facts]));
  if (part.type === "text") return part.delivered ? [toItem(part.text)] : [];
  return part.state === "done" && !LOOKING_ACTIONS.has(asInput(part.input).action) ? [toItem(part.output)] : [];
}

function readPart(part: Part, message: Message, scope: ItemScope): ChatItem[] {
  if (part.type === "file") return [];
  const instructions = (part.instructions ?? []).flatMap((one) => readInstructions(one, scope));
  if (part.type === "text" && part.synthetic) return [...readReports(part), ...instructions];
  if (part.type === "text") return message.role === "user" ? [] : spoken("assistant", part.text.trim());
  // Forks that start together must be told the same, whichever of their calls has returned.
  if (FORK_TOOLS.has(part.name)) return message.open ? [] : readReports(part);
  return part.name === "skill" && part.instructions ? instructions : [...readCall(part, scope), ...instructions];
}

function readUser(message: Message): ChatItem[] {
  const text = spokenText(message);
  const names = message.parts.flatMap((part) =>
    part.type === "file" ? [part.filename ? `${part.filename} (${part.mime})` : part.mime] : [],
  );
  const facts = names.length > 0 ? [say("attached", { names: listSome(names, 12) })] : [];
  return text || facts.length > 0 ? [{ label: "user", text, facts }] : [];
}

/** Newest first. */
export function readItems(message: Message, scope: ItemScope): ChatItem[] {
  if (message.summary) return spoken("summary", spokenText(message));
  const items = message.parts.flatMap((part) => readPart(part, message, scope));
  return [...items, ...(message.role === "user" ? readUser(message) : [])].reverse();
}

const SHORT_ANSWER = 400;
const OFFERS_CHOICE = /[?？]|\b(?:option|approach|alternative)s?\b/i;
const MAKES_CHOICE = /\b(?:option|go with|go for|first|second|third|latter|former)\b|^(?:yes|no|ok|okay|sure)\b/i;
const NAMES_LETTER = /\b[B-E]\b|\bA\b(?! [a-z])/;

type Exchange = { answer: ChatItem; reply: ChatItem };

/** Each item of the user's that follows a reply, with that reply. Newest first, as `items` are. */
export function listExchanges(items: ChatItem[]): Exchange[] {
  const said = items.filter(({ label }) => label === "user" || label === "assistant");
  return said.flatMap((answer, index) => {
    const reply = said[index + 1];
    return answer.label === "user" && reply?.label === "assistant" ? [{ answer, reply }] : [];
  });
}

/** Whether the user's words, such as "go with B", seem to mean little without the reply before them. */
export function leansOnReply({ answer, reply }: Exchange): boolean {
  const opening = answer.text.slice(0, SHORT_ANSWER);
  if (MAKES_CHOICE.test(opening) || NAMES_LETTER.test(opening)) return true;
  return answer.text.length <= SHORT_ANSWER && OFFERS_CHOICE.test(reply.text);
}
