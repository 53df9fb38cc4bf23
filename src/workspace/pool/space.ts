import { statfsSync } from "node:fs";
import { codeOf, messageOf } from "../../util/errors.ts";
import { tryOr } from "../../util/try-or.ts";

const MAX_MARGIN = 200 * 2 ** 20;
/** The room on a disk with a quarter of a megabyte free. */
const NO_ROOM = 2 ** 17;

/** Git gives the cause only as text, in these words. */
const FULL_DISK = /No space left on device|quota exceeded|Out of diskspace/i;

/** What may be filled, which leaves a margin for the attempts' own work and everybody else's. */
export function measureRoom(folder: string): number {
  const { bavail, blocks, bsize } = statfsSync(folder);
  // Some network file systems report no size.
  if (blocks === 0) return Number.POSITIVE_INFINITY;
  const free = bavail * bsize;
  return free - Math.min(MAX_MARGIN, (blocks * bsize) / 20, free / 2);
}

/** Some of git's failures to write name no cause, so the disks of `folders` are looked at too. */
export function isDiskFull(error: unknown, folders: string[] = []): boolean {
  if (["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "")) return true;
  return (
    FULL_DISK.test(messageOf(error)) || folders.some((folder) => tryOr(false, () => measureRoom(folder) < NO_ROOM))
  );
}
