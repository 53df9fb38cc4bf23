// Reads the user's files into git objects, within the limits, and as their settings say that git should see them.
import { readFileSync, readlinkSync } from "node:fs";
import path from "node:path";
import { tryOr } from "../../util/try-or.ts";
import { fromRaw, isDue, isFileOrLink, isWithinAny, locate, makeInspector, type RawPath, rest } from "../files.ts";
import { type Edit, editTree, encodeBlob, measureObjects, readEntries, type TreeFiles } from "../git/objects.ts";
import { gitFields } from "../git/run.ts";
import { asUser, privatePath } from "../git/store.ts";
import type { Repo, SnapshotOptions } from "../types.ts";
import { captureTree, GITLINK, type Listing, listWorkingFiles } from "./capture.ts";

/** For any one file, and for all untracked files together. */
export const LIMIT_MB = 100;
export const LIMIT_BYTES = LIMIT_MB * 2 ** 20;
/** A conflict shows the lines of files up to this size. */
const SMALL_BYTES = 2 ** 21;
export const LINK = "120000";

export interface UserTree {
  tree: string;
  listing: Listing;
  tooLarge: RawPath[];
  /** Untracked files past the total, largest first. */
  overTotal: RawPath[];
  withheld: RawPath[];
}

export function cachePath(repo: Repo): string {
  return privatePath(repo, `${path.basename(repo.store)}.index`);
}

/** The largest go first. `known` files always stay, so that a later capture leaves out the same ones. */
async function findOverTotal(repo: Repo, { untracked }: Listing, known: TreeFiles): Promise<Map<RawPath, number>> {
  const inspect = makeInspector(repo.root);
  const sizes: [RawPath, number][] = [];
  let total = 0;
  for (const file of untracked) {
    const stats = inspect(file);
    const size = stats?.isFile() ? stats.size : 0;
    total += size;
    if (size > 0 && !known.has(file)) sizes.push([file, size]);
    if (isDue()) await rest();
  }
  const over = new Map<RawPath, number>();
  for (const [file, size] of total > LIMIT_BYTES ? sizes.sort((a, b) => b[1] - a[1]) : []) {
    if (total <= LIMIT_BYTES) break;
    over.set(file, size);
    total -= size;
  }
  return over;
}

/** Where the file system keeps no executable bits or no links, the mode that git has on record counts. */
export function trustMode({ fileSystem }: Repo, onDisk: string, recorded: string | undefined): string {
  if (onDisk === LINK || onDisk === GITLINK) return onDisk;
  if (recorded === LINK && !fileSystem.symlinks) return LINK;
  if (fileSystem.fileMode) return onDisk;
  return recorded === "100755" ? recorded : "100644";
}

async function correctModes(repo: Repo, tree: string, { modes }: Listing, known: TreeFiles): Promise<string> {
  if (repo.fileSystem.fileMode && repo.fileSystem.symlinks) return tree;
  const edits = [...(await readEntries(repo, tree))].flatMap(([file, { mode: onDisk, id }]): Edit[] => {
    const mode = trustMode(repo, onDisk, known.get(file)?.mode ?? modes.get(file));
    return mode === onDisk ? [] : [[file, { mode, id }]];
  });
  return edits.length > 0 ? editTree(repo, tree, edits) : tree;
}

/** Not by git, which would store what it hashes or convert it. */
function hashFile(repo: Repo, file: RawPath, isLink: boolean): string | undefined {
  const target = locate(repo.root, file);
  return tryOr(undefined, () => encodeBlob(repo, isLink ? readlinkSync(target, "buffer") : readFileSync(target)).id);
}

/** Takes the protected files off the listing. A committed one is pinned to its committed version. */
async function withhold(
  repo: Repo,
  { files }: Listing,
  { head, isProtected }: UserTreeOptions,
): Promise<{ pinned: TreeFiles; withheld: RawPath[] }> {
  const inspect = makeInspector(repo.root);
  const pinned: TreeFiles = new Map();
  const withheld: RawPath[] = [];
  let committed: TreeFiles | undefined;
  for (const file of isProtected ? files : []) {
    if (isDue()) await rest();
    const stats = isProtected?.(fromRaw(file)) ? inspect(file) : undefined;
    if (!isFileOrLink(stats)) continue;
    files.delete(file);
    committed ??= await readEntries(repo, await head);
    const version = committed.get(file);
    if (version) pinned.set(file, version);
    const isSame = version && stats.size <= LIMIT_BYTES && hashFile(repo, file, stats.isSymbolicLink()) === version.id;
    if (!isSame) withheld.push(file);
  }
  return { pinned, withheld };
}

