import { copyFile, rename, rm, stat, utimes } from "node:fs/promises";
import {
  isDue,
  isFileOrLink,
  isMissing,
  listParents,
  makeInspector,
  type RawPath,
  rest,
  stampOf,
  statIfPresent,
} from "../files.ts";
import { type Edit, editIndex, type TreeFiles } from "../git/objects.ts";
import { GitError, type GitOptions, gitFields, gitText, joinFields, runGit } from "../git/run.ts";
import { ignoreFlags, inStore, withScratch } from "../git/store.ts";
import type { Repo } from "../types.ts";
import { spellAsOnDisk } from "./spelling.ts";

export const GITLINK = "160000";

export interface Listing {
  /** Tracked, or untracked and not ignored. Some may be gone from the disk. */
  files: Set<RawPath>;
  /** Each submodule's commit. */
  gitlinks: Map<RawPath, string>;
  /** Untracked repositories inside the tree. */
  nested: RawPath[];
  untracked: Set<RawPath>;
  /** The index's mode of each file that is executable or a link. */
  modes: Map<RawPath, string>;
  sparse: boolean;
}

/** What git, run as `where` says, sees in a working tree. */
export async function listWorkingFiles(repo: Repo, where: GitOptions): Promise<Listing> {
  const listing: Listing = {
    files: new Set(),
    gitlinks: new Map(),
    nested: [],
    untracked: new Set(),
    modes: new Map(),
    sparse: false,
  };
  for (const line of await gitFields(["ls-files", "-z", "-t", "--stage", "--others", ...ignoreFlags(repo)], where)) {
    const file = line.slice(line.startsWith("?") ? 2 : line.indexOf("\t") + 1);
    if (file.endsWith("/")) listing.nested.push(file.slice(0, -1));
    else if (line.startsWith(`H ${GITLINK}`)) listing.gitlinks.set(file, line.split(" ")[2] ?? "");
    else listing.files.add(file);
    if (line.startsWith("?") && !file.endsWith("/")) listing.untracked.add(file);
    if (/^[^?] (100755|120000)/.test(line)) listing.modes.set(file, line.slice(2, 8));
    listing.sparse ||= line.startsWith("S");
  }
  return listing;
}

/** The outermost untracked entries that `flags` exclude. A folder's name ends in a slash. */
export async function listExcluded(where: GitOptions, flags: string[]): Promise<RawPath[]> {
  const entries = await gitFields(["ls-files", "-z", "--others", "--ignored", "--directory", ...flags], where);
  // A folder that merely holds nothing but matches is listed along with them.
  const parents = new Set(entries.flatMap((entry) => listParents(entry.replace(/\/$/, ""))));
  return entries.filter((entry) => !parents.has(entry.replace(/\/$/, "")));
}

/** Git distrusts entries as new as the index itself, so a copy must not look newer than its original. */
export async function copyIndex(from: string, to: string): Promise<void> {
  try {
    const { mtime } = await stat(from);
    await copyFile(from, to);
    await utimes(to, mtime, mtime);
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}

/** Runs `work` on a copy of an index of ours, since captures may overlap, and keeps the copy if it has changed. */
export function withCachedIndex<T>(repo: Repo, cache: string, work: (index: string) => Promise<T>): Promise<T> {
  return withScratch(repo, async (index) => {
    await copyIndex(cache, index);
    const copied = stampOf(statIfPresent(index));
    const result = await work(index);
    // A cache that cannot be replaced, as from another file system, only costs time.
    if (stampOf(statIfPresent(index)) !== copied) await rename(index, cache).catch(() => {});
    return result;
  });
}

/** Stores files as they are on disk, and enters them in the index. `settings` are `-c` flags. */
export async function addToIndex(where: GitOptions, files: RawPath[], settings: string[] = []): Promise<void> {
  const args = [...settings, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
  if (files.length > 0) await runGit(args, { ...where, input: joinFields(files) });
}

interface CaptureRequest extends Pick<Listing, "files" | "gitlinks"> {
  root: string;
  /** An index of our own that spares hashing unchanged files. The user's describes converted content. */
  cache?: string;
  /** What to store in place of what is on disk. */
  pinned?: TreeFiles;
  isTooLarge?: (file: RawPath, bytes: number) => boolean;
}

interface Capture {
  tree: string;
  tooLarge: RawPath[];
}

/** Stores the listed files, exactly as they are on disk, as a tree in the store. */
export function captureTree(repo: Repo, request: CaptureRequest): Promise<Capture> {
  const fill = (index: string): Promise<Capture> =>
    fillIndex(repo, request, index).catch(async (error) => {
      if (!(error instanceof GitError)) throw error;
      // The cache may be damaged, or name objects that have since been pruned.
      await rm(index, { force: true });
      return fillIndex(repo, request, index);
    });
  return request.cache ? withCachedIndex(repo, request.cache, fill) : withScratch(repo, fill);
}

async function fillIndex(repo: Repo, request: CaptureRequest, index: string): Promise<Capture> {
  const { root, gitlinks, pinned = new Map() } = request;
  const where = inStore(repo, { root, index });
  const [cached, touched] = await Promise.all([
    gitFields(["ls-files", "-z"], where).then((files) => new Set(files)),
    gitFields(["diff-files", "-z", "--name-only", "--ignore-submodules"], where).then((files) => new Set(files)),
  ]);
  const inspect = makeInspector(root);
  const spelled = repo.fileSystem.ignoreCase ? await spellAsOnDisk(root, request.files) : request.files;
  const files = pinned.size > 0 ? new Set([...spelled].filter((file) => !pinned.has(file))) : spelled;
  // Dropping a touched file first keeps git from trusting its stat data a second time.
  const dropped = [...cached].filter((file) => !files.has(file) || touched.has(file)).map((file): Edit => [file]);
  const added: RawPath[] = [];
  const tooLarge: RawPath[] = [];
  for (const file of files) {
    if (cached.has(file) && !touched.has(file)) continue;
    const stats = inspect(file);
    if (stats?.isFile() && request.isTooLarge?.(file, stats.size)) tooLarge.push(file);
    else if (isFileOrLink(stats)) added.push(file);
    if (isDue()) await rest();
  }
  const submodules = [...gitlinks].map(([file, id]): Edit => [file, { mode: GITLINK, id }]);
  await editIndex(repo, where, [...dropped, ...submodules, ...pinned]);
  await addToIndex(where, added);
  return { tree: await gitText(["write-tree"], where), tooLarge };
}
