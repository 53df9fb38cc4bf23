// A chat in JSON Lines is never held whole. One pass notes where its lines are, and they are then read back from there.
import { createReadStream } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream";
import { createZstdDecompress } from "node:zlib";
import { z } from "zod";
import type { Message } from "../../host/types.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { parseJson } from "../../util/json.ts";

/** A longer line is skipped. */
const LONGEST_LINE = 32 * 2 ** 20;
const NEWLINE = 10;

/** Another tool's chat. */
export interface Transcript {
  title?: string;
  /** The folder that it worked in. */
  directory?: string;
  /** Lines that were damaged, too long, or of an unknown type. */
  skipped: number;
  /** The id of the Codex rollout that holds its start, if that was not found. */
  missingRollout?: string;
  /** Newest first. Each call reads the file again, one message at a time. */
  messages(): AsyncIterable<Message>;
}

/** Where a line is in its file, in bytes. */
export type ByteSpan = { start: number; length: number };
/** `value` is undefined if the line is too long, or is not JSON. */
type JsonLine = { value: unknown; span: ByteSpan };
/** Called with the share of a file that has been read, from 0 to 1. */
export type OnProgress = (share: number) => void;

/** A field of another tool's that has an unexpected form counts as absent, and does not spoil its line. */
export const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
export const text = lenient(z.string());

const parseLine = (bytes: Uint8Array): unknown => parseJson(new TextDecoder().decode(bytes));

/** A file's bytes, unpacked if it is a `.zst`. */
async function* readBytes(file: string, onProgress?: OnProgress, start = 0): AsyncGenerator<Buffer> {
  const { size } = Bun.file(file);
  const bytes = createReadStream(file, { start });
  // An error reaches the reader through the last stream.
  for await (const chunk of file.endsWith(".zst") ? pipeline(bytes, createZstdDecompress(), () => {}) : bytes) {
    onProgress?.(bytes.bytesRead / size);
    yield chunk;
  }
}

/** Lines are read again by their place, which a packed file does not allow. So it is copied into `scratch`. */
export async function unpack(file: string, scratch: string, onProgress?: OnProgress): Promise<string> {
  if (!file.endsWith(".zst")) return file;
  const copy = path.join(scratch, crypto.randomUUID());
  await writeFile(copy, readBytes(file, onProgress), { mode: 0o600 }).catch((error: unknown) => {
    throw new Refusal(`${file} cannot be unpacked: ${messageOf(error)}`, "unreadable");
  });
  return copy;
}

/** Every line but the blank ones. */
export async function* readLines(file: string, onProgress?: OnProgress, start = 0): AsyncGenerator<JsonLine> {
  let pieces: Buffer[] = [];
  let span: ByteSpan = { start, length: 0 };
  const add = (piece: Buffer): void => {
    span.length += piece.length;
    if (span.length > LONGEST_LINE) pieces = [];
    else pieces.push(piece);
  };
  function* endLine(): Generator<JsonLine> {
    const bytes = Buffer.concat(pieces.splice(0));
    const value = parseLine(bytes);
    if (value || span.length > LONGEST_LINE || bytes.toString().trim()) yield { value, span };
    span = { start: span.start + span.length + 1, length: 0 };
  }
  for await (const chunk of readBytes(file, onProgress, start)) {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      add(chunk.subarray(from, end));
      yield* endLine();
      from = end + 1;
    }
    add(chunk.subarray(from));
  }
  yield* endLine();
}

/** Reads the lines at the `spans` of each group again, and gives those that fit `schema` together with their group. */
export async function* readBack<Group extends { spans: ByteSpan[] }, Parsed>(
  file: string,
  groups: Iterable<Group>,
  schema: z.ZodType<Parsed>,
): AsyncGenerator<[Parsed[], Group]> {
  await using handle = await open(file);
  for (const group of groups) {
    const lines: Parsed[] = [];
    for (const { start, length } of group.spans) {
      const { buffer } = await handle.read(Buffer.alloc(length), 0, length, start);
      const line = schema.safeParse(parseLine(buffer)).data;
      if (line) lines.push(line);
    }
    yield [lines, group];
  }
}
