import readText from "../../prompts/read-session.md" with { type: "text" };
import type { Message, Part } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { byteLength, elide, escapeRegExp, headBytes } from "../util/text.ts";
import { redact, redactValue } from "./redact/index.ts";
import { flattenInput, speakerOf } from "./render.ts";

const say = loadPhrases(readText);

// Inside the host's limit of 50 KB and 2,000 lines, past which it would cut off the cursor.
const PAGE_BYTES = 44_000;
const PAGE_LINES = 1800;
const DEFAULT_LIMIT = 100;
const TOOL_PREVIEW_BYTES = 600;
const AROUND_HIT = 240;

/** Newest first, from the newest message or from a `position`. */
export type HistoryReader = (position?: string) => AsyncIterable<Message>;

export interface ReadRequest {
  sessionID?: string;
  query?: string;
  limit?: number;
  cursor?: string;
}

function plainText(part: Part): string {
  if (part.type === "text") return part.text;
  if (part.type === "file") return `[attached: ${part.filename ?? part.mime}]`;
  return [`[${part.name}, ${part.state}]`, ...flattenInput(part.input), part.output].join("\n");
}

/** Inputs are redacted as values, before any quoting could hide where a secret ends. */
async function redactedText(part: Part): Promise<string> {
  if (part.type !== "tool") return redact(plainText(part));
  return plainText({ ...part, input: await redactValue(part.input), output: await redact(part.output) });
}

function excerpts(text: string, pattern: RegExp): string[] {
  const spans: [number, number][] = [];
  for (const hit of text.matchAll(pattern)) {
    const [start, end] = [Math.max(0, hit.index - AROUND_HIT), hit.index + hit[0].length + AROUND_HIT];
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = end;
    else spans.push([start, end]);
  }
  return spans.map(
    ([start, end]) => `${start > 0 ? "…" : ""}${text.slice(start, end).toWellFormed()}${end < text.length ? "…" : ""}`,
  );
}

async function renderPart(part: Part, pattern?: RegExp): Promise<string> {
  if (!pattern) {
    const text = await redactedText(part);
    return part.type === "text" && !part.synthetic ? text : elide(text, TOOL_PREVIEW_BYTES);
  }
  // Hits are taken from the redacted text, so that a search cannot spell out a secret.
  const found = plainText(part).search(pattern) < 0 ? "" : excerpts(await redactedText(part), pattern).join("\n");
  return found && part.type === "tool" ? `${say("in-call", { tool: part.name })}\n${found}` : found;
}

async function renderMessage(message: Message, pattern?: RegExp): Promise<string> {
  const error: Part[] = message.error ? [{ type: "text", text: `[error: ${message.error}]`, synthetic: false }] : [];
  // A search would find itself, and what earlier ones found.
  const parts = message.parts.filter((part) => part.type !== "tool" || part.name !== "read_session");
  const blocks = await Promise.all([...parts, ...error].map((part) => renderPart(part, pattern)));
  return escapeTags(blocks.filter(Boolean).join("\n"));
}

function parseCursor(cursor?: string): { position?: string; offset: number } {
  if (!cursor) return { offset: 0 };
  const [, offset, position] = /^(\d+):(.+)$/.exec(cursor.trim()) ?? [];
  if (!position) throw new Refusal(say("bad-cursor"), "invalid");
  return { position, offset: Number(offset) };
}

/** Several histories as one, each older than the one before it. */
export function chain(histories: HistoryReader[]): HistoryReader {
  return async function* (position = "0/") {
    const [, first, within] = /^(\d+)\/(.*)$/.exec(position) ?? [];
    if (!histories[Number(first)]) throw new Refusal(say("bad-cursor"), "invalid");
    for (const [index, history] of [...histories.entries()].slice(Number(first)))
      for await (const message of history((index === Number(first) && within) || undefined))
        yield { ...message, position: `${index}/${message.position}` };
  };
}

/** One page of a session, newest first. A message too long for a page goes on in the next. */
export async function readSession(transcript: HistoryReader, request: ReadRequest): Promise<string> {
  const { query, limit = DEFAULT_LIMIT, cursor } = request;
  const pattern = query ? new RegExp(escapeRegExp(query), "giu") : undefined;
  let { position, offset } = parseCursor(cursor);
  const blocks: string[] = [];
  const room = { bytes: PAGE_BYTES, lines: PAGE_LINES };
  const endAt = (next: string): string => [...blocks, say("next-page", { cursor: next })].join("\n\n");

  for await (const message of transcript(position)) {
    const text = (await renderMessage(message, pattern)).slice(offset);
    const start = offset;
    offset = 0;
    if (!text) continue;
    const written = { speaker: speakerOf(message), time: new Date(message.time).toISOString() };
    const heading = say(start > 0 ? "message-continued" : "message", written);
    const fitting = headBytes(text, room.bytes).split("\n", Math.max(0, room.lines)).join("\n");
    const isWhole = fitting.length === text.length;
    if (blocks.length === limit || (!isWhole && blocks.length > 0)) return endAt(`${start}:${message.position}`);
    blocks.push(`${heading}\n${fitting}`);
    if (!isWhole) return endAt(`${start + fitting.length}:${message.position}`);
    room.bytes -= byteLength(text) + heading.length + 3;
    room.lines -= text.split("\n").length + 2;
  }
  return [...blocks, say(blocks.length === 0 && query ? "no-hits" : "last-page")].join("\n\n");
}
