import fs from "node:fs";
import { locate, type RawPath, removeTree, statIfPresent } from "../files.ts";
import { FOLDER_STAMP, hashStats, hashText, type Stamps } from "./copies/stamps.ts";
import type { Tracked } from "./layout.ts";
import { bytesOnDisk } from "./space.ts";
import { pace } from "./walk.ts";

export interface Pruned {
  /** The copies that are still there and still true. */
  intact: Stamps;
  /** Only complete when nothing was trusted. */
  bytes: number;
}

/**
 * Deletes all but the tracked files, the true copies and the top `.git`. It checks every copy and all permissions,
 * unless it is given `trusted`: then nothing has run here since the last check, and in those folders names are enough.
 */
export async function prune(root: string, tracked: Tracked, known: Stamps, trusted?: Set<RawPath>): Promise<Pruned> {
  const pruned: Pruned = { intact: new Map(), bytes: 0 };
  if (!statIfPresent(root)?.isDirectory()) return pruned;
  const allowed = fs.statSync(`${root}.state`).mode & 0o777;

  /** Git resets only the executable bit. */
  const restoreMode = (file: RawPath, mode: number): void => {
    const stats = trusted ? undefined : statIfPresent(locate(root, file));
    if (!stats || stats.isSymbolicLink()) return;
    pruned.bytes += bytesOnDisk(stats);
    if ((stats.mode & 0o777) !== mode) fs.chmodSync(locate(root, file), mode);
  };

  const belongs = (file: RawPath, isFolder: boolean, isTrusted: boolean): boolean => {
    const entry = tracked.files.get(file);
    if (entry !== undefined) {
      if (!isFolder) restoreMode(file, entry.startsWith("100644") ? allowed & 0o666 : allowed);
      return !isFolder;
    }
    const key = hashText(file);
    const stamps = known.get(key);
    if (!stamps || isFolder !== (stamps[1] === FOLDER_STAMP)) return isFolder && tracked.folders.has(file);
    if (!isFolder && !isTrusted) {
      const stats = statIfPresent(locate(root, file));
      if (!stats || hashStats(stats) !== stamps[1]) return false;
      pruned.bytes += bytesOnDisk(stats);
    }
    pruned.intact.set(key, stamps);
    return true;
  };

  const stack: [folder: RawPath, isTrusted: boolean][] = [["", false]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [folder, isTrusted] = next;
    restoreMode(folder, allowed);
    for (const entry of fs.readdirSync(locate(root, folder), { encoding: "latin1", withFileTypes: true })) {
      const file = folder ? `${folder}/${entry.name}` : entry.name;
      const isFolder = entry.isDirectory();
      if (file === ".git") continue;
      if (!belongs(file, isFolder, isTrusted)) await removeTree(locate(root, file));
      else if (isFolder) stack.push([file, isTrusted || trusted?.has(file) === true]);
      await pace();
    }
  }
  return pruned;
}
