// Claude Code's transcripts, in the terms of our own chats. Their lines form a tree, since a rewind branches it.
import { z } from "zod";
import type { Message, Part, ToolCall } from "../../host/types.ts";
import { type ByteSpan, lenient, type OnProgress, readBack, readLines, type Transcript, text } from "./lines.ts";

const flag = lenient(z.boolean());

const blockSchema = z.object({
  type: z.string(),
  text,
  id: text,
  name: text,
  input: lenient(z.record(z.string(), z.unknown())),
  tool_use_id: text,
  content: z.union([z.string(), z.array(z.object({ text }))]).catch(""),
  is_error: flag,
  source: lenient(z.object({ media_type: text })),
});
type Block = z.infer<typeof blockSchema>;

/** Stands for the id of a command that the user ran with `!`. It is stored as text, and with no exit code. */
const USERS_CALL = "!";

function toBlock(words: string): Block {
  const command = /^<bash-input>(.*)<\/bash-input>$/s.exec(words)?.[1];
  if (command) return { type: "tool_use", id: USERS_CALL, name: "bash", input: { command }, content: "" };
  if (!words.startsWith("<bash-stdout>")) return { type: "text", text: words, content: "" };
  const content = words.replace(/(?:<\/?bash-std(?:out|err)>)+/g, "\n").trim();
  return { type: "tool_result", tool_use_id: USERS_CALL, content };
}

const contentSchema = z.union([z.string().transform((words) => [toBlock(words)]), z.array(blockSchema)]);

export const claudeLine = z.object({
  type: z.string(),
  subtype: text,
  uuid: text,
  parentUuid: z.string().nullish(),
  logicalParentUuid: text,
  timestamp: text,
  cwd: text,
  teamName: text,
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  isApiErrorMessage: flag,
  customTitle: text,
  aiTitle: text,
  summary: text,
  message: z.object({ id: text, model: text, content: contentSchema }).optional(),
  /** Holds what the user typed while the model was at work. */
  attachment: lenient(z.object({ type: z.literal("queued_command"), prompt: contentSchema })),
  /** Older releases have no `attachment`, and note such words only as they enter and leave a queue. */
  operation: text,
  content: lenient(contentSchema),
});
type ClaudeLine = z.infer<typeof claudeLine>;

/** A line's parent is looked for among at least this many lines before it. */
const REMEMBERED_LINES = 100_000;
const CHAT_TYPES = new Set(["user", "assistant", "attachment"]);
/** Types of line that say nothing in the chat, and do not count as skipped. */
const OTHER_TYPES =
  /^(?:system|progress|summary|tag|mode|pr-link|bridge-session|last-prompt|queue-operation|permission-mode|worktree-state|content-replacement|(?:custom|ai)-title|agent-\w+|\w[\w-]*-snapshot)$/;
const TOOL_NAMES: Record<string, string> = { agent: "task", askuserquestion: "question", multiedit: "edit" };
const REFUSAL = /^The user doesn't want to proceed with this tool use\.(?:.*?the user said:\s*(.*))?/s;
/** Blocks that the tool, or an editor around it, puts before the user's words. */
const PREFACE = /^(?:\s*<(system[-_]\w+|ide_\w+)>.*?<\/\1>)+/s;
const NOT_TYPED =
  /^(?:<(?:local-command-|(?:task|agent)-notification|bash-|[\w-]+-hook>|tick>|goal>)|Operation stopped by hook: |\[Request interrupted)/;
const SKILL = /^Base directory for this skill: (.*)/;

/** A subagent's lines are in the same file, or in one like it. */
export const isOwn = ({ isSidechain, teamName }: ClaudeLine): boolean => !isSidechain && !teamName;
const isResult = ({ type }: Block): boolean => type === "tool_result";
const firstString = (...values: unknown[]): string | undefined => values.find((value) => typeof value === "string");
const asNumber = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined);

function readEdits(file: string, input: Record<string, unknown>): ToolCall["edits"] {
  return (Array.isArray(input.edits) ? input.edits : [input]).map((edit) => ({
    file,
    before: firstString(edit?.old_string),
    after: firstString(edit?.new_string, edit?.content, edit?.new_source) ?? "",
  }));
}

