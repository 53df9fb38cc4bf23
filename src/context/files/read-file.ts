import { constants, type FileHandle, open } from "node:fs/promises";
import { TextDecoder } from "node:util";
import { detectEncoding, isBinary } from "./encoding.ts";
import { MAX_COUNTED_BYTES, MAX_SEEK_BYTES } from "./limits.ts";
import { LineCollector } from "./lines.ts";
import type { LineRange } from "./references.ts";
import type { Excerpt, SkipReason } from "./types.ts";

const CHUNK_BYTES = 64 * 1024;
const BINARY_SAMPLE = 8192;
// The path was checked a moment ago. Should it have become a FIFO or a symlink since, neither wait nor follow.
const FLAGS = constants.O_RDONLY | (constants.O_NONBLOCK ?? 0) | (constants.O_NOFOLLOW ?? 0);

async function readOpened(handle: FileHandle, range?: LineRange, signal?: AbortSignal): Promise<Excerpt | SkipReason> {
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
  const { lines, firstLine } = collector;
  const guessedEncoding = /^utf-/i.test(encoding) ? undefined : encoding;
  const excerpt = { kind: "file", lines, firstLine, guessedEncoding } as const;
  for (let position = 0, start = 0, ended = false; !ended; ) {
    signal?.throwIfAborted();
    const chunk = position === 0 ? head : await read(position);
    position += chunk.length;
    ended = chunk.length === 0 || position >= stats.size;
    collector.add(decoder.decode(chunk, { stream: !ended }));
    if (collector.seeking) start = position;
    if (start > MAX_SEEK_BYTES) return "too-deep";
    if (position - start > MAX_COUNTED_BYTES && !ended) collector.abandon();
    if (collector.cut && !isSmall) return { ...excerpt, cut: collector.cut };
  }
  collector.finish();
  if (firstLine > Math.max(1, collector.count)) return "past-end";
  return { ...excerpt, total: collector.count, cut: collector.cut };
}

/** Reads no more of a regular file than the excerpt needs. */
export async function readExcerpt(
  file: string,
  range?: LineRange,
  signal?: AbortSignal,
): Promise<Excerpt | SkipReason> {
  const handle = await open(file, FLAGS);
  try {
    return await readOpened(handle, range, signal);
  } finally {
    await handle.close();
  }
}
