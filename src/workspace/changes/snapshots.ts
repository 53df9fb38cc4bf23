// Reads the user's files before and after a step of a plain fork.

import { readFile, readlink, rename, rm } from "node:fs/promises";
import { Refusal } from "../../util/errors.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { fromRaw, isWithinAny, locate, makeInspector, stampOf, statIfPresent, toRaw } from "../files.ts";
import { type FileVersion, listPathChanges } from "../git/diff.ts";
import { editIndex, ownObjects, storeBlob } from "../git/objects.ts";
import { gitText, isDamage, joinFields, runGit } from "../git/run.ts";
import { inStore, withScratch } from "../git/store.ts";
import { copyIndex } from "../tree/capture.ts";
import { cachePath, LIMIT_BYTES, LIMIT_MB, LINK, trustMode } from "../tree/user-tree.ts";
import type { Repo } from "../types.ts";
import { prepareCache } from "./cache.ts";
import { readStatus, type TreeStatus } from "./status.ts";

/** A side is absent where there is no such file. */
export interface FileEdit {
  path: string;
  before?: FileVersion;
  after?: FileVersion;
}

export interface TreeSnapshot extends Pick<TreeStatus, "unseen" | "stamps"> {
  tree: string;
}

/** Stores one file as it is now, ignored or not. Undefined if there is none. */
export async function storeFile(store: Repo, file: string): Promise<FileVersion | undefined> {
  if (file.split("/").some((name) => /^(|\.|\.\.|\.git)$/i.test(name))) {
    throw new Refusal(`Expected the path of a file inside ${store.root}, got "${file}".`, "invalid");
  }
  const stats = makeInspector(store.root)(toRaw(file));
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
  if (stats.size > LIMIT_BYTES) throw new Refusal(`${file} is over ${LIMIT_MB} MB.`, "over-limit");
  const target = locate(store.root, toRaw(file));
  const content = await (stats.isFile() ? readFile(target) : readlink(target, "buffer"));
  const mode = stats.isSymbolicLink() ? LINK : stats.mode & 0o100 ? "100755" : "100644";
  return { mode: trustMode(store, mode, undefined), id: await storeBlob(store, content) };
}

/** All files that git does not ignore. Only those that have changed since git or we last read them are read. */
export async function takeSnapshot(store: Repo): Promise<TreeSnapshot> {
  if (store.isOutsideGit && isInside(store.root, resolveLinks(store.store))) {
    throw new Refusal(`${store.root} holds OpenCode's own data, which changes all the time.`, "unsupported");
  }
  await prepareCache(store);
  return capture(store).catch(async (error: unknown) => {
    if (!isDamage(error)) throw error;
    await rm(cachePath(store), { force: true });
    await prepareCache(store);
    return capture(store);
  });
}

async function capture(store: Repo): Promise<TreeSnapshot> {
  // Snapshots may overlap, so each works on a copy.
  return withScratch(store, async (index) => {
    const where = inStore(store, { root: store.root, index });
    await copyIndex(cachePath(store), index);
    const copied = stampOf(statIfPresent(index));
    const { changed, dropped, unseen, stamps } = await readStatus(store, index);
    await editIndex(
      store,
      where,
      dropped.map((file) => [file, undefined]),
    );
    if (changed.length > 0) {
      const { fileMode, symlinks } = store.fileSystem;
      const settings = ["-c", `core.fileMode=${fileMode}`, "-c", `core.symlinks=${symlinks}`];
      await runGit([...settings, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
        ...where,
        input: joinFields(changed),
      });
    }
    const tree = await gitText(["write-tree", "--missing-ok"], where);
    // A cache that cannot be replaced only costs time.
    if (stampOf(statIfPresent(index)) !== copied) await rename(index, cachePath(store)).catch(() => {});
    return { tree, unseen, stamps };
  });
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
  const edits = changes.filter(
    (change) =>
      (change.before || !isWithinAny(before.unseen, change.path)) &&
      (change.after || !isWithinAny(after.unseen, change.path)),
  );
  // The fork's next command could be the `git gc` that drops the user's copy.
  await ownObjects(
    store,
    edits.flatMap((edit) => [edit.before?.id ?? [], edit.after?.id ?? []].flat()),
  );
  const stamped = new Set([...before.stamps.keys(), ...after.stamps.keys()]);
  return {
    edits: edits.map((edit) => ({ ...edit, path: fromRaw(edit.path) })),
    unrecorded: [...stamped].filter((file) => before.stamps.get(file) !== after.stamps.get(file)).map(fromRaw),
  };
}
