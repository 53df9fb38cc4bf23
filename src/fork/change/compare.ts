// The files that a call may write, before and after it.
import { readdirSync, type Stats } from "node:fs";
import path from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../util/errors.ts";
import { isInside, resolveLinks, toPosix } from "../../util/paths.ts";
import { compareSnapshots, type FileEdit, storeFile, takeSnapshot } from "../../workspace/changes/snapshots.ts";
import { stampOf, statIfPresent } from "../../workspace/files.ts";
import { isSameVersion } from "../../workspace/git/diff.ts";
import type { Repo } from "../../workspace/types.ts";
import type { Begin } from "./journal.ts";
import type { Targets } from "./targets.ts";

/** Past this many named files, a snapshot of the whole tree is quicker. */
const MOST_NAMED = 100;

export interface Difference {
  edits: FileEdit[];
  /** Changed, but what they held is not known. */
  unkept: string[];
  gap?: string;
}

export function statOf(file: string): Stats | undefined {
  try {
    return statIfPresent(file);
  } catch {
    // A name in a command need not be a possible file name.
    return undefined;
  }
}

/** A write follows a link, and a removal does not, so a name stands for both. */
export function resolveTargets({ named, isOpen }: Targets): Targets {
  const ends = (file: string): string[] => [
    resolveLinks(file),
    ...(statOf(file)?.isSymbolicLink() ? [path.join(resolveLinks(path.dirname(file)), path.basename(file))] : []),
  ];
  return { named: [...new Set(named.flatMap(ends))], isOpen };
}

/** The files at or below `names`, with their stamps. Undefined if there are too many. */
export function stampFiles(names: string[], most = MOST_NAMED): Map<string, string> | undefined {
  const stamps = new Map<string, string>();
  const found = new Set(names);
  for (const file of found) {
    const stats = statOf(file);
    if (stats?.isDirectory()) for (const name of readdirSync(file)) found.add(path.join(file, name));
    else if (stats) stamps.set(file, stampOf(stats));
    if (found.size > most + names.length) return undefined;
  }
  return stamps;
}

/** For a file that is gone, its folder's. */
export function changedAt(file: string): number {
  return statOf(file)?.ctimeMs ?? (path.dirname(file) === file ? 0 : changedAt(path.dirname(file)));
}

export const nameIn = (root: string, file: string): string =>
  isInside(root, file) ? toPosix(path.relative(root, file)) : file;

/** Leaves out the files that the store does not take: those outside the tree, in `.git`, or too large. */
export async function storeFiles(store: Repo, files: Iterable<string>): Promise<Map<string, FileEdit["before"]>> {
  const entries = new Map<string, FileEdit["before"]>();
  await pLimit(4).map(files, async (file) => {
    const name = nameIn(store.root, file);
    await storeFile(store, name).then(
      (entry) => entries.set(name, entry),
      () => {},
    );
  });
  return entries;
}

/** What differs now from how a call found things. `touched` are the named files that may have changed. */
export async function compare(
  store: Repo,
  begin: Begin,
  touched: string[],
  existed: (file: string) => boolean,
): Promise<Difference> {
  const before = begin.snapshot && {
    ...begin.snapshot,
    unseen: new Set(begin.snapshot.unseen),
    stamps: new Map(begin.snapshot.stamps),
  };
  const [now, whole] = await Promise.all([
    storeFiles(store, touched),
    before &&
      takeSnapshot(store)
        .then((after) => compareSnapshots(store, before, after))
        .catch(messageOf),
  ]);
  const { edits: wide = [], unrecorded = [] } = typeof whole === "object" ? whole : {};
  const earlier = new Map(begin.named.map(({ path, before }) => [path, before]));
  const edits = new Map(wide.map((edit) => [edit.path, edit]));
  const unkept = new Set(unrecorded);
  for (const file of touched) {
    const name = nameIn(store.root, file);
    const edit = { path: name, before: earlier.get(name), after: now.get(name) };
    if (!now.has(name) || (existed(file) && !earlier.has(name))) unkept.add(name);
    else if (!isSameVersion(edit.before, edit.after)) edits.set(name, edit);
  }
  const gap = typeof whole === "string" ? whole : undefined;
  return { edits: [...edits.values()], unkept: [...unkept].filter((name) => !edits.has(name)), gap };
}
