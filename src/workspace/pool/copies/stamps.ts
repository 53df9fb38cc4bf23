// Remembers each copy in a folder as three numbers, so that 50,000 of them take a megabyte and need no parsing.
// This is only a cache: a copy that it does not know is deleted and made again.
import type { Stats } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import type { RawPath } from "../../files.ts";
import { statePath } from "../state.ts";
import { pace } from "../walk.ts";

/** By `hashText` of the path: the stamps of the original and of the copy. */
export type Stamps = Map<number, [original: number, copy: number]>;

export const FOLDER_STAMP = 0;

const ROW = 3;
const numbers = new Float64Array(5);
const words = new Uint32Array(numbers.buffer);
let [high, low] = [0, 0];

function mix(word: number): void {
  high = Math.imul(high ^ word, 0x9e3779b1);
  high ^= high >>> 15;
  low = Math.imul(low ^ word, 0x85ebca6b);
  low ^= low >>> 13;
}

/** 53 bits, which is what a number holds exactly. */
function finish(): number {
  const hash = (high >>> 11) * 2 ** 32 + (low >>> 0);
  high = 0;
  low = 0;
  return hash;
}

export function hashText(text: RawPath): number {
  mix(text.length);
  for (let at = 0; at < text.length; at++) mix(text.charCodeAt(at));
  return finish();
}

/** Differs after any write to the file. */
export function hashStats(stats: Stats): number {
  if (stats.isDirectory()) return FOLDER_STAMP;
  numbers[0] = stats.size;
  numbers[1] = stats.mtimeMs;
  numbers[2] = stats.ctimeMs;
  numbers[3] = stats.ino;
  numbers[4] = stats.mode;
  for (const word of words) mix(word);
  return finish();
}

export async function readStamps(root: string): Promise<Stamps> {
  const stamps: Stamps = new Map();
  const bytes = await readFile(statePath(root, "stamps-v1")).catch(() => Buffer.alloc(0));
  for (let at = 0; at + ROW * 8 <= bytes.length; at += ROW * 8) {
    stamps.set(bytes.readDoubleLE(at), [bytes.readDoubleLE(at + 8), bytes.readDoubleLE(at + 16)]);
    if (stamps.size % 4096 === 0) await pace();
  }
  return stamps;
}

export async function writeStamps(root: string, stamps: Stamps): Promise<void> {
  const bytes = Buffer.allocUnsafe(stamps.size * ROW * 8);
  let at = 0;
  for (const [key, [original, copy]] of stamps) {
    bytes.writeDoubleLE(key, at);
    bytes.writeDoubleLE(original, at + 8);
    at = bytes.writeDoubleLE(copy, at + 16);
    if (at % (4096 * ROW * 8) === 0) await pace();
  }
  await writeFile(statePath(root, "stamps-v1"), bytes);
}
