import type { Stats } from "node:fs";
import { isDue, isMissing, listFolder, locate, type RawPath, rest, statIfPresent } from "../files.ts";

export function parentOf(file: RawPath): RawPath {
  return file.slice(0, Math.max(0, file.lastIndexOf("/")));
}

/**
 * Visits `tops` ("" is the root), and enters each folder unless `visit` answers false. Never follows a link. Gives
 * what it could not read, as when a container wrote it.
 */
export async function walk(
  root: string,
  tops: Iterable<RawPath>,
  visit: (file: RawPath, stats: Stats) => unknown,
): Promise<RawPath[]> {
  const stack = [...tops];
  const unreadable: RawPath[] = [];
  for (let file = stack.pop(); file !== undefined; file = stack.pop()) {
    try {
      const stats = statIfPresent(file ? locate(root, file) : root);
      if (stats && visit(file, stats) !== false && stats.isDirectory())
        for (const child of listFolder(root, file)) stack.push(child);
    } catch (error) {
      if (!isMissing(error)) unreadable.push(file);
    }
    if (isDue()) await rest();
  }
  return unreadable;
}

export function bytesOnDisk(stats: Stats): number {
  return stats.blocks * 512;
}

export async function measureTree(root: string): Promise<number> {
  let bytes = 0;
  await walk(root, [""], (_, stats) => {
    bytes += bytesOnDisk(stats);
  });
  return bytes;
}
