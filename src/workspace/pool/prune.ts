// Finds which of a used worktree's copies can stay, and deletes everything that does not belong there.
import fs from "node:fs";
import { isDue, listParents, locate, type RawPath, removeTree, rest, statIfPresent } from "../files.ts";
import type { CopySource } from "./copies/sources.ts";
import { hashStats, hashText, Stamps } from "./copies/stamps.ts";
import type { FillPlan, Tracked } from "./plan.ts";
import { bytesOnDisk, parentOf } from "./walk.ts";

/** For a worktree in which nothing has run since its last check. In `dependencies`, only `changed` folders are read. */
interface Trust {
  dependencies: Set<RawPath>;
  changed: Set<RawPath>;
}

interface Pruned {
  /** By row of the stamps: the copies that were found, and are still true. */
  seen: Uint8Array;
  trackedFiles: number;
  /** Only complete when nothing was trusted. */
  bytes: number;
}

/** Deletes all but the tracked files, the true copies and the top `.git`. Without `trust`, it resets permissions too. */
async function prune(root: string, tracked: Tracked, stamps: Stamps, trust?: Trust): Promise<Pruned> {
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
    stamps.restampFolder(root, folder);
  }
  return pruned;
}

/** Checks every copy at a release, so that the next request need only look at the user's side. Gives the bytes left. */
export async function clearLitter(root: string, tracked: Tracked): Promise<number> {
  const stamps = await Stamps.read(root);
  const { seen, bytes } = await prune(root, tracked, stamps);
  stamps.keepOnly(seen);
  await stamps.write(root);
  return bytes;
}

/** Forgets the copies whose original has changed or gone. Gives the folders that may hold other names than they should. */
async function compareOriginals(root: string, wanted: CopySource[], known: Stamps): Promise<Set<RawPath>> {
  const current = new Uint8Array(known.rows);
  const changed = new Set<RawPath>();
  for (const source of wanted) {
    const row = known.find(source.key);
    const isFolder = source.kind === "folder";
    let isSame = row >= 0 && known.originalAt(row) === source.stamp;
    if (isSame || (row >= 0 && isFolder && known.originalAt(row) < 0)) current[row] = 1;
    if (isSame && isFolder) {
      const stats = statIfPresent(locate(root, source.path));
      isSame = stats !== undefined && hashStats(stats) === known.copyAt(row);
    }
    if (!isSame) {
      const folder = isFolder ? source.path : parentOf(source.path);
      if (!changed.has(folder)) for (const parent of listParents(`${folder}/`)) changed.add(parent);
    }
    if (isDue()) await rest();
  }
  known.keepOnly(current);
  return changed;
}

/** Adds the copies that stay to `stamps`, and gives what is left to copy. For `verified`, see `Trust`. */
export async function keepTrueCopies(
  root: string,
  { tracked, wanted, dependencies }: FillPlan,
  stamps: Stamps,
  verified = false,
): Promise<{ missing: CopySource[]; hasAllTracked: boolean }> {
  const known = await Stamps.read(root);
  const changed = await compareOriginals(root, wanted, known);
  const { seen, trackedFiles } = await prune(root, tracked, known, verified ? { dependencies, changed } : undefined);
  const missing: CopySource[] = [];
  const missingFolders = new Set<RawPath>();
  for (const source of wanted) {
    const row = known.find(source.key);
    let isThere = seen[row] === 1;
    if (!isThere && row >= 0 && verified && source.inDependency) {
      const parent = changed.size + missingFolders.size > 0 ? parentOf(source.path) : "";
      isThere = !changed.has(parent) && !missingFolders.has(parent);
    }
    if (isThere) stamps.set(source.key, source.stamp, known.copyAt(row));
    else if (source.kind === "folder") missingFolders.add(source.path);
    // Git removes a folder with its last tracked file, so those outside the packages are always made.
    if (!isThere || (source.kind === "folder" && !source.inDependency)) missing.push(source);
    if (isDue()) await rest();
  }
  return { missing, hasAllTracked: trackedFiles === tracked.files.size };
}
