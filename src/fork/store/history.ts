import { closeSync, fstatSync, mkdirSync, openSync, readSync, writeSync } from "node:fs";
import path from "node:path";
import type { z } from "zod";
import { codeOf } from "../../util/errors.ts";
import { parseJson } from "../../util/json.ts";
import { dataDirectory } from "../../util/paths.ts";

const HISTORY_VERSION = 1;
const NEWLINE = 0x0a;

export function historyFile(): string {
  return path.join(dataDirectory(), "history.jsonl");
}

/** One write in append mode, so that lines never interleave. Nothing is awaited, so no other line of ours is half written. */
export async function appendHistory(entry: { type: string } & Record<string, unknown>): Promise<void> {
  mkdirSync(dataDirectory(), { recursive: true, mode: 0o700 });
  const file = openSync(historyFile(), "a+", 0o600);
  try {
    const { size } = fstatSync(file);
    const last = Buffer.alloc(1, NEWLINE);
    if (size > 0) readSync(file, last, 0, 1, size - 1);
    // A crash can leave the last line unfinished. It must not swallow this one.
    const mend = last[0] === NEWLINE ? "" : "\n";
    const line = Buffer.from(`${mend}${JSON.stringify({ version: HISTORY_VERSION, at: Date.now(), ...entry })}\n`);
    if (writeSync(file, line) < line.length) throw new Error("the disk took only part of the line");
  } finally {
    closeSync(file);
  }
}

/** Undefined for a torn line. */
export function parseLine(line: string): unknown {
  return parseJson(line.replace(/^\uFEFF/, ""));
}

/** The entries that fit `schema`, oldest first. Torn lines and other kinds of entry are passed over. */
export async function* readHistory<Entry>(schema: z.ZodType<Entry>): AsyncGenerator<Entry> {
  const { readLines } = await import("../../context/transcripts/lines.ts");
  try {
    for await (const { value } of readLines(historyFile())) {
      const entry = schema.safeParse(value);
      if (entry.success) yield entry.data;
    }
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}
