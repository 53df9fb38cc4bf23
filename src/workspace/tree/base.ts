import { readFileSync, rmSync } from "node:fs";
import { fromRaw, locate, type RawPath, statIfPresent } from "../files.ts";
import { listPathChanges } from "../git/diff.ts";
import { noteUse } from "../git/hold.ts";
import { MERGE_SUBJECT } from "../git/merge.ts";
import { measureObjects, readEntries, removeEmptyObjects } from "../git/objects.ts";
import { NAMESPACE } from "../git/refs.ts";
import { GitError, gitText } from "../git/run.ts";
import { checkObjectId, commitTree, inStore, treeOf } from "../git/store.ts";
import { readHead } from "../repo.ts";
import type { Repo, Snapshot, SnapshotOptions } from "../types.ts";
import { type Warning, warnOf } from "../warnings.ts";
import { cachePath, captureUserTree, LIMIT_MB, type UserTree } from "./user-tree.ts";

const SUBJECT = "Uncommitted work at the start of the race";

/** A commit of the tree as the user sees it: HEAD itself if nothing differs, else a child of HEAD. */
export async function snapshot(repo: Repo, { isProtected }: SnapshotOptions = {}): Promise<Snapshot> {
  noteUse(repo);
  const head = readHead(repo.root);
  const capture = (): Promise<UserTree> => captureUserTree(repo, { head, isProtected });
  const [first, areRacesWhole, parent, parentTree] = await Promise.all([
    capture().catch((error: unknown) => (error instanceof GitError ? undefined : Promise.reject(error))),
    // An empty object of an earlier race would spoil this one, wherever it has the same content.
    head.then((commit) => canRead(repo, `--glob=${NAMESPACE}`, commit)),
    head,
    head.then((commit) => commit && treeOf(repo, commit)),
  ]);
  const isSound =
    first && areRacesWhole && (first.tree === parentTree || (await canRead(repo, first.tree, parentTree)));
  if (!isSound) {
    await removeEmptyObjects(repo);
    // The cache vouches for objects that it does not check.
    rmSync(cachePath(repo), { force: true });
  }
  const captured = isSound ? first : await capture();
  const { tree, withheld } = captured;
  const commit = parent && tree === parentTree ? parent : await commitTree(repo, tree, parent ? [parent] : [], SUBJECT);
  return { commit, tree, withheld: withheld.map(fromRaw), warnings: listWarnings(repo, captured) };
}

/** Whether every object that `revision` adds to `known` is there, and whole. */
async function canRead(repo: Repo, revision: string, known: string | undefined): Promise<boolean> {
  const args = ["rev-list", "--objects", "--no-object-names", revision, ...(known ? [`^${known}`] : []), "--"];
  try {
    const ids = (await gitText(args, inStore(repo))).split("\n").filter(Boolean);
    return (await measureObjects(repo, ids)).size === ids.length;
  } catch (error) {
    if (error instanceof GitError) return false;
    throw error;
  }
}

function listWarnings(repo: Repo, { listing, tooLarge, overTotal }: UserTree): Warning[] {
  const warnings = findFilters(repo, listing.files).map((name): Warning => ({ code: "filter", name }));
  if (listing.sparse) warnings.push({ code: "sparse" });
  return [
    ...warnings,
    ...warnOf(tooLarge, 5, { code: "too-large", megabytes: LIMIT_MB }),
    ...warnOf(overTotal, 10, { code: "over-total", megabytes: LIMIT_MB }),
  ];
}

function findFilters(repo: Repo, files: Set<RawPath>): string[] {
  const names = [...files]
    .filter((file) => file === ".gitattributes" || file.endsWith("/.gitattributes"))
    .map((file) => locate(repo.root, file))
    .filter((file) => statIfPresent(file)?.isFile())
    .flatMap((file) => [...readFileSync(file, "utf8").matchAll(/^[^#\n].*?[ \t]filter=([\w.-]+)/gm)])
    .map((match) => match[1] ?? "");
  return [...new Set(names)];
}

/** The paths at which the user's tree now differs from a snapshot. Give it the options that the snapshot had. */
export async function listChangesSince(repo: Repo, commit: string, options: SnapshotOptions = {}): Promise<string[]> {
  const known = await readEntries(repo, checkObjectId(commit));
  const { tree } = await captureUserTree(repo, { ...options, known, head: commit });
  return (await listPathChanges(repo, commit, tree)).map((change) => fromRaw(change.path));
}

interface Origin {
  /** The user's tree as it was. */
  snapshot: string;
  /** Their HEAD then, which is `snapshot` itself if all was committed. Undefined before the first commit. */
  head?: string;
}

/** Finds the snapshot that a base is, or that `mergeChange` built it on. */
export async function findOrigin(repo: Repo, base: string): Promise<Origin> {
  const text = await gitText(["cat-file", "commit", base], inStore(repo));
  const [header = "", subject] = text.split("\n\n");
  const parent = /^parent (\w+)$/m.exec(header)?.[1];
  if (subject === MERGE_SUBJECT && parent) return findOrigin(repo, parent);
  return { snapshot: base, head: subject === SUBJECT ? parent : base };
}
