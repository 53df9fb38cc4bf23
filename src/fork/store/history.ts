import { createReadStream } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import path from "node:path";
import type { z } from "zod";
import { codeOf } from "../../util/errors.ts";
import { parseJson } from "../../util/json.ts";
import { dataDirectory } from "../../util/paths.ts";
import { KeyedQueue } from "../../util/queue.ts";

const HISTORY_VERSION = 1;
const NEWLINE = 0x0a;
const appends = new KeyedQueue();

type HistoryEntry = { type: string } & Record<string, unknown>;

export function historyFile(): string {
  return path.join(dataDirectory(), "history.jsonl");
}

/** One write in append mode, so that lines from two processes never interleave. */
async function appendLine(entry: HistoryEntry): Promise<void> {
  await mkdir(dataDirectory(), { recursive: true, mode: 0o700 });
  const file = await open(historyFile(), "a+", 0o600);
  try {
    const { size } = await file.stat();
    const last = Buffer.alloc(1, NEWLINE);
    if (size > 0) await file.read(last, 0, 1, size - 1);
    // A crash can leave the last line unfinished. It must not swallow this one.
    const mend = last[0] === NEWLINE ? "" : "\n";
    const line = Buffer.from(`${mend}${JSON.stringify({ version: HISTORY_VERSION, at: Date.now(), ...entry })}\n`);
    const { bytesWritten } = await file.write(line);
    if (bytesWritten < line.length) throw new Error("the disk took only part of the line");
  } finally {
    await file.close();
  }
}

/** One at a time, or a line still being written would look torn to the next. */
export function appendHistory(entry: HistoryEntry): Promise<void> {
  return appends.run(historyFile(), () => appendLine(entry));
}

/** Not `readline`, which also ends a line at U+2028, a character that JSON leaves unescaped. */
async function* readLines(file: string, mentions?: RegExp): AsyncGenerator<string> {
  let unfinished = "";
  try {
    for await (const chunk of createReadStream(file, "utf8")) {
      const lines = (chunk as string).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield* mentions ? lines.filter((line) => mentions.test(line)) : lines;
    }
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  yield unfinished;
}

/** Undefined for a torn line. */
export function parseLine(line: string): unknown {
  return parseJson(line.replace(/^\uFEFF/, ""));
}

/**
 * The entries that fit `schema`, oldest first. Torn lines and other kinds of entry are passed over.
 * `mentions` saves parsing the lines that cannot fit.
 */
export async function* readHistory<Entry>(schema: z.ZodType<Entry>, mentions?: RegExp): AsyncGenerator<Entry> {
  for await (const line of readLines(historyFile(), mentions)) {
    const entry = schema.safeParse(parseLine(line));
    if (entry.success) yield entry.data;
  }
}
