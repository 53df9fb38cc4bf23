import { constants, type FileHandle, open } from "node:fs/promises";
import { TextDecoder } from "node:util";
import { detectEncoding, type Encoding, guessEncoding } from "./encoding.ts";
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

/** Gives the position of a chunk that is not valid in an encoding that was thought certain. */
async function collect(
  { size, small, read }: Source,
  { name, guessed }: Encoding,
  range?: LineRange,
  signal?: AbortSignal,
): Promise<Excerpt | SkipReason | number> {
  const decoder = new TextDecoder(name, { fatal: !guessed });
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
      return position;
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
  if (typeof encoding === "string") return encoding;
  const first = await collect(source, encoding, range, signal);
  if (typeof first !== "number") return first;
  if (encoding.name !== "utf-8") return "unknown-encoding";

  // A large file that began as plain ASCII: name its encoding where that ends, and start again.
  const around = await readInto(Buffer.allocUnsafe(CHUNK_BYTES * 3), Math.max(0, first - CHUNK_BYTES));
  const later = await guessEncoding(around.subarray(around.subarray(0, CHUNK_BYTES).indexOf("\n") + 1));
  const second = typeof later === "string" ? later : await collect(source, later, range, signal);
  return typeof second === "number" ? "unknown-encoding" : second;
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
