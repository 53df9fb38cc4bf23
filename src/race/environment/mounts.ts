// What a sandboxed process sees, and where it may write. Commands still start at the worktree's own path, so that a
// daemon outside the sandbox, as in `docker run -v "$PWD:/src"`, gets the worktree too.
import { existsSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import path from "node:path";
import { dataDirectory, isInside, resolveLinks } from "../../util/paths.ts";
import type { Repo } from "../../workspace/types.ts";
import { homeDirectory } from "./layout.ts";

/** Shows `source` at `target`. A later mount covers an earlier one. */
export interface Mount {
  source: string;
  target: string;
  writable: boolean;
}

/** Deep enough to tell `~/.local/share/tracked` from what lies beside it. */
const HOME_DEPTH = 3;

export const readOnly = (source: string, target = source): Mount => ({ source, target, writable: false });
export const writable = (source: string, target = source): Mount => ({ source, target, writable: true });

/**
 * Covering a tree that holds the home folder would hide every toolchain and cache. So the worktree's entries cover their
 * originals one by one, the home's own dot-folders stay writable, and the rest is read-only.
 */
function coverInPieces(folder: string, copy: string, home: string): Mount[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [original, copied] = [path.join(folder, entry.name), path.join(copy, entry.name)];
    if (entry.name === ".git" || !(entry.isFile() || entry.isDirectory())) return [];
    const names = path.relative(home, original).split(path.sep);
    const isPersonal = isInside(original, home) || (isInside(home, original) && names[0]?.startsWith("."));
    const stats = lstatSync(copied, { throwIfNoEntry: false });
    if (!stats) return isPersonal && entry.isDirectory() ? [writable(original)] : [];
    if (stats.isSymbolicLink() || stats.isDirectory() !== entry.isDirectory()) return [];
    const isMixed = isPersonal && entry.isDirectory() && (isInside(original, home) || names.length < HOME_DEPTH);
    return isMixed ? coverInPieces(original, copied, home) : [writable(copied, original)];
  });
}

/** The worktree borrows git objects that it now hides. Its second alternate is an empty folder, for showing them again. */
function lendObjects(repo: Repo, root: string): Mount[] {
  const borrowed = path.join(`${root}.state`, "borrowed");
  return (existsSync(borrowed) ? readdirSync(borrowed) : []).map((name) => {
    const objects = decodeURIComponent(name);
    // Git complains of an alternate that does not exist, as a submodule's first one would not.
    if (objects.startsWith(".git/")) mkdirSync(path.join(root, objects), { recursive: true });
    return readOnly(path.join(repo.root, objects), path.join(borrowed, name));
  });
}

/** `own` are the folders besides the worktree that it may write to. */
export function planMounts(repo: Repo, root: string, own: string[], toolchains: string[]): Mount[] {
  const home = homeDirectory();
  const gitFolders = [...new Set([repo.commonDirectory, repo.gitDirectory].map(resolveLinks))];
  const tree = isInside(repo.root, home)
    ? [readOnly(repo.root), ...coverInPieces(repo.root, root, home), ...gitFolders.map((folder) => readOnly(folder))]
    : [
        ...gitFolders.filter((folder) => !isInside(repo.root, folder)).map((folder) => readOnly(folder)),
        writable(root, repo.root),
        ...toolchains.map((folder) => readOnly(folder)),
      ];
  const ours = [root, ...own].map((folder) => writable(folder));
  return [...tree, readOnly(resolveLinks(dataDirectory())), ...ours, ...lendObjects(repo, root)];
}
