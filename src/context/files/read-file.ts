import { constants, type FileHandle, open } from "node:fs/promises";
import { TextDecoder } from "node:util";
import { detectEncoding, type Encoding } from "./encoding.ts";
import { MAX_COUNTED_BYTES, MAX_SEEK_BYTES } from "./limits.ts";
import { LineCollector } from "./lines.ts";
import type { LineRange } from "./references.ts";
import type { Excerpt, SkipReason } from "./types.ts";

const CHUNK_BYTES = 64 * 1024;
// The path was checked a moment ago. Should it have become a FIFO or a symlink since, neither wait nor follow.
const FLAGS = constants.O_RDONLY | (constants.O_NONBLOCK ?? 0) | (constants.O_NOFOLLOW ?? 0);

interface Source {
  size: number;
  /** Small enough to be read in one piece, and to have its lines counted. */
  small: boolean;
  read(position: number): Promise<Buffer>;
}

async function collect(
  { size, small, read }: Source,
  { name, guessed }: Encoding,
  range?: LineRange,
  signal?: AbortSignal,
): Promise<Excerpt | SkipReason> {
  const decoder = new TextDecoder(name, { fatal: true });
  const collector = new LineCollector(range);
  const { lines, firstLine } = collector;
  const excerpt = { kind: "file", lines, firstLine, guessedEncoding: guessed ? name : undefined } as const;
  for (let position = 0, start = 0, ended = false; !ended; ) {
    signal?.throwIfAborted();
    const chunk = await read(position);
    ended = chunk.length === 0 || position + chunk.length >= size;
    try {
      collector.add(decoder.decode(chunk, { stream: !ended }));
    } catch {
      return "unknown-encoding";
    }
    position += chunk.length;
    if (collector.seeking) start = position;
    if (start > MAX_SEEK_BYTES) return "too-deep";
    if (position - start > MAX_COUNTED_BYTES && !ended) collector.abandon();
    if (collector.cut && !small) return { ...excerpt, cut: collector.cut };
  }
  collector.finish();
  if (firstLine > Math.max(1, collector.count)) return "past-end";
  return { ...excerpt, total: collector.count, cut: collector.cut };
}

async function readOpened(handle: FileHandle, range?: LineRange, signal?: AbortSignal): Promise<Excerpt | SkipReason> {
  const stats = await handle.stat();
  if (!stats.isFile()) return "special";
  const small = stats.size <= MAX_COUNTED_BYTES;
  const buffer = Buffer.allocUnsafe(small ? stats.size : CHUNK_BYTES);
  const readInto = async (target: Buffer, position: number): Promise<Buffer> =>
    target.subarray(0, target.length && (await handle.read(target, 0, target.length, position)).bytesRead);
  const head = await readInto(Buffer.allocUnsafe(buffer.length), 0);
  const source = { size: stats.size, small, read: async (at: number) => (at === 0 ? head : readInto(buffer, at)) };

  const encoding = await detectEncoding(head, small);
  return typeof encoding === "string" ? encoding : collect(source, encoding, range, signal);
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
