// Finds which of a used worktree's copies can stay, and deletes everything else that does not belong there.
import { isDue, listParents, locate, type RawPath, rest, statIfPresent } from "../files.ts";
import type { Source } from "./copies/sources.ts";
import { hashStats, Stamps } from "./copies/stamps.ts";
import type { Layout } from "./layout.ts";
import { prune } from "./prune.ts";
import { parentOf } from "./walk.ts";

/** Forgets the copies whose original has changed or gone. Gives the folders that may hold other names than they should. */
async function compareOriginals(root: string, wanted: Source[], known: Stamps): Promise<Set<RawPath>> {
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

/**
 * Adds the copies that stay to `stamps`, and gives what is left to copy. `dependencies` are passed for a worktree where
 * nothing has run since its last check. Then a package's folder is read only if it or its original has changed.
 */
export async function keepTrueCopies(
  root: string,
  { tracked, wanted }: Layout,
  stamps: Stamps,
  dependencies: Set<RawPath> | undefined,
): Promise<{ missing: Source[]; hasAllTracked: boolean }> {
  const known = await Stamps.read(root);
  const changed = await compareOriginals(root, wanted, known);
  const { seen, trackedFiles } = await prune(root, tracked, known, dependencies && { dependencies, changed });
  const missing: Source[] = [];
  const missingFolders = new Set<RawPath>();
  for (const source of wanted) {
    const row = known.find(source.key);
    let isThere = seen[row] === 1;
    if (!isThere && row >= 0 && dependencies && source.inDependency) {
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
