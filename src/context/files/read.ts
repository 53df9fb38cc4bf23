// Reads a file or a folder as the host's Read tool does. The wording is the host's, and must match it byte for byte.
import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { constants, open, readdir } from "node:fs/promises";
import path from "node:path";
import { TextDecoder } from "node:util";
import type { Excerpt, FileRead } from "../../host/types.ts";
import { byteLength } from "../../util/text.ts";
import { tryOr } from "../../util/try-or.ts";
import type { LineRange } from "./references.ts";
import { LIMITS, type SkipReason } from "./skips.ts";

/** Larger files are not read to their end just to count lines. */
const MAX_COUNTED_BYTES = 2 ** 20;
/** How far into a file the start of a range is looked for. */
const MAX_SEEK_BYTES = 64 * 2 ** 20;
const CHUNK_BYTES = 64 * 1024;
const BINARY_SAMPLE = 8192;
const LONG_LINE_MARK = `... (line truncated to ${LIMITS.characters} chars)`;
// The path was checked a moment ago. Should it have become a FIFO or a symlink since, neither wait nor follow.
const FLAGS = constants.O_RDONLY | (constants.O_NONBLOCK ?? 0) | (constants.O_NOFOLLOW ?? 0);

/** `guessedEncoding` is set when the file is neither valid UTF-8 nor marked by a BOM. */
export type Decoded = Excerpt & { guessedEncoding?: string };

/** The encoding of a file that starts with `head`, by the name that `TextDecoder` knows. */
export async function detectEncoding(head: Buffer, isWhole: boolean): Promise<string> {
  // A start may end inside a character.
  if (isUtf8(isWhole ? head : head.subarray(0, head.findLastIndex((byte) => byte < 0x80) + 1))) return "utf-8";
  return (await import("chardet")).detect(head.subarray(0, CHUNK_BYTES)) ?? "utf-8";
}

/** Goes by decoded text and no name, since istextorbinary trusts extensions and calls all but UTF-8 binary. */
async function isBinary(start: string): Promise<boolean> {
  if (start.includes("\0") || start.startsWith("%PDF-")) return true;
  // Logs hold bells and backspaces, and a wrong guess leaves replacement characters.
  const text = start.replaceAll("\x07", "").replace(/[\b\ufffd]/g, "");
  return (await import("istextorbinary")).isBinary(null, Buffer.from(text)) === true;
}

/** Takes a text piece by piece, and keeps the lines that Read would show. */
export class LineCollector {
  readonly lines: string[] = [];
  count = 0;
  cut: Excerpt["cut"];
  private bytes = 0;
  private partial = "";
  private afterCarriageReturn = false;

  constructor(private readonly range: LineRange = { first: 1 }) {}

  add(piece: string): void {
    if (!piece) return;
    const text = this.afterCarriageReturn && piece.startsWith("\n") ? piece.slice(1) : piece;
    this.afterCarriageReturn = piece.endsWith("\r");
    const parts = text.includes("\r") ? text.split(/\r\n?|\n/) : text.split("\n");
    parts[0] = this.partial + parts[0];
    this.partial = (parts.pop() ?? "").slice(0, LIMITS.characters + 1);
    for (const line of parts) this.addLine(line);
  }

  /** The text ended, perhaps with no final newline. */
  finish(): void {
    if (this.partial) this.addLine(this.partial);
  }

  /** Reading stops short of the end, inside a line that is too long to follow. */
  abandon(): void {
    if (this.partial.length > LIMITS.characters) this.addLine(this.partial);
    this.cut ??= "bytes";
  }

  addLine(line: string): void {
    const { first, last = Infinity } = this.range;
    if (++this.count < first || this.cut) return;
    const isLong = line.length > LIMITS.characters;
    // Half a surrogate pair would make the provider reject the whole request.
    const shown = isLong ? line.slice(0, LIMITS.characters).toWellFormed() + LONG_LINE_MARK : line;
    this.bytes += byteLength(shown) + (this.lines.length > 0 ? 1 : 0);
    if (this.count > last) this.cut = "range";
    else if (this.lines.length === LIMITS.lines) this.cut = "lines";
    else if (this.bytes > LIMITS.fileKb * 1024) this.cut = "bytes";
    else this.lines.push(shown);
  }
}

