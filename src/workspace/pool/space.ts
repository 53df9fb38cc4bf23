import { type Stats, statfsSync } from "node:fs";
import { codeOf, messageOf } from "../../util/errors.ts";
import { walk } from "./walk.ts";

const MB = 2 ** 20;
const MAX_MARGIN = 200 * MB;

/** Git gives the cause only as text, in these words. */
const FULL_DISK = /No space left on device|quota exceeded|Out of diskspace/i;

export function formatMegabytes(bytes: number): string {
  return `${Math.ceil(bytes / MB)} MB`;
}

/** What may be filled, which leaves a margin for the attempts' own work and everybody else's. */
export function measureRoom(folder: string): number {
  const { bavail, blocks, bsize } = statfsSync(folder);
  // Some network file systems report no size.
  if (blocks === 0) return Number.POSITIVE_INFINITY;
  const free = bavail * bsize;
  return free - Math.min(MAX_MARGIN, (blocks * bsize) / 20, free / 2);
}

function hasNoRoom(folder: string): boolean {
  try {
    const { bavail, blocks, bsize } = statfsSync(folder);
    return blocks > 0 && bavail * bsize < MB / 4;
  } catch {
    return false;
  }
}

/** Some of git's failures to write name no cause, so the disks of `folders` are looked at too. */
export function isDiskFull(error: unknown, folders: string[] = []): boolean {
  if (["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "")) return true;
  return FULL_DISK.test(messageOf(error)) || folders.some(hasNoRoom);
}

export function bytesOnDisk(stats: Stats): number {
  return stats.blocks * 512;
}

export async function measureTree(root: string): Promise<number> {
  let bytes = 0;
  await walk(root, [""], (_, stats) => {
    bytes += bytesOnDisk(stats);
    return true;
  });
  return bytes;
}
