// Reads the user's files before and after a step of a plain fork.
import { rmSync } from "node:fs";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { GITLINK, listExcluded } from "../capture.ts";
import { type Entry, listEntryChanges } from "../diff.ts";
import { fromRaw, isWithinAny, makeInspector, type RawPath, stampOf, statIfPresent, toRaw } from "../files.ts";
import { gitFields } from "../git.ts";
import { asUser, ignoreFlags, locateObjects, neutral } from "../neutral.ts";
import { measureObjects, ownObjects } from "../objects.ts";
import type { Repo } from "../types.ts";
import { cachePath, captureFiles, captureUserTree, LIMIT_BYTES, LIMIT_MB } from "../user-tree.ts";

/** A home folder can take minutes to read. */
const LIMITS = { listingMs: 5000, untrackedFiles: 20_000 };

/** A side is absent where there is no such file. */
export interface FileEdit {
  path: string;
  before?: Entry;
  after?: Entry;
}

export interface TreeSnapshot {
  tree: string;
  /** Files and folders that are on disk and not in `tree`: ignored, in another repository, or too large. */
  unseen: Set<RawPath>;
  /** The `stampOf` each file that is too large. */
  stamps: Map<RawPath, string>;
}

/** Stores one file as it is now, ignored or not. Undefined if there is none. */
export async function storeFile(store: Repo, file: string): Promise<Entry | undefined> {
  if (file.split("/").some((name) => /^(|\.|\.\.|\.git)$/i.test(name))) {
    throw new Refusal(`Expected the path of a file inside ${store.root}, got "${file}".`, "invalid");
  }
  const stats = makeInspector(store.root)(toRaw(file));
  if (!stats || stats.isDirectory()) return undefined;
  if (stats.size > LIMIT_BYTES) throw new Refusal(`${file} is over ${LIMIT_MB} MB.`, "over-limit");
  const [entry] = (await captureFiles(store, new Map([[toRaw(file), undefined]]))).values();
  // The fork's next command could be the `git gc` that drops the user's copy.
  await ownObjects(store, entry ? [entry.id] : []);
  return entry;
}

/** The cache names objects that it does not check, and the user's `git gc` or our own may have dropped some since. */
async function dropStaleCache(store: Repo): Promise<void> {
  const index = cachePath(store);
  const signs = [path.join(locateObjects(store.commonDirectory), "pack"), path.join(store.store, "pruned")];
  const prunedAt = Math.max(...signs.map((sign) => statIfPresent(sign)?.mtimeMs ?? 0));
  if (prunedAt < (statIfPresent(index)?.ctimeMs ?? Number.POSITIVE_INFINITY)) return;
  const lines = await gitFields(["ls-files", "-z", "--stage"], neutral(store, { root: store.root, index })).catch(
    () => [],
  );
  const ids = new Set(lines.filter((line) => !line.startsWith(GITLINK)).map((line) => line.split(" ")[1] ?? ""));
  if ((await measureObjects(store, [...ids])).size < ids.size) rmSync(index, { force: true });
}

/** All files that git does not ignore. After the first, only those that have changed are read. */
export async function takeSnapshot(store: Repo): Promise<TreeSnapshot> {
  await dropStaleCache(store);
  const [{ tree, listing, tooLarge, overTotal, virtualenvs }, ignored] = await Promise.all([
    captureUserTree(store, { limits: LIMITS }),
    listExcluded({ ...asUser(store), timeoutMs: LIMITS.listingMs }, ignoreFlags(store)),
  ]);
  const inspect = makeInspector(store.root);
  const large = [...tooLarge, ...overTotal];
  return {
    tree,
    unseen: new Set([...ignored.map((entry) => entry.replace(/\/$/, "")), ...listing.nested, ...virtualenvs, ...large]),
    stamps: new Map(large.map((file) => [file, stampOf(inspect(file))])),
  };
}

/**
 * What differs. A file that one side does not see is no edit: an undo would delete a file that has only stopped being
 * ignored. `unrecorded` are the large files that changed, of which a side is missing.
 */
export async function compareSnapshots(
  store: Repo,
  before: TreeSnapshot,
  after: TreeSnapshot,
): Promise<{ edits: FileEdit[]; unrecorded: string[] }> {
  const changes = before.tree === after.tree ? [] : await listEntryChanges(store, before.tree, after.tree);
  const edits = changes.filter(
    (change) =>
      (change.before ? change.before.mode !== GITLINK : !isWithinAny(before.unseen, change.path)) &&
      (change.after ? change.after.mode !== GITLINK : !isWithinAny(after.unseen, change.path)),
  );
  await ownObjects(
    store,
    edits.flatMap((edit) => [edit.before?.id ?? [], edit.after?.id ?? []].flat()),
  );
  const large = new Set([...before.stamps.keys(), ...after.stamps.keys()]);
  return {
    edits: edits.map((edit) => ({ ...edit, path: fromRaw(edit.path) })),
    unrecorded: [...large].filter((file) => before.stamps.get(file) !== after.stamps.get(file)).map(fromRaw),
  };
}