/** Reads no more of a regular file than the excerpt needs. */
export async function readExcerpt(
  file: string,
  range?: LineRange,
  signal?: AbortSignal,
): Promise<Decoded | SkipReason> {
  await using handle = await open(file, FLAGS);
  const stats = await handle.stat();
  if (!stats.isFile()) return "special";
  // A small file is read in one piece, and has its lines counted.
  const isSmall = stats.size <= MAX_COUNTED_BYTES;
  const buffer = Buffer.allocUnsafe(isSmall ? stats.size + 1 : CHUNK_BYTES);
  const read = async (position: number): Promise<Buffer> =>
    buffer.subarray(0, (await handle.read(buffer, 0, buffer.length, position)).bytesRead);
  const head = await read(0);
  const encoding = await detectEncoding(head, isSmall);
  if (await isBinary(new TextDecoder(encoding).decode(head.subarray(0, BINARY_SAMPLE)))) return "binary";

  const decoder = new TextDecoder(encoding, { fatal: true });
  const collector = new LineCollector(range);
  const guessedEncoding = /^utf-/i.test(encoding) ? undefined : encoding;
  const excerpt = { kind: "file", lines: collector.lines, firstLine: range?.first ?? 1, guessedEncoding } as const;
  for (let position = 0, start = 0, ended = false; !ended; ) {
    signal?.throwIfAborted();
    const chunk = position === 0 ? head : await read(position);
    position += chunk.length;
    ended = chunk.length === 0 || position >= stats.size;
    collector.add(decoder.decode(chunk, { stream: !ended }));
    if (collector.count + 1 < excerpt.firstLine) start = position;
    if (start > MAX_SEEK_BYTES) return "too-deep";
    if (position - start > MAX_COUNTED_BYTES && !ended) collector.abandon();
    if (collector.cut && !isSmall) return { ...excerpt, cut: collector.cut };
  }
  collector.finish();
  if (excerpt.firstLine > Math.max(1, collector.count)) return "past-end";
  return { ...excerpt, total: collector.count, cut: collector.cut };
}

export async function listFolder(folder: string): Promise<Excerpt> {
  const names = (await readdir(folder, { withFileTypes: true })).map((entry) => {
    const target = entry.isSymbolicLink() ? tryOr(undefined, () => statSync(path.join(folder, entry.name))) : entry;
    return target?.isDirectory() ? `${entry.name}/` : entry.name;
  });
  const collector = new LineCollector();
  for (const name of names.sort(new Intl.Collator().compare)) collector.addLine(name);
  return { kind: "directory", lines: collector.lines, firstLine: 1, total: names.length, cut: collector.cut };
}

function formatFooter({ kind, lines, firstLine, total, cut }: Excerpt): string {
  const last = firstLine + lines.length - 1;
  if (!cut) return kind === "file" ? `End of file - total ${total} lines` : `${total} entries`;
  if (kind === "directory")
    return `Showing ${last} of ${total} entries. Use 'offset' parameter to read beyond entry ${last + 1}`;
  const showing = `Showing lines ${firstLine}-${last}`;
  const next = `Use offset=${last + 1} to continue.`;
  if (cut === "bytes") return `Output capped at ${LIMITS.fileKb} KB. ${showing}. ${next}`;
  return `${showing}${total === undefined ? "" : ` of ${total}`}. ${next}`;
}

/** The arguments with which the real tool would print the same. */
function toInput(filePath: string, { kind, cut, lines }: Excerpt, range?: LineRange): FileRead["input"] {
  if (kind === "directory") return cut === "bytes" ? { filePath, limit: lines.length } : { filePath };
  if (!range) return { filePath };
  if (range.last === undefined) return { filePath, offset: range.first };
  return { filePath, offset: range.first, limit: Math.min(range.last - range.first + 1, LIMITS.lines) };
}

export function formatRead(filePath: string, excerpt: Excerpt, range?: LineRange, instructions?: string): FileRead {
  const { kind, lines, firstLine } = excerpt;
  const tag = kind === "file" ? "content" : "entries";
  const shown = kind === "file" ? lines.map((line, index) => `${firstLine + index}: ${line}`) : lines;
  const body = `<${tag}>\n${shown.join("\n")}\n\n(${formatFooter(excerpt)})\n</${tag}>`;
  const reminder = instructions ? `\n\n<system-reminder>\n${instructions}\n</system-reminder>` : "";
  const output = `<path>${filePath}</path>\n<type>${kind}</type>\n${body}${reminder}`;
  return { ...excerpt, input: toInput(filePath, excerpt, range), output, instructions };
}
