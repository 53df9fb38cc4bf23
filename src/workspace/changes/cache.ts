// The index of our own that spares a snapshot reading the files that have not changed.
import { rename, rm } from "node:fs/promises";
import path from "node:path";
import { copyIndex, GITLINK } from "../capture.ts";
import { findConversions } from "../convert.ts";
import { isDue, locate, type RawPath, rest, statIfPresent } from "../files.ts";
import { gitFields } from "../git.ts";
import { locateObjects, neutral, scratchPath } from "../neutral.ts";
import { type Edit, editIndex, measureObjects } from "../objects.ts";
import type { Repo } from "../types.ts";
import { cachePath } from "../user-tree.ts";

/** Touched after we prune the store. */
export const PRUNED_AT = "pruned-at";

/** Whether an entry is an ordinary file that git compares with the disk: no conflict, and no flag that hides it. */
const isPlain = (line: string): boolean => /^H \d+ \w+ 0\t/.test(line) && !line.startsWith(`H ${GITLINK}`);

/** Makes the cache from `source`, without the entries whose object is gone, or is not the bytes on disk. */
async function rebuild(store: Repo, source: string): Promise<void> {
  const index = scratchPath(store);
  const where = neutral(store, { root: store.root, index });
  try {
    await copyIndex(source, index);
    const lines = await gitFields(["ls-files", "-z", "-v", "--stage"], where);
    const pathOf = (line: string): RawPath => line.slice(line.indexOf("\t") + 1);
    const idOf = (line: string): string => line.split(" ")[2] ?? "";
    const [sizes, conversions] = await Promise.all([
      measureObjects(store, lines.map(idOf)),
      store.isOutsideGit ? undefined : findConversions(store, lines.map(pathOf)),
    ]);
    const dropped: Edit[] = [];
    for (const line of lines) {
      const file = pathOf(line);
      // Converting line endings always changes the size. A filter need not.
      const isAsOnDisk = sizes.get(idOf(line)) === (statIfPresent(locate(store.root, file))?.size ?? -1);
      if (!isPlain(line) || !isAsOnDisk || conversions?.get(file)?.isFiltered) dropped.push([file, undefined]);
      if (isDue()) await rest();
    }
    await editIndex(store, where, dropped);
    await rename(index, cachePath(store));
  } finally {
    await rm(index, { force: true });
  }
}

/** The first cache comes from the user's index. A later one is checked once a `git gc` may have dropped its objects. */
export async function prepareCache(store: Repo): Promise<void> {
  const cached = statIfPresent(cachePath(store));
  const signs = [path.join(locateObjects(store.commonDirectory), "pack"), path.join(store.store, PRUNED_AT)];
  if (cached && signs.every((sign) => (statIfPresent(sign)?.mtimeMs ?? 0) < cached.ctimeMs)) return;
  const source = cached ? cachePath(store) : path.join(store.gitDirectory, "index");
  // Without a cache, every file is read.
  await rebuild(store, source).catch(() => rm(cachePath(store), { force: true }));
}
