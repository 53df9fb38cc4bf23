// What the calls of OpenCode's own tools mean. The two hosts differ in a few names.
import { homedir } from "node:os";
import path from "node:path";
import { listSome } from "../util/text.ts";
import type { ToolEnd, ToolStart } from "./extension.ts";
import { markOn } from "./marks.ts";
import type { HostEvent, Instructions, ToolCall, UserAnswer } from "./types.ts";

export type Input = Record<string, unknown>;

export interface ToolNames {
  shell: string;
  patch: string;
  delegate: string;
  /** The argument that names a file tool's file, and the one that names a subagent's session. */
  file: string;
  resume: string;
  /** The host reads `~` in a path as the home folder. */
  knowsHome: boolean;
}

/** A call as either host stores it. */
export interface RawCall extends Pick<ToolCall, "name" | "state" | "output" | "refusal"> {
  input: Input;
  metadata?: Input;
}

const HARMLESS =
  /^(read|grep|glob|list|lsp|skill|question|invalid|execute|todo(read|write)|web(fetch|search)|codesearch|plan_(enter|exit)|fork_(session|race|control)|read_session)$/;
/** GPT models edit through a patch, whose paths are inside its text. */
const PATCH_HEADER = /^(\*\*\* (?:(?:Add|Update|Delete) File|Move to): *)(.+?)(\r?)$/gm;
const FILES_NAMED = 5;

const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const asInput = (value: unknown): Input => (typeof value === "object" && value ? (value as Input) : {});

function splitPatch(patch = ""): { file: string; after: string }[] {
  return [...patch.matchAll(PATCH_HEADER)].map((header, index, all) => ({
    file: header[2] ?? "",
    after: patch.slice(header.index, all[index + 1]?.index).trimEnd(),
  }));
}

function editsOf(names: ToolNames, name: string, input: Input): ToolCall["edits"] {
  if (name === names.patch) return splitPatch(textOf(input.patchText));
  if (name !== "edit" && name !== "write") return undefined;
  const file = textOf(input[names.file]);
  return file ? [{ file, before: textOf(input.oldString), after: textOf(input.newString ?? input.content) ?? "" }] : [];
}

function subjectOf({ command, filePath, pattern, path, description, url, query, name, id, patchText }: Input): string {
  const patched = splitPatch(textOf(patchText)).map(({ file }) => file);
  const given = [command, filePath, pattern, description, url, query, path, name, id].map(textOf).find(Boolean);
  return given ?? listSome(patched, FILES_NAMED);
}

/** The host joins them, each under a line that names its path. `paths` tells those lines from the files' own text. */
export function splitInstructions(text: string, paths: unknown): Instructions[] | undefined {
  const found = listOf(paths).flatMap((source) => {
    const heading = `Instructions from: ${source}\n`;
    const at = text.lastIndexOf(heading);
    return at < 0 ? [] : [{ source: String(source), at, start: at + heading.length }];
  });
  if (found.length === 0) return undefined;
  return found.map(({ source, start }, index) => ({ source, text: text.slice(start, found[index + 1]?.at).trim() }));
}

function answersOf({ questions }: Input, { answers }: Input): UserAnswer[] {
  return listOf(questions).flatMap((one, index) => {
    const answer = listOf(listOf(answers)[index]).join(", ");
    return answer ? [{ question: textOf(asInput(one).question) ?? "", answer }] : [];
  });
}

/** What only some tools have. */
function particulars(names: ToolNames, { name, input, state, output, metadata = {} }: RawCall): Partial<ToolCall> {
  const done = state === "done";
  const edits = editsOf(names, name, input);
  if (edits) return { permission: "edit", ...(done && { edits, changed: edits.map(({ file }) => file) }) };
  if (name === names.delegate) return { permission: "task" };
  if (name === names.shell) {
    const exitCode = typeof metadata.exit === "number" ? metadata.exit : null;
    const hasEnded = done && metadata.status !== "running";
    return { permission: "bash", folder: textOf(input.workdir), ...(hasEnded && { exitCode }) };
  }
  if (name === "question" && done) return { answers: answersOf(input, metadata) };
  if (name === "skill" && done) return { instructions: [{ source: subjectOf(input), text: output }] };
  if (name !== "read") return { folder: textOf(input.path) };
  const [offset, limit] = [input.offset, input.limit].map((value) => Number(value) || undefined);
  return {
    read: done ? [subjectOf(input)] : [],
    range: limit || (offset ?? 1) > 1 ? { offset, limit } : undefined,
    instructions: splitInstructions(output.replace(/<\/system-reminder>$/, ""), metadata.loaded),
  };
}

export function toToolCall(names: ToolNames, raw: RawCall): ToolCall {
  const { metadata: _, ...call } = raw;
  const common = { read: [], changed: [], subject: subjectOf(raw.input), details: markOn(raw).details };
  return { type: "tool", ...call, ...common, ...particulars(names, raw) };
}

/** What a change in a call's state means to the plugin. `isDenied` is for a call that a rule refused. */
export function eventsOfCall({ sessionID, callID }: ToolEnd, call: ToolCall, isDenied: boolean): HostEvent[] {
  const { name, subject: detail = "", exitCode, refusal, answers } = call;
  const exitedBadly = exitCode !== undefined && exitCode !== 0;
  const state = exitedBadly ? "failed" : call.state;
  const description = `${name}: ${detail}`;
  const events: HostEvent[] = [
    { type: "activity", sessionID, activity: { kind: "tool", id: callID, name, detail, state } },
  ];
  if (exitedBadly) events.push({ type: "command-failed", sessionID, callID, command: detail, exitCode });
  if (isDenied) events.push({ type: "denied", sessionID, description });
  if (refusal) events.push({ type: "user-refused", sessionID, description, reason: refusal });
  if (answers?.length) events.push({ type: "user-answered", sessionID, answers });
  return events;
}

function effectOf(names: ToolNames, name: string): ToolStart["effect"] {
  if (name === names.shell) return "shell";
  if (name === names.patch || name === "edit" || name === "write") return "files";
  return name === names.delegate || HARMLESS.test(name) ? "none" : "unknown";
}

/** The host runs the tool with `input` itself, so its paths are rewritten in place. */
export function toToolStart(names: ToolNames, directory: string, ids: ToolEnd, name: string, input: Input): ToolStart {
  const expand = (file: string): string => (names.knowsHome ? file.replace(/^~(?=\/|$)/, homedir) : file);
  const resolve = (file: string): string => path.resolve(directory, expand(file));
  const [isShell, delegates] = [name === names.shell, name === names.delegate];
  return {
    ...ids,
    effect: effectOf(names, name),
    get writes() {
      return (editsOf(names, name, input) ?? []).map(({ file }) => resolve(file));
    },
    command: isShell ? textOf(input.command) : undefined,
    get cwd() {
      return isShell ? resolve(textOf(input.workdir) ?? "") : undefined;
    },
    delegation: delegates ? { resumes: textOf(input[names.resume]) || undefined } : undefined,
    escapes:
      ((isShell || delegates) && input.background === true) ||
      /^opencode[._](session_move|schedule_create)$/.test(name),
    rewritePaths(change) {
      for (const key of ["filePath", "path", "workdir"]) {
        const value = input[key];
        if (typeof value === "string") input[key] = change(expand(value));
      }
      if (typeof input.patchText !== "string") return;
      input.patchText = input.patchText.replace(
        PATCH_HEADER,
        (_, head, file, end) => head + change(expand(file)) + end,
      );
    },
  };
}
