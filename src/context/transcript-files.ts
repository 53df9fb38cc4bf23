import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, lstat, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import type { Message, Part } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { byteLength, tailBytes } from "../util/text.ts";
import { redactValue } from "./redact/index.ts";
import { outlineMessage } from "./render.ts";
import { parseLine, readJsonLines } from "./transcripts/lines.ts";

export const READABLE_BYTES = 32 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
const PRIVATE = 0o600;

/** Takes text newest first and writes it oldest first, holding one chunk in memory. */
class ReversingWriter {
  private pending: string[] = [];
  private pendingLength = 0;
  private readonly chunkSizes: number[] = [];

  private constructor(
    private readonly spool: FileHandle,
    private readonly spoolPath: string,
  ) {}

  static async create(folder: string): Promise<ReversingWriter> {
    const spoolPath = path.join(folder, `${randomUUID()}.tmp`);
    return new ReversingWriter(await open(spoolPath, "wx+", PRIVATE), spoolPath);
  }

  async add(text: string): Promise<void> {
    this.pending.push(text);
    this.pendingLength += text.length;
    if (this.pendingLength >= CHUNK_BYTES) await this.flush();
  }

  /** Renames a whole file into place, so that a reader never sees half of one and no link is followed. */
  async saveAs(file: string): Promise<void> {
    await this.flush();
    const output = await open(`${this.spoolPath}.out`, "wx", PRIVATE);
    try {
      const buffer = Buffer.allocUnsafe(Math.max(0, ...this.chunkSizes));
      let end = this.chunkSizes.reduce((sum, size) => sum + size, 0);
      for (const size of this.chunkSizes.toReversed()) {
        end -= size;
        await this.spool.read(buffer, 0, size, end);
        await output.appendFile(buffer.subarray(0, size));
      }
    } finally {
      await output.close();
    }
    await rename(`${this.spoolPath}.out`, file);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.spool.close();
    await Promise.all([this.spoolPath, `${this.spoolPath}.out`].map((file) => rm(file, { force: true })));
  }

  private async flush(): Promise<void> {
    const chunk = Buffer.from(this.pending.reverse().join(""));
    this.pending = [];
    this.pendingLength = 0;
    await this.spool.appendFile(chunk);
    this.chunkSizes.push(chunk.length);
  }
}

/** `.boomerang/` in the workspace, which keeps itself out of git. */
export async function prepareFolder(root: string): Promise<string> {
  const folder = path.join(root, ".boomerang");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (!(await lstat(folder)).isDirectory())
    throw new Refusal(`${folder} is a link. Transcripts are written only to a real folder.`, "denied");
  await writePrivately(path.join(folder, ".gitignore"), "*\n");
  return folder;
}

/** It replaces a link at `file`, where `atomically` would follow it. */
export async function writePrivately(file: string, text: string): Promise<void> {
  const draft = `${file}.${randomUUID()}.tmp`;
  await writeFile(draft, text, { mode: PRIVATE, flag: "wx" });
  await rename(draft, file);
}

const withoutOutput = (part: Part): Part =>
  part.type === "tool" ? { ...part, input: { subject: part.subject }, output: "" } : part;

const entrySchema = z.looseObject({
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
  /** The log has the output of the most recent calls only. */
  outputCut: boolean;
}

/**
 * Both files are redacted, and depend on nothing but the messages. `stem` is their path without an ending.
 * Redacting takes time, so a history of any size can be given `limits.output`, beyond which tool output is left out,
 * and the log then ends where the readable file does.
 */
export async function writeTranscripts(
  newestFirst: AsyncIterable<Message>,
  stem: string,
  limits: { readable?: number; output?: number } = {},
): Promise<TranscriptFiles> {
  const files = { transcript: `${stem}.md`, log: `${stem}.jsonl`, cut: false, outputCut: false };
  await using readable = await ReversingWriter.create(path.dirname(stem));
  await using log = await ReversingWriter.create(path.dirname(stem));
  let { readable: room = READABLE_BYTES, output: logRoom = Number.POSITIVE_INFINITY } = limits;
  for await (const message of newestFirst) {
    const { id, role, time, summary, error } = message;
    files.outputCut = logRoom < 0;
    if (files.cut && files.outputCut) break;
    const parts = files.outputCut ? message.parts.map(withoutOutput) : message.parts;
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
  await using handle = await open(file).catch(() => {
    throw new Refusal(`The copy of the earlier chat, ${file}, is gone.`, "not-found");
  });
  const lines: { start: number; length: number }[] = [];
  for await (const { start, length } of readJsonLines(createReadStream(file))) lines.push({ start, length });
  const wanted = lines.slice(0, Number(position ?? lines.length) + 1);
  for (const [number, { start, length }] of [...wanted.entries()].reverse()) {
    const { buffer } = await handle.read(Buffer.alloc(length), 0, length, start);
    const entry = entrySchema.safeParse(parseLine(buffer)).data;
    if (entry) yield { ...entry, position: String(number) };
  }
}