function toToolCall({ id, name: given = "", input = {} }: Block, result?: Block): ToolCall {
  const name = TOOL_NAMES[given.toLowerCase()] ?? given.toLowerCase();
  const { content = "" } = result ?? {};
  const whole = typeof content === "string" ? content : content.map((block) => block.text ?? "").join("\n");
  const [own = ""] = whole.split("\n<system-reminder>", 1);
  const output = name === "read" ? own.replace(/^ *(\d+)[→\t]/gm, "$1: ") : own;
  const file = firstString(input.file_path, input.notebook_path);
  const refused = result?.is_error ? REFUSAL.exec(output) : null;
  // A command that ran and failed is, to our host, a call that is done.
  const hasCode = name === "bash" && result && id !== USERS_CALL;
  const exitCode = hasCode ? Number(result.is_error ? /^Exit code (\d+)/.exec(output)?.[1] : 0) : NaN;
  const state = !result ? "running" : result.is_error && Number.isNaN(exitCode) ? "failed" : "done";
  const isEdit = /^(?:edit|write|notebookedit)$/.test(name);
  const files = file && state === "done" ? [file] : [];
  const range = { offset: asNumber(input.offset), limit: asNumber(input.limit) };
  return {
    type: "tool",
    name,
    input,
    output,
    state,
    permission: isEdit ? "edit" : name,
    subject: firstString(input.command, file, input.pattern, input.description, input.url, input.query, input.skill),
    folder: firstString(input.path),
    read: name === "read" ? files : [],
    changed: isEdit ? files : [],
    edits: isEdit && files[0] ? readEdits(files[0], input) : undefined,
    range: name === "read" && (range.offset || range.limit) ? range : undefined,
    exitCode: Number.isNaN(exitCode) ? undefined : exitCode,
    refusal: refused ? (refused[1] ?? "") : undefined,
  };
}

const said = (words: string): Part => ({ type: "text", text: words, synthetic: false });
const added = (words: string): Part => ({ type: "text", text: words, synthetic: true });

function readUserText(whole: string, { isMeta }: ClaudeLine): Part[] {
  const source = isMeta ? SKILL.exec(whole)?.[1] : undefined;
  if (source) return [{ type: "text", text: whole, synthetic: true, instructions: [{ source, text: whole }] }];
  const preface = PREFACE.exec(whole)?.[0] ?? "";
  const words = whole.slice(preface.length).trim();
  const tagged = (tag: string): string => words.split(`<${tag}>`, 2)[1]?.split(`</${tag}>`, 1)[0] ?? "";
  // The tool's own commands have their name first. With no arguments, as in `/clear`, they ask nothing of the model.
  const isControl = words.startsWith("<command-name>") && !tagged("command-args").trim();
  if (isMeta || !words || isControl || NOT_TYPED.test(words)) return [added(whole)];
  const command =
    /^<command-(?:message|name)>/.test(words) && `${tagged("command-name")} ${tagged("command-args")}`.trim();
  return [...(preface ? [added(preface)] : []), said(command || words)];
}

function readBlock(block: Block, line: ClaudeLine, results: Block[]): Part[] {
  const { type, text: words = "", source, input } = block;
  if (type === "text") return line.type === "assistant" ? [said(words)] : readUserText(words, line);
  if (type === "image" || type === "document") return [{ type: "file", mime: source?.media_type ?? type, url: "" }];
  if (type !== "tool_use") return [];
  const at = results.findIndex(({ tool_use_id }) => tool_use_id === block.id);
  const call = toToolCall(block, at < 0 ? undefined : results.splice(at, 1)[0]);
  // A plan is put to the user through a tool, and is the reply that they answer.
  return typeof input?.plan === "string" ? [said(input.plan), { ...call, input: {}, output: "" }] : [call];
}

