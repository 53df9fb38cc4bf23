// Reads the user's files before and after a step of a plain fork. An index of our own, the cache, spares reading the
// files that have not changed.
import { readFile, readlink, rename, rm } from "node:fs/promises";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import {
  fromRaw,
  isDue,
  isFileOrLink,
  isWithinAny,
  locate,
  makeInspector,
  type RawPath,
  rest,
  statIfPresent,
  toRaw,
} from "../files.ts";
import { CONTENT_ATTRIBUTES } from "../git/convert.ts";
import { type FileVersion, listBlobs, listPathChanges, type PathChange } from "../git/diff.ts";
import { type Edit, editIndex, measureObjects, ownObjects, storeBlob } from "../git/objects.ts";
import { gitFields, gitText, isDamage } from "../git/run.ts";
import { inStore, locateObjects, withScratch } from "../git/store.ts";
import { addToIndex, copyIndex, GITLINK, withCachedIndex } from "../tree/capture.ts";
import { cachePath, LIMIT_BYTES, LIMIT_MB, LINK, trustMode } from "../tree/user-tree.ts";
import type { Repo } from "../types.ts";
import { readStatus } from "./status.ts";

/** Touched after we prune the store. */
export const PRUNED_AT = "pruned-at";
const FILTERED = `:(exclude,attr:${CONTENT_ATTRIBUTES.map((name) => `!${name}`).join(" ")})`;

/** A `PathChange` whose path is ordinary text, as journals and results have it. */
export type FileEdit = PathChange;

export const toFileEdit = (change: PathChange): FileEdit => ({ ...change, path: fromRaw(change.path) });

/** As a journal stores it. The lists are those of `TreeStatus`. */
export interface TreeSnapshot {
  tree: string;
  unseen: RawPath[];
  stamps: [RawPath, string][];
}

/** Stores one file as it is now, ignored or not. Undefined if there is none. */
export async function storeFile(store: Repo, file: string): Promise<FileVersion | undefined> {
  if (file.split("/").some((name) => /^(|\.|\.\.|\.git)$/i.test(name))) {
    throw new Refusal(`Expected the path of a file inside ${store.root}, got "${file}".`, "invalid");
  }
  const stats = makeInspector(store.root)(toRaw(file));
  if (!isFileOrLink(stats)) return undefined;
  if (stats.size > LIMIT_BYTES) throw new Refusal(`${file} is over ${LIMIT_MB} MB.`, "over-limit");
  const target = locate(store.root, toRaw(file));
  const content = await (stats.isFile() ? readFile(target) : readlink(target, "buffer"));
  const mode = stats.isSymbolicLink() ? LINK : stats.mode & 0o100 ? "100755" : "100644";
  return { mode: trustMode(store, mode, undefined), id: await storeBlob(store, content) };
}

/** The files of an index whose object is gone, or is not the bytes on disk. */
async function findUntrusted(store: Repo, index: string): Promise<RawPath[]> {
  const [lines, filtered] = await Promise.all([
    gitFields(["ls-files", "-z", "-v", "--stage"], inStore(store, { root: store.root, index })),
    store.isOutsideGit ? [] : gitFields(["ls-files", "-z", FILTERED], { cwd: store.root }),
  ]);
  const idOf = (line: string): string => line.split(" ", 3)[2] ?? "";
  const sizes = await measureObjects(store, lines.map(idOf));
  const unlike: RawPath[] = [];
  for (const line of lines) {
    const file = line.slice(line.indexOf("\t") + 1);
    // Git does not compare a submodule, a conflict or a flagged file with the disk.
    const isCompared = /^H \d+ \w+ 0\t/.test(line) && !line.startsWith(`H ${GITLINK}`);
    // Converting line endings always changes the size. A filter need not.
    if (!isCompared || sizes.get(idOf(line)) !== (statIfPresent(locate(store.root, file))?.size ?? -1))
      unlike.push(file);
    if (isDue()) await rest();
  }
  return [...unlike, ...filtered];
}

/** The first cache comes from the user's index. A later one is checked once a `git gc` may have dropped its objects. */
async function prepareCache(store: Repo): Promise<void> {
  const cache = cachePath(store);
  const cached = statIfPresent(cache);
  const signs = [path.join(locateObjects(store.commonDirectory), "pack"), path.join(store.store, PRUNED_AT)];
  if (cached && signs.every((sign) => (statIfPresent(sign)?.mtimeMs ?? 0) < cached.ctimeMs)) return;
  const rebuild = async (index: string): Promise<void> => {
    await copyIndex(cached ? cache : path.join(store.gitDirectory, "index"), index);
    const dropped = (await findUntrusted(store, index)).map((file): Edit => [file]);
    await editIndex(store, inStore(store, { root: store.root, index }), dropped);
    await rename(index, cache);
  };
  // Without a cache, every file is read.
  await withScratch(store, rebuild).catch(() => rm(cache, { force: true }));
}

async function capture(store: Repo): Promise<TreeSnapshot> {
  await prepareCache(store);
  return withCachedIndex(store, cachePath(store), async (index) => {
    const where = inStore(store, { root: store.root, index });
    const { changed, dropped, unseen, stamps } = await readStatus(store, index);
    const { fileMode, symlinks } = store.fileSystem;
    await editIndex(store, where, dropped);
    await addToIndex(where, changed, ["-c", `core.fileMode=${fileMode}`, "-c", `core.symlinks=${symlinks}`]);
    return { tree: await gitText(["write-tree", "--missing-ok"], where), unseen, stamps: [...stamps] };
  });
}

/** All files that git does not ignore. Only those that have changed since git or we last read them are read. */
export async function takeSnapshot(store: Repo): Promise<TreeSnapshot> {
  if (store.isOutsideGit && isInside(store.root, resolveLinks(store.store))) {
    throw new Refusal(`${store.root} holds OpenCode's own data, which changes all the time.`, "unsupported");
  }
  return capture(store).catch(async (error: unknown) => {
    if (!isDamage(error)) throw error;
    await rm(cachePath(store), { force: true });
    return capture(store);
  });
}

/** The keys whose stamps differ. */
export function listRestamped(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((file) => before.get(file) !== after.get(file));
}

/**
 * What differs. A file that one side does not see is no edit: an undo would delete a file that has only stopped being
 * ignored. `unrecorded` changed too, but a side of them is missing, as of a large file or one in a submodule.
 */
export async function compareSnapshots(
  store: Repo,
  before: TreeSnapshot,
  after: TreeSnapshot,
): Promise<{ edits: FileEdit[]; unrecorded: string[] }> {
  const changes = before.tree === after.tree ? [] : await listPathChanges(store, before.tree, after.tree);
  const unseen = { before: new Set(before.unseen), after: new Set(after.unseen) };
  const edits = changes.filter((change) =>
    (["before", "after"] as const).every((side) => change[side] || !isWithinAny(unseen[side], change.path)),
  );
  // The fork's next command could be the `git gc` that drops the user's copy.
  await ownObjects(store, edits.flatMap(listBlobs));
  const unrecorded = listRestamped(new Map(before.stamps), new Map(after.stamps));
  return { edits: edits.map(toFileEdit), unrecorded: unrecorded.map(fromRaw) };
}
