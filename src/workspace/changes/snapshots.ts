// Reads the user's files before and after a step of a plain fork.

import { Refusal } from "../../util/errors.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { GITLINK, listExcluded } from "../capture.ts";
import { type Entry, listEntryChanges } from "../diff.ts";
import { fromRaw, isWithinAny, makeInspector, type RawPath, stampOf, toRaw } from "../files.ts";
import { gitFields } from "../git.ts";
import { asUser, ignoreFlags } from "../neutral.ts";
import { ownObjects } from "../objects.ts";
import type { Repo } from "../types.ts";
import { captureFiles, captureUserTree, LIMIT_BYTES, LIMIT_MB } from "../user-tree.ts";
import { prepareCache } from "./cache.ts";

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
  /** The `stampOf` each file that is too large, or that Git LFS manages. */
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

/** All files that git does not ignore. Only those that have changed since git or we last read them are read. */
export async function takeSnapshot(store: Repo): Promise<TreeSnapshot> {
  if (store.isOutsideGit && isInside(store.root, resolveLinks(store.store))) {
    throw new Refusal(`${store.root} holds OpenCode's own data, which changes all the time.`, "unsupported");
  }
  const where = { ...asUser(store), timeoutMs: LIMITS.listingMs };
  const [inLfs] = await Promise.all([
    store.isOutsideGit ? [] : gitFields(["ls-files", "-z", ":(attr:filter=lfs)"], where),
    prepareCache(store),
  ]);
  const [{ tree, listing, tooLarge, overTotal, virtualenvs }, ignored] = await Promise.all([
    captureUserTree(store, { limits: { ...LIMITS, tooLarge: new Set(inLfs) } }),
    listExcluded(where, ignoreFlags(store)),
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
