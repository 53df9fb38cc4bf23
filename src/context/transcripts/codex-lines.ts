// What the lines of a Codex rollout say, in the terms of our own chats.
import { z } from "zod";
import { asInput, type Input, type ToolNames, toToolCall } from "../../host/tool-calls.ts";
import type { Message, Part, ToolCall } from "../../host/types.ts";
import { parseJson } from "../../util/json.ts";
import { quoteShell } from "../../util/shell.ts";
import { lenient, text } from "./lines.ts";

const blocksSchema = z.array(z.object({ type: text, text })).catch([]);

/** Stands before a command's output. Left in, it would make a search that found nothing look like a failure. */
const HEADER =
  /^(?:(?:Chunk ID:|Wall time:|Exit code:|Process|Original token count:|Total output lines:) .*\n)+Output:\n/;

/** `terminal` is where a command goes on that has outlasted its call. */
type CallOutput = { text: string; exit?: number; terminal?: string };

function readOutput(output: unknown): CallOutput {
  const blocks = Array.isArray(output) ? blocksSchema.parse(output).map((block) => block.text ?? "") : [];
  const whole = typeof output === "string" ? output : String(asInput(output).content ?? blocks.join("\n"));
  const wrapped = whole.startsWith('{"output"') ? asInput(parseJson(whole)) : {};
  const stated = /^(?:Exit code:|Process exited with code) (-?\d+)$/m.exec(whole.slice(0, 300))?.[1];
  const exit = Number(asInput(wrapped.metadata).exit_code ?? stated);
  const own = typeof wrapped.output === "string" ? wrapped.output : whole.replace(HEADER, "");
  const terminal = /^Process running with session ID (\d+)$/m.exec(whole.slice(0, 300))?.[1];
  return { text: own, exit: Number.isNaN(exit) ? undefined : exit, terminal };
}

const payloadSchema = z.object({
  type: text,
  role: text,
  content: blocksSchema,
  message: text,
  name: text,
  call_id: text,
  arguments: text,
  input: text,
  action: z.unknown().optional(),
  output: z.unknown().transform(readOutput).default({ text: "" }),
  item: lenient(z.object({ type: text, content: blocksSchema })),
  num_turns: z.number().catch(0),
  thread_name: text,
  // These are of `session_meta`.
  id: text,
  cwd: text,
  parent_thread_id: text,
  source: z.unknown().optional(),
  history_base: lenient(z.object({ thread_id: z.string(), end_byte_offset: z.number() })),
});
type Payload = z.infer<typeof payloadSchema>;

/** Older releases of Codex wrote items bare, with no `payload` around them. */
function wrapBare(value: unknown): unknown {
  const { payload, type } = asInput(value);
  const isBare = !payload && /^(?:message|reasoning|\w+_call(?:_output)?)$/.test(String(type));
  return isBare ? { type: "response_item", payload: value } : value;
}

export const codexLine = z.preprocess(
  wrapBare,
  z.object({ timestamp: text, type: z.string(), payload: payloadSchema }),
);
export type CodexLine = z.infer<typeof codexLine>;

