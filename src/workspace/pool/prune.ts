import fs from "node:fs";
import { isDue, locate, type RawPath, removeTree, rest, statIfPresent } from "../files.ts";
import { hashStats, hashText, type Stamps } from "./copies/stamps.ts";
import type { Tracked } from "./layout.ts";
import { bytesOnDisk } from "./space.ts";

/** For a worktree in which nothing has run since its last check. In `dependencies`, only `changed` folders are read. */
export interface Trust {
  dependencies: Set<RawPath>;
  changed: Set<RawPath>;
}

export interface Pruned {
  /** By row of the stamps: the copies that were found, and are still true. */
  seen: Uint8Array;
  trackedFiles: number;
  /** Only complete when nothing was trusted. */
  bytes: number;
}

/** Deletes all but the tracked files, the true copies and the top `.git`. Without `trust`, it resets permissions too. */
export async function prune(root: string, tracked: Tracked, stamps: Stamps, trust?: Trust): Promise<Pruned> {
  const pruned: Pruned = { seen: new Uint8Array(stamps.rows), trackedFiles: 0, bytes: 0 };
  if (!statIfPresent(root)?.isDirectory()) return pruned;
  const allowed = fs.statSync(`${root}.state`).mode & 0o777;

  /** Git resets only the executable bit. */
  const restoreMode = (file: RawPath, mode: number): void => {
    const stats = trust ? undefined : statIfPresent(locate(root, file));
    if (!stats || stats.isSymbolicLink()) return;
    pruned.bytes += bytesOnDisk(stats);
    if ((stats.mode & 0o777) !== mode) fs.chmodSync(locate(root, file), mode);
  };

  const belongs = (file: RawPath, isFolder: boolean, isTrusted: boolean): boolean => {
    const entry = tracked.files.get(file);
    if (entry !== undefined) {
      if (isFolder) return false;
      restoreMode(file, entry.mode === "100644" ? allowed & 0o666 : allowed);
      pruned.trackedFiles++;
      return true;
    }
    const row = stamps.find(hashText(file));
    if (row < 0 || isFolder !== stamps.copyAt(row) < 0) return isFolder && tracked.folders.has(file);
    if (!isFolder && !isTrusted) {
      const stats = statIfPresent(locate(root, file));
      if (!stats || hashStats(stats) !== stamps.copyAt(row)) return false;
      pruned.bytes += bytesOnDisk(stats);
    }
    pruned.seen[row] = 1;
    return true;
  };

  const stack: [folder: RawPath, isTrusted: boolean][] = [["", false]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [folder, isTrusted] = next;
    if (isTrusted && !trust?.changed.has(folder)) continue;
    restoreMode(folder, allowed);
    for (const entry of fs.readdirSync(locate(root, folder), { encoding: "latin1", withFileTypes: true })) {
      const file = folder ? `${folder}/${entry.name}` : entry.name;
      const isFolder = entry.isDirectory();
      if (file === ".git") continue;
      if (!belongs(file, isFolder, isTrusted)) await removeTree(locate(root, file));
      else if (isFolder) stack.push([file, isTrusted || trust?.dependencies.has(file) === true]);
      if (isDue()) await rest();
    }
    restampFolder(root, folder, stamps);
  }
  return pruned;
}

/** Notes that a copied folder holds the right names now. */
export function restampFolder(root: string, folder: RawPath, stamps: Stamps): void {
  const key = hashText(folder);
  const row = stamps.find(key);
  const stats = row >= 0 && stamps.copyAt(row) < 0 && statIfPresent(locate(root, folder));
  if (stats) stamps.set(key, stamps.originalAt(row), hashStats(stats));
}