/** The lines of one step, oldest first. */
export function toMessages(lines: ClaudeLine[]): Message[] {
  const blocksOf = ({ message, attachment, content }: ClaudeLine): Block[] =>
    message?.content ?? attachment?.prompt ?? content ?? [];
  const results = lines.flatMap(blocksOf).filter(isResult);
  const messages: Message[] = [];
  for (const line of lines) {
    const role = line.type === "assistant" || line.isCompactSummary ? "assistant" : "user";
    const base = { id: line.uuid ?? "", time: Date.parse(line.timestamp ?? "") || 0, role } as const;
    const parts = blocksOf(line).flatMap((block) => readBlock(block, line, results));
    const last = messages.at(-1);
    if (line.isApiErrorMessage) messages.push({ ...base, parts: [], error: blocksOf(line)[0]?.text });
    // The tool itself wrote it, to keep the roles in turn.
    else if (line.message?.model === "<synthetic>" || parts.length === 0) continue;
    else if (last?.role === role) last.parts.push(...parts);
    else messages.push({ ...base, parts, summary: line.isCompactSummary });
  }
  return messages;
}

/** A message of the user's, or one answer of the model's with its tool results. Each block of it is a line. */
interface ClaudeStep {
  parent?: ClaudeStep;
  answerID?: string;
  spans: ByteSpan[];
}

/** Follows rewinds and compactions, and leaves out subagents' lines. */
export async function readClaudeTranscript(file: string, onProgress?: OnProgress): Promise<Transcript> {
  let [recent, older] = [new Map<string, ClaudeStep | undefined>(), new Map<string, ClaudeStep | undefined>()];
  let latest: ClaudeStep | undefined;
  let customTitle: string | undefined;
  const queue: ByteSpan[] = [];
  let hasAttachments = false;

  /** Queued words join the running turn on "remove". On "dequeue" they start a turn, and get a line of their own. */
  function followQueue({ operation, content }: ClaudeLine, span: ByteSpan): void {
    // The tool's own notices, and commands, wait in the same queue, but the user's words pass them.
    const waits = /^(?:<task-notification|\{"task_id"|\/[\w:-]+(?:\s|$))/.test(content?.[0]?.text ?? "");
    if (operation === "enqueue" && !waits) queue.push(span);
    else if (operation === "remove") latest?.spans.push(...queue.splice(0, 1));
    else if (operation !== "enqueue") queue.splice(0, operation === "dequeue" ? 1 : Infinity);
  }

  /** A published copy may lack the line that another names. What came just before stands in for it. */
  function findParent({ parentUuid, logicalParentUuid, subtype }: ClaudeLine): ClaudeStep | undefined {
    const id = parentUuid ?? logicalParentUuid;
    if (!id) return parentUuid === null && subtype !== "compact_boundary" ? undefined : latest;
    const known = [recent, older].find((steps) => steps.has(id));
    return known ? known.get(id) : latest;
  }

  async function* messages(): AsyncGenerator<Message> {
    const steps: ClaudeStep[] = [];
    for (let step = latest; step; step = step.parent) steps.push(step);
    for await (const [lines] of readBack(file, steps, claudeLine))
      yield* toMessages(lines.filter(({ operation }) => !(operation && hasAttachments))).reverse();
  }

  const transcript: Transcript = { skipped: 0, messages };
  for await (const { value, span } of readLines(file, onProgress)) {
    const line = claudeLine.safeParse(value).data;
    if (!line || !(CHAT_TYPES.has(line.type) || OTHER_TYPES.test(line.type))) transcript.skipped++;
    if (!line || !isOwn(line)) continue;
    if (line.operation) followQueue(line, span);
    hasAttachments ||= !!line.attachment;
    let step = findParent(line);
    if (CHAT_TYPES.has(line.type)) {
      const answerID = line.message?.id;
      const continues = answerID ? answerID === step?.answerID : line.message?.content.some(isResult);
      if (step && continues) step.spans.push(span);
      else step = { parent: step, answerID, spans: [span] };
      latest = step;
    }
    if (recent.size === REMEMBERED_LINES) [recent, older] = [new Map(), recent];
    if (line.uuid) recent.set(line.uuid, step);
    customTitle = line.customTitle ?? customTitle;
    transcript.title = customTitle ?? line.aiTitle ?? line.summary ?? transcript.title;
    transcript.directory ??= line.cwd;
  }
  return transcript;
}