const CALLS = /^(?:function|custom_tool|local_shell|web_search)_call$/;
const OUTPUTS = /^(?:function|custom_tool)_call_output$/;
const SHELLS = /^(?:shell|shell_command|exec_command|container\.exec|local_shell_call)$/;
const NAMES: ToolNames = {
  shell: "bash",
  patch: "apply_patch",
  delegate: "spawn_agent",
  file: "path",
  resume: "",
  knowsHome: false,
};
/** Codex sends these in the user's name. */
const NOT_TYPED =
  /^\s*(?:<\/?(?:environment_context|user_instructions|skill|image)[\s>]|# AGENTS\.md instructions|Warning: (?:apply_patch|The maximum number))/;
/** Its other notes begin with such a tag. A request may too, but only a request is also logged as an event. */
const TAGGED = /^\s*<\/?[a-z]+_\w+[\s>]/;

export const isCall = ({ type, payload }: CodexLine): boolean =>
  type === "response_item" && CALLS.test(payload.type ?? "");
export const isOutput = ({ type, payload }: CodexLine): boolean =>
  type === "response_item" && OUTPUTS.test(payload.type ?? "");

/** What was said, whether the line is the item that the model got or the event that the screen did. */
export function readSpeech({ type, payload }: CodexLine): Pick<Message, "role" | "parts" | "summary"> | undefined {
  const { role, content, message = "", item } = payload;
  if (type === "compacted" && message)
    return { role: "assistant", summary: true, parts: [{ type: "text", text: message, synthetic: false }] };
  const kind = type === "event_msg" ? (item?.type ?? payload.type) : payload.type === "message" && role;
  const speaker = /^(user|assistant|agent)(?:_?message)?$/i.exec(kind || "")?.[1]?.toLowerCase();
  if (!speaker) return undefined;
  const parts = (message ? [{ type: "text", text: message }] : (item?.content ?? content)).flatMap((block): Part[] => {
    if (block.type?.includes("image")) return [{ type: "file", mime: "image", url: "" }];
    if (!block.text) return [];
    const isNote = NOT_TYPED.test(block.text) || (type !== "event_msg" && TAGGED.test(block.text));
    return [{ type: "text", text: block.text, synthetic: speaker === "user" && isNote }];
  });
  return { role: speaker === "user" ? "user" : "assistant", parts };
}

/** A request that begins with a tag is read from its event, since its item looks like a note of Codex's. */
export function isTaggedRequest(line: CodexLine): boolean {
  const speech = readSpeech(line);
  return speech?.role === "user" && speech.parts.some((part) => part.type === "text" && TAGGED.test(part.text));
}

/** The terminal from which a call that types nothing fetches more of a command's output. */
export function polledTerminal({ name, arguments: json = "" }: Payload): string | undefined {
  const { session_id: id, chars } = asInput(name === "write_stdin" && parseJson(json));
  return id === undefined || chars ? undefined : String(id);
}

function readCommand({ command, cmd = command }: Input): string {
  if (!Array.isArray(cmd)) return String(cmd ?? "");
  const words = cmd.map(String);
  const [, flag = "", script = ""] = words;
  return words.length === 3 && /^-(?:l?c|Command)$/.test(flag) ? script : words.map(quoteShell).join(" ");
}

/** As the call of OpenCode's own tool that does the same, where there is one. */
function translate(call: Payload): { name: string; input: Input } {
  const { type = "", name = type, arguments: json, input: raw, action } = call;
  const input: Input = raw === undefined ? asInput(json ? parseJson(json) : action) : { input: raw };
  const [program, argument] = Array.isArray(input.command) ? input.command : [];
  const patch = name === NAMES.patch ? input.input : program === NAMES.patch && argument;
  if (patch) return { name: NAMES.patch, input: { patchText: patch } };
  if (SHELLS.test(name)) return { name: NAMES.shell, input: { command: readCommand(input), workdir: input.workdir } };
  if (name !== "update_plan" || !Array.isArray(input.plan)) return { name, input };
  const todos = input.plan.map(asInput).map(({ step, status }) => ({ content: step, status }));
  return { name: "todowrite", input: { todos } };
}

function readCall(call: Payload, outputs: CallOutput[]): ToolCall {
  const { name, input } = translate(call);
  const [output, exit] = [outputs.map((piece) => piece.text).join(""), outputs.at(-1)?.exit];
  const hasFailed =
    name === NAMES.patch && (!!exit || /^(?:apply_patch verification failed|patch rejected)/.test(output));
  const state = outputs.length > 0 || call.type === "web_search_call" ? (hasFailed ? "failed" : "done") : "running";
  // A command that is still running in its own terminal has no exit code yet.
  const metadata = exit === undefined ? { status: "running" } : { exit };
  return toToolCall(NAMES, { name, input, output, state, metadata });
}

/** The lines of one step, oldest first: a message, or an answer's words and calls with their output. */
export function toMessage(id: string, lines: CodexLine[]): Message {
  const outputs = new Map(lines.filter(isOutput).map(({ payload }) => [payload.call_id, payload.output]));
  const terminalOf = ({ payload }: CodexLine): string | undefined =>
    polledTerminal(payload) ?? outputs.get(payload.call_id)?.terminal;
  // A command and the calls that poll its terminal are one call.
  const groups = Map.groupBy(lines, (line) => (isCall(line) && terminalOf(line)) || line);
  const parts = [...groups.values()].flatMap((group) => {
    const [first] = group;
    if (!first) return [];
    const pieces = group.flatMap(({ payload }) => outputs.get(payload.call_id) ?? []);
    return isCall(first) ? [readCall(first.payload, pieces)] : (readSpeech(first)?.parts ?? []);
  });
  const { role = "assistant", summary } = (lines[0] && readSpeech(lines[0])) ?? {};
  return { id, role, summary, parts, time: Date.parse(lines[0]?.timestamp ?? "") || 0 };
}
