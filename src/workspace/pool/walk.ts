// Synchronous calls walk a tree several times faster than asynchronous ones, so walks here rest now and then instead.
import type { Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { isMissing, listFolder, locate, type RawPath, statIfPresent } from "../files.ts";

const SLICE_MS = 5;
let restedAt = 0;

/** Await this between steps. It lets the host run whenever a walk has held the event loop for a few milliseconds. */
export function pace(): Promise<void> | undefined {
  if (performance.now() - restedAt < SLICE_MS) return undefined;
  return setImmediate().then(() => {
    restedAt = performance.now();
  });
}

export function parentOf(file: RawPath): RawPath {
  return file.slice(0, Math.max(0, file.lastIndexOf("/")));
}

/** Visits `tops` ("" is the root), and enters each folder for which `visit` answers true. Never follows a link. */
export async function walk(
  root: string,
  tops: Iterable<RawPath>,
  visit: (file: RawPath, stats: Stats) => boolean,
): Promise<void> {
  const stack = [...tops];
  for (let file = stack.pop(); file !== undefined; file = stack.pop()) {
    const stats = statIfPresent(file ? locate(root, file) : root);
    try {
      if (stats && visit(file, stats) && stats.isDirectory())
        for (const child of listFolder(root, file)) stack.push(child);
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
    await pace();
  }
}
