import type { AssistantMessage, Message as Info, Part as RawPart, ToolPart } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import { type Mark, markOn } from "../marks.ts";
import { badCursor, gone } from "../refusals.ts";
import { type ToolNames, toToolCall } from "../tool-calls.ts";
import type { Message, Part, ToolCall, TurnFlags } from "../types.ts";
import { type Connection, unwrap, unwrapIfFound } from "./api.ts";

export interface RawMessage {
  info: Info;
  parts: RawPart[];
}

/** A position is the cursor of a message's page, and the message's id. */
type Paged = RawMessage & { position: string };

const STATES = { pending: "running", running: "running", completed: "done", error: "failed" } as const;

const REFUSAL =
  /^The user (?:rejected permission to use this specific tool call(?:\.$| with the following feedback: )|dismissed this question)/;

export const TOOLS: ToolNames = {
  shell: "bash",
  patch: "apply_patch",
  delegate: "task",
  file: "filePath",
  resume: "task_id",
  knowsHome: false,
};

export function readCall({ tool, state }: ToolPart): ToolCall {
  // Our progress line sits in the input of a running call, and is no part of the chat.
  const { progress: _, ...given } = state.input;
  const error = state.status === "error" ? state.error : "";
  return toToolCall(TOOLS, {
    name: tool,
    input: tool.startsWith("fork_") ? given : state.input,
    output: state.status === "completed" ? state.output : error,
    state: STATES[state.status],
    metadata: "metadata" in state ? state.metadata : undefined,
    refusal: REFUSAL.test(error) ? error.replace(REFUSAL, "") : undefined,
  });
}

function toParts(part: RawPart): Part[] {
  if (part.type === "tool") return [readCall(part)];
  if (part.type === "file") return [{ type: "file", mime: part.mime, url: part.url, filename: part.filename }];
  if (part.type !== "text" || part.ignored) return [];
  const { delivery, details } = markOn(part);
  const delivered = delivery && { delivered: true, details };
  return [{ type: "text", text: part.text, synthetic: part.synthetic === true, ...delivered }];
}

export const markOnPart = (part: RawPart): Mark => (part.type === "text" ? markOn(part) : {});

export const flagsOn = ({ parts }: RawMessage): TurnFlags | undefined =>
  parts.map((part) => markOnPart(part).flags).find(Boolean);

export function isSummary(info: Info): info is AssistantMessage {
  return info.role === "assistant" && info.summary === true && !!info.finish && !info.error;
}

/** A compaction in mid-turn adds user messages of the host's own, which do not end the turn. */
export function startsTurn({ info, parts }: RawMessage): boolean {
  return (
    info.role === "user" &&
    parts.some((part) => part.type !== "compaction" && !(part.type === "text" && part.metadata?.compaction_continue))
  );
}

/** Notes of ours that asked for no answer, and replies that no model reads. */
export function isQuiet({ info, parts }: RawMessage): boolean {
  const isOurs = (part: RawPart): boolean => part.type === "text" && (part.ignored || part.synthetic) === true;
  if (info.role !== "user" || parts.length === 0 || !parts.every(isOurs)) return false;
  const deliveries = parts.map(markOnPart).filter(({ delivery }) => delivery);
  return deliveries.length > 0 ? deliveries.every(({ quiet }) => quiet) : parts.every((part) => "ignored" in part);
}

export function toMessage(raw: RawMessage & { position?: string }): Message {
  const { info, parts, position } = raw;
  return {
    id: info.id,
    position,
    requestID: info.role === "user" ? info.id : undefined,
    role: info.role,
    time: info.time.created,
    parts: parts.flatMap(toParts),
    flags: flagsOn(raw),
    changed: parts.flatMap((part) => (part.type === "patch" ? part.files : [])),
    open: info.role === "assistant" && !info.time.completed,
    resumesTurn: info.role === "user" && !startsTurn(raw),
    quiet: isQuiet(raw) || undefined,
    summary: isSummary(info) || undefined,
    error: info.role === "assistant" && info.error ? messageOf(info.error) : undefined,
  };
}

// Most readers want only the latest few messages; the rest should not pay a request for each few.
const FIRST_PAGE = 20;
const PAGE = 100;

/** Newest first. */
export async function* readRaw(connection: Connection, sessionID: string, position?: string): AsyncGenerator<Paged> {
  const client = await connection();
  let [before = "", skipTo] = position?.split("~") ?? [];
  for (let limit = position ? PAGE : FIRST_PAGE; ; limit = PAGE) {
    const request = client.session.messages({ sessionID, limit, before: before || undefined });
    const { response } = await request;
    if (response?.status === 404) throw gone(sessionID);
    if (response?.status === 400 && position) break;
    for (const message of (await unwrap(request)).reverse()) {
      if (skipTo && message.info.id !== skipTo) continue;
      skipTo = undefined;
      position = undefined;
      yield { ...message, position: `${before}~${message.info.id}` };
    }
    before = response?.headers.get("X-Next-Cursor") ?? "";
    if (!before) break;
  }
  if (position) throw badCursor();
}

/** The host still lists the messages that the user has undone. */
export async function* readStanding(connection: Connection, sessionID: string, from?: string): AsyncGenerator<Paged> {
  const revert = (await unwrapIfFound((await connection()).session.get({ sessionID })))?.revert;
  for await (const message of readRaw(connection, sessionID, from)) {
    const { info, parts } = message;
    if (!revert || info.id < revert.messageID) yield message;
    else if (info.id === revert.messageID && revert.partID) {
      const end = parts.findIndex(({ id }) => id === revert.partID);
      yield { ...message, parts: parts.slice(0, Math.max(0, end)) };
    }
  }
}
