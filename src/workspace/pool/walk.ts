// Synchronous calls walk a tree several times faster than asynchronous ones, so walks here rest now and then instead.
import type { Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { isMissing, listFolder, locate, type RawPath, statIfPresent } from "../files.ts";

const SLICE_MS = 5;
/** Reading the clock can cost as much as a step. */
const STEPS_PER_LOOK = 16;
let restedAt = 0;
let steps = 0;

/** Whether walks have held the event loop for long enough. If so, await `rest`. */
export function isDue(): boolean {
  steps = (steps + 1) % STEPS_PER_LOOK;
  return steps === 0 && performance.now() - restedAt > SLICE_MS;
}

export async function rest(): Promise<void> {
  await setImmediate();
  restedAt = performance.now();
}

export function parentOf(file: RawPath): RawPath {
  return file.slice(0, Math.max(0, file.lastIndexOf("/")));
}

/**
 * Visits `tops` ("" is the root), and enters each folder for which `visit` answers true. Never follows a link. Gives
 * what it could not read, as when a container wrote it.
 */
export async function walk(
  root: string,
  tops: Iterable<RawPath>,
  visit: (file: RawPath, stats: Stats) => boolean,
): Promise<RawPath[]> {
  const stack = [...tops];
  const unreadable: RawPath[] = [];
  for (let file = stack.pop(); file !== undefined; file = stack.pop()) {
    try {
      const stats = statIfPresent(file ? locate(root, file) : root);
      if (stats && visit(file, stats) && stats.isDirectory())
        for (const child of listFolder(root, file)) stack.push(child);
    } catch (error) {
      if (!isMissing(error)) unreadable.push(file);
    }
    if (isDue()) await rest();
  }
  return unreadable;
}
