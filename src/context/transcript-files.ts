import { appendFile, lstat, mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import type { Message, Part } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { byteLength, tailBytes } from "../util/text.ts";
import { writeAtomically } from "../workspace/files.ts";
import { redactValue } from "./redact/index.ts";
import { outlineMessage } from "./render.ts";
import { readBack, readLines } from "./transcripts/lines.ts";

export const READABLE_BYTES = 32 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
const PRIVATE = 0o600;

/** Takes text newest first and writes it oldest first, holding one chunk in memory. */
class ReversingWriter {
  private readonly pending: string[] = [];
  private pendingLength = 0;
  private chunks = 0;

  /** Each chunk goes to `draft` with its number added. */
  constructor(private readonly draft: string) {}

  async add(text: string): Promise<void> {
    this.pending.push(text);
    this.pendingLength += text.length;
    if (this.pendingLength >= CHUNK_BYTES) await this.flush(this.draft + this.chunks++);
  }

  /** Renames a whole file into place, so that a reader never sees half of one and no link is followed. */
  async saveAs(file: string): Promise<void> {
    await this.flush(this.draft);
    while (this.chunks > 0) await appendFile(this.draft, await readFile(this.draft + --this.chunks));
    await rename(this.draft, file);
  }

  private flush(file: string): Promise<void> {
    this.pendingLength = 0;
    return writeFile(file, this.pending.splice(0).reverse().join(""), { mode: PRIVATE });
  }
}

/** `.boomerang/` in the workspace, which keeps itself out of git. */
export async function prepareFolder(root: string): Promise<string> {
  const folder = path.join(root, ".boomerang");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (!(await lstat(folder)).isDirectory())
    throw new Refusal(`${folder} is a link. Transcripts are written only to a real folder.`, "denied");
  writePrivately(path.join(folder, ".gitignore"), "*\n");
  return folder;
}

/** In one step, and over a link at `file` rather than through it. */
export const writePrivately = (file: string, text: string): void =>
  writeAtomically(file, text, { mode: PRIVATE, flag: "wx" });

const logLine = z.looseObject({
  id: z.string(),
  role: z.enum(["user", "assistant"]),
  time: z.number(),
  parts: z.array(z.custom<Part>(Boolean)),
});

function toLogPart(part: Part): object {
  if (part.type === "text") return { type: "text", text: part.text, synthetic: part.synthetic };
  if (part.type === "tool")
    return { type: "tool", name: part.name, state: part.state, input: part.input, output: part.output };
  // An image's bytes are of no use to grep.
  return { ...part, url: part.url.startsWith("data:") ? undefined : part.url };
}

export interface TranscriptFiles {
  transcript: string;
  log: string;
  /** The readable one holds only the most recent part. */
  cut: boolean;
  /** Both have the most recent tool calls only. */
  callsCut: boolean;
}

/**
 * Both files are redacted, and depend on nothing but the messages. `stem` is their path without an ending.
 * Redacting takes time, so a history of any size can be given `limits.calls`, beyond which tool calls are left out,
 * and the log then ends where the readable file does.
 */
export async function writeTranscripts(
  newestFirst: AsyncIterable<Message>,
  stem: string,
  limits: { readable?: number; calls?: number } = {},
): Promise<TranscriptFiles> {
  const files = { transcript: `${stem}.md`, log: `${stem}.jsonl`, cut: false, callsCut: false };
  const drafts = await mkdtemp(`${stem}.`);
  await using _ = { [Symbol.asyncDispose]: () => rm(drafts, { recursive: true }) };
  const readable = new ReversingWriter(path.join(drafts, "readable"));
  const log = new ReversingWriter(path.join(drafts, "log"));
  let { readable: room = READABLE_BYTES, calls: logRoom = Infinity } = limits;
  for await (const message of newestFirst) {
    const { id, role, time, summary, error } = message;
    files.callsCut = logRoom < 0;
    if (files.cut && files.callsCut) break;
    const parts = message.parts.filter(({ type }) => type !== "tool" || !files.callsCut);
    if (files.callsCut && parts.length === 0) continue;
    const entry = await redactValue({ version: 1, id, role, time, summary, error, parts: parts.map(toLogPart) });
    const line = `${JSON.stringify(entry)}\n`;
    logRoom -= line.length;
    await log.add(line);
    const outline = files.cut ? "" : await outlineMessage({ ...message, parts });
    if (!outline) continue;
    const block = `${outline}\n\n`;
    const size = byteLength(block);
    files.cut = size > room;
    await readable.add(files.cut ? tailBytes(block, room) : block);
    room -= size;
  }
  await readable.saveAs(files.transcript);
  await log.saveAs(files.log);
  return files;
}

/** A log that `writeTranscripts` wrote, newest first. A position is a line's number. */
export async function* readLog(file: string, position?: string): AsyncGenerator<Message> {
  const lines = await Array.fromAsync(readLines(file), ({ span }) => span).catch(() => {
    throw new Refusal(`The copy of the earlier chat, ${file}, is gone.`, "not-found");
  });
  const wanted = lines
    .slice(0, Number(position ?? lines.length) + 1)
    .map((span, number) => ({ spans: [span], number }));
  for await (const [[message], { number }] of readBack(file, wanted.reverse(), logLine))
    if (message) yield { ...message, position: String(number) };
}
