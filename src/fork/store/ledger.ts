// What forks have spent in the last week, by the history file. However long that grows, a look reads only its new end.
import { type FileHandle, open } from "node:fs/promises";
import { z } from "zod";
import { codeOf } from "../../util/errors.ts";
import { parseLine } from "./history.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const WEEK_MS = 7 * DAY_MS;
const BLOCK_BYTES = 256 * 1024;
const CHECKED_BYTES = 256;
const NEWLINE = 0x0a;

const datedSchema = z.object({ at: z.number() });
const spendSchema = datedSchema.extend({ type: z.literal("fork"), cost: z.number().nonnegative() });

export interface Spend {
  daily: number;
  weekly: number;
}

async function readRange(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(to - from), 0, to - from, from);
  return buffer.subarray(0, bytesRead);
}

/** Blocks of whole lines between two offsets, the last block first. */
async function* readBackwards(file: FileHandle, from: number, to: number): AsyncGenerator<Buffer> {
  let unbegun = Buffer.alloc(0);
  for (let end = to; end > from; end -= BLOCK_BYTES) {
    const start = Math.max(from, end - BLOCK_BYTES);
    const block = Buffer.concat([await readRange(file, start, end), unbegun]);
    const firstLine = start === from ? 0 : block.indexOf(NEWLINE) + 1 || block.length;
    unbegun = block.subarray(0, firstLine);
    if (firstLine < block.length) yield block.subarray(firstLine);
  }
}

/** Adds up `lines` by the minute. False if they are all over a week old, as everything before them then is. */
function tally(lines: Buffer, minutes: Map<number, number>): boolean {
  const entries = lines.toString().split("\n").map(parseLine);
  const times = entries.flatMap((entry) => datedSchema.safeParse(entry).data?.at ?? []);
  if (times.length > 0 && times.every((at) => at < Date.now() - WEEK_MS)) return false;
  for (const entry of entries) {
    const spent = spendSchema.safeParse(entry).data;
    const minute = spent && Math.ceil(spent.at / MINUTE_MS) * MINUTE_MS;
    if (spent && minute) minutes.set(minute, (minutes.get(minute) ?? 0) + spent.cost);
  }
  return true;
}

export class Ledger {
  private minutes = new Map<number, number>();
  private offset = 0;
  /** The bytes before `offset`. They differ once somebody has trimmed or replaced the file. */
  private lastBytes: Buffer = Buffer.alloc(0);

  /** One call at a time. */
  async read(path: string): Promise<Spend> {
    const file = await open(path).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    if (!file) return { daily: 0, weekly: 0 };
    const unfinished = await this.catchUp(file).finally(() => file.close());
    const now = Date.now();
    const spend = { daily: 0, weekly: 0 };
    for (const [minute, cost] of [...this.minutes, ...unfinished]) {
      if (now - minute < DAY_MS) spend.daily += cost;
      if (now - minute < WEEK_MS) spend.weekly += cost;
      else this.minutes.delete(minute);
    }
    return spend;
  }

  /** Returns what a last line with no newline holds. That line is read again next time. */
  private async catchUp(file: FileHandle): Promise<Map<number, number>> {
    const { size } = await file.stat();
    const isSame = this.lastBytes.equals(await readRange(file, this.offset - this.lastBytes.length, this.offset));
    // A copy, so that a read that fails halfway counts nothing twice.
    const minutes = new Map(isSame ? this.minutes : []);
    const unfinished = new Map<number, number>();
    let offset = size;
    for await (const block of readBackwards(file, isSame ? this.offset : 0, size)) {
      const whole = block.lastIndexOf(NEWLINE) + 1;
      offset -= block.length - whole;
      tally(block.subarray(whole), unfinished);
      if (!tally(block.subarray(0, whole), minutes)) break;
    }
    this.lastBytes = await readRange(file, Math.max(0, offset - CHECKED_BYTES), offset);
    this.offset = offset;
    this.minutes = minutes;
    return unfinished;
  }
}
