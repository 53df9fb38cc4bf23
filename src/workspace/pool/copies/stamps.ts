// Remembers each copy in a worktree as three numbers, so that 50,000 of them take 2 MB and need no parsing.
// A copy that it does not know is deleted and made again. Checkouts' stored fingerprints use these hashes too.
import type { Stats } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { locate, type RawPath, statIfPresent } from "../../files.ts";
import { statePath } from "../state.ts";

const numbers = new Float64Array(5);
const words = new Int32Array(numbers.buffer);

const mixHigh = (hash: number, word: number): number => Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
const mixLow = (hash: number, word: number): number => Math.imul(hash ^ (hash >>> 13) ^ word, 0x85ebca6b);

/** 52 bits, which a number holds exactly, and never 0. */
function join(high: number, low: number): number {
  return (mixHigh(high, 0) >>> 12) * 2 ** 32 + (mixLow(low, 0) >>> 0) + 1;
}

export function hashText(text: RawPath): number {
  let high = text.length;
  let low = text.length;
  for (let at = 0; at < text.length; at++) {
    high = mixHigh(high, text.charCodeAt(at));
    low = mixLow(low, text.charCodeAt(at));
  }
  return join(high, low);
}

export function hashNumbers(first: number, second: number, third = 0, fourth = 0, fifth = 0): number {
  numbers[0] = first;
  numbers[1] = second;
  numbers[2] = third;
  numbers[3] = fourth;
  numbers[4] = fifth;
  // It runs for every copy, and `reduce` takes six times as long.
  let high = 0;
  let low = 0;
  for (let at = 0; at < words.length; at++) {
    high = mixHigh(high, words[at] ?? 0);
    low = mixLow(low, words[at] ?? 0);
  }
  return join(high, low);
}

/** Differs after any write to a file, or any change to a folder's list of names. A folder's is negative. */
export function hashStats(stats: Stats): number {
  const hash = hashNumbers(stats.size, stats.mtimeMs, stats.ctimeMs, stats.ino, stats.mode);
  return stats.isDirectory() ? -hash : hash;
}

/** For a folder that has no original, or has yet to be looked at. */
export const SOME_FOLDER = -0.5;

const COLUMNS = 3;

/**
 * A hash table of rows: a path's `hashText`, its original's stamp and its copy's. A `Map` of that size would make the
 * host's heap grow by tens of megabytes for each worktree.
 */
export class Stamps {
  readonly rows: number;

  private constructor(private readonly cells: Float64Array) {
    this.rows = Math.floor(cells.length / COLUMNS);
  }

  static withRoomFor(count: number): Stamps {
    return new Stamps(new Float64Array((Math.ceil(count * 1.5) + 1) * COLUMNS));
  }

  static async read(root: string): Promise<Stamps> {
    const bytes = await readFile(statePath(root, "stamps-v1")).catch(() => Buffer.alloc(0));
    const cells = new Float64Array(Math.floor(bytes.length / 8));
    bytes.copy(Buffer.from(cells.buffer));
    return new Stamps(cells);
  }

  write(root: string): Promise<void> {
    return writeFile(statePath(root, "stamps-v1"), Buffer.from(this.cells.buffer));
  }

  /** The key's row, or the empty one where it would go. -1 if there is neither. */
  private probe(key: number): number {
    for (let step = 0, row = key % this.rows; step < this.rows; step++, row = row + 1 < this.rows ? row + 1 : 0) {
      const found = this.cells[row * COLUMNS];
      if (found === key || found === 0) return row;
    }
    return -1;
  }

  /** The key's row, or -1. */
  find(key: number): number {
    const row = this.probe(key);
    return row >= 0 && this.copyAt(row) !== 0 ? row : -1;
  }

  has(file: RawPath): boolean {
    return this.find(hashText(file)) >= 0;
  }

  originalAt(row: number): number {
    return this.cells[row * COLUMNS + 1] ?? 0;
  }

  copyAt(row: number): number {
    return this.cells[row * COLUMNS + 2] ?? 0;
  }

  set(key: number, original: number, copy: number): void {
    const start = this.probe(key) * COLUMNS;
    this.cells[start] = key;
    this.cells[start + 1] = original;
    this.cells[start + 2] = copy;
  }

  /** Notes that a copied folder holds the right names now. */
  restampFolder(root: string, folder: RawPath): void {
    const row = this.find(hashText(folder));
    const stats = row >= 0 && this.copyAt(row) < 0 && statIfPresent(locate(root, folder));
    if (stats) this.cells[row * COLUMNS + 2] = hashStats(stats);
  }

  /** Forgets the rows that are not marked. */
  keepOnly(marks: Uint8Array): void {
    for (let row = 0; row < this.rows; row++) if (!marks[row]) this.cells[row * COLUMNS + 2] = 0;
  }
}
