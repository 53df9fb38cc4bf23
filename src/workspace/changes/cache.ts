// The index of our own that spares a snapshot reading the files that have not changed.
import { rename, rm } from "node:fs/promises";
import path from "node:path";
import { isDue, locate, type RawPath, rest, statIfPresent } from "../files.ts";
import { CONTENT_ATTRIBUTES } from "../git/convert.ts";
import { type Edit, editIndex, measureObjects } from "../git/objects.ts";
import { gitFields } from "../git/run.ts";
import { inStore, locateObjects, withScratch } from "../git/store.ts";
import { copyIndex, GITLINK } from "../tree/capture.ts";
import { cachePath } from "../tree/user-tree.ts";
import type { Repo } from "../types.ts";

/** Touched after we prune the store. */
export const PRUNED_AT = "pruned-at";

const FILTERED = `:(exclude,attr:${CONTENT_ATTRIBUTES.map((name) => `!${name}`).join(" ")})`;

/** Whether an entry is an ordinary file that git compares with the disk: no conflict, and no flag that hides it. */
const isPlain = (line: string): boolean => /^H \d+ \w+ 0\t/.test(line) && !line.startsWith(`H ${GITLINK}`);

async function measureFiles(root: string, files: RawPath[]): Promise<number[]> {
  const sizes: number[] = [];
  for (const file of files) {
    sizes.push(statIfPresent(locate(root, file))?.size ?? -1);
    if (isDue()) await rest();
  }
  return sizes;
}

/** Makes the cache from `source`, without the entries whose object is gone, or is not the bytes on disk. */
async function rebuild(store: Repo, source: string): Promise<void> {
  return withScratch(store, async (index) => {
    const where = inStore(store, { root: store.root, index });
    await copyIndex(source, index);
    const [lines, filtered] = await Promise.all([
      gitFields(["ls-files", "-z", "-v", "--stage"], where),
      store.isOutsideGit ? [] : gitFields(["ls-files", "-z", FILTERED], { cwd: store.root }),
    ]);
    const entries = lines.map((line) => ({
      line,
      id: line.split(" ", 3)[2] ?? "",
      file: line.slice(line.indexOf("\t") + 1),
    }));
    const [stored, onDisk] = await Promise.all([
      measureObjects(
        store,
        entries.map(({ id }) => id),
      ),
      measureFiles(
        store.root,
        entries.map(({ file }) => file),
      ),
    ]);
    // Converting line endings always changes the size. A filter need not.
    const unlike = entries.filter(({ line, id }, at) => !isPlain(line) || stored.get(id) !== onDisk[at]);
    const dropped = [...unlike.map(({ file }) => file), ...filtered].map((file): Edit => [file, undefined]);
    await editIndex(store, where, dropped);
    await rename(index, cachePath(store));
  });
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