export function findVirtualenvs(files: Iterable<RawPath>): Set<RawPath> {
  const marker = "/pyvenv.cfg";
  return new Set([...files].filter((file) => file.endsWith(marker)).map((file) => file.slice(0, -marker.length)));
}

/** A virtualenv names its own folder throughout, so an attempt gets a copy that is made for it instead. */
function dropVirtualenvs({ files, untracked }: Listing): void {
  const folders = findVirtualenvs(untracked);
  for (const file of untracked) {
    if (!isWithinAny(folders, file)) continue;
    untracked.delete(file);
    files.delete(file);
  }
}

interface UserTreeOptions extends SnapshotOptions {
  /** Files that count even if they have since become ignored or too large. */
  known?: TreeFiles;
  /** Has the versions that stand in for protected files. */
  head?: Promise<string | undefined> | string;
}

/** The user's whole tree as it is now. */
export async function captureUserTree(repo: Repo, options: UserTreeOptions): Promise<UserTree> {
  const known: TreeFiles = options.known ?? new Map();
  const listing = await listWorkingFiles(repo, { cwd: repo.root });
  dropVirtualenvs(listing);
  const over = await findOverTotal(repo, listing, known);
  for (const file of over.keys()) listing.files.delete(file);
  for (const [file, { mode }] of known) if (mode !== GITLINK) listing.files.add(file);
  const inspect = makeInspector(repo.root);
  for (const folder of listing.gitlinks.keys()) {
    if (inspect(folder)?.isDirectory()) continue;
    listing.gitlinks.delete(folder);
    listing.files.add(folder);
  }
  const { pinned, withheld } = await withhold(repo, listing, options);
  const { tree, tooLarge } = await captureTree(repo, {
    ...listing,
    pinned,
    root: repo.root,
    cache: cachePath(repo),
    isTooLarge: (file, bytes) => bytes > LIMIT_BYTES && !known.has(file),
  });
  const isHuge = (file: RawPath): boolean => (over.get(file) ?? 0) > LIMIT_BYTES;
  return {
    tree: await correctModes(repo, tree, listing, known),
    listing,
    tooLarge: [...[...over.keys()].filter(isHuge), ...tooLarge],
    overTotal: [...over.keys()].filter((file) => !isHuge(file)),
    withheld,
  };
}

/** Only these files as they are now. One of the `incoming` is read only if it is small, or may equal its version. */
export async function captureFiles(repo: Repo, known: TreeFiles, incoming: TreeFiles = new Map()): Promise<TreeFiles> {
  const inspect = makeInspector(repo.root);
  const large = [...incoming].filter(([file]) => (inspect(file)?.size ?? 0) > SMALL_BYTES);
  const ids = large.map(([, { id }]) => id);
  const sizes = await measureObjects(repo, ids);
  const files = new Set([...known.keys(), ...incoming.keys()]);
  for (const [file, { id }] of large) if (sizes.get(id) !== inspect(file)?.size) files.delete(file);
  const { tree } = await captureTree(repo, { root: repo.root, files, gitlinks: new Map() });
  const present = await readEntries(repo, tree);
  for (const [file, version] of present)
    version.mode = trustMode(repo, version.mode, (known.get(file) ?? incoming.get(file))?.mode);
  return present;
}

/** Those of `files` that git tracks, and that a sparse checkout leaves off the disk. The user has not deleted them. */
export async function findSparseFiles(repo: Repo, files: RawPath[]): Promise<Set<RawPath>> {
  const inspect = makeInspector(repo.root);
  const absent = new Set(files.filter((file) => !inspect(file)));
  const lines = absent.size > 0 ? await gitFields(["ls-files", "-z", "-t"], asUser(repo)) : [];
  return new Set(lines.flatMap((line) => (line.startsWith("S") && absent.has(line.slice(2)) ? line.slice(2) : [])));
}
