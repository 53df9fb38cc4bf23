// The store is a bare repository of our own. Commands run in it see none of the user's config, attributes, hooks or
// refs, and read and write files byte for byte. They can read the user's objects, and write none.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { DAY_MS, readIfPresent, removeTree, writeAtomically } from "../files.ts";
import type { Repo } from "../types.ts";
import { type GitOptions, gitText, withEnv } from "./run.ts";

/** In `info/attributes`, this outranks every `.gitattributes`. */
export const NO_CONVERSION = "* -text !eol !filter !ident !working-tree-encoding\n";

export function describeFormat(repo: Repo): string {
  const modern = repo.objectFormat !== "sha1";
  const posix = process.platform !== "win32";
  return `${modern ? `[extensions]\nobjectFormat = ${repo.objectFormat}\n` : ""}[core]
repositoryFormatVersion = ${modern ? 1 : 0}
fileMode = ${posix}
symlinks = ${posix}
precomposeUnicode = true
`;
}

/** Our folder inside the user's git directory. It holds one working tree's caches and locks. */
export function privatePath(repo: Repo, ...names: string[]): string {
  return path.join(repo.gitDirectory, "boomerang", ...names);
}

/** The same for what all working trees of the repository share, such as the stores. */
export function sharedPath(repo: Repo, ...names: string[]): string {
  return path.join(repo.commonDirectory, "boomerang", ...names);
}

/** A fresh name for a temporary file or folder. What a crash leaves here is swept after a day. */
export function scratchPath(repo: Repo): string {
  ensureStore(repo);
  mkdirSync(privatePath(repo, "scratch"), { recursive: true });
  return privatePath(repo, "scratch", randomUUID());
}

/** Runs `work` with a `scratchPath`, and removes whatever is there afterwards. */
export async function withScratch<T>(repo: Repo, work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = scratchPath(repo);
  return work(scratch).finally(() => removeTree(scratch));
}

export function writeBareDirectory(repo: Repo, directory: string): void {
  for (const name of ["refs", "objects/pack"]) mkdirSync(path.join(directory, name), { recursive: true });
  const config = `${describeFormat(repo)}bare = true\nlongPaths = true\nattributesFile = /dev/null\nquotePath = false\n[merge]\ndirectoryRenames = false\n`;
  writeAtomically(path.join(directory, "config"), config);
  writeAtomically(path.join(directory, "info", "attributes"), NO_CONVERSION);
  writeAtomically(path.join(directory, "info", "exclude"), "node_modules\n");
  writeAtomically(path.join(directory, "HEAD"), "ref: refs/heads/none\n");
}

export function ensureStore(repo: Repo): string {
  if (existsSync(path.join(repo.store, "HEAD"))) return repo.store;
  if (!existsSync(repo.gitDirectory)) throw new Refusal(`The repository at ${repo.root} is gone.`, "not-found");
  // It holds files that the user has shown to nobody.
  mkdirSync(repo.store, { recursive: true, mode: 0o700 });
  writeBareDirectory(repo, repo.store);
  return repo.store;
}

/** True once a day, for a store that exists. */
export function isCleaningDue(repo: Repo): boolean {
  const stamp = path.join(repo.store, "cleaned-at");
  if (!existsSync(repo.store) || Date.now() - Number(readIfPresent(stamp) ?? 0) < DAY_MS) return false;
  try {
    writeAtomically(stamp, String(Date.now()));
    return true;
  } catch {
    return false;
  }
}

export function locateObjects(gitDirectory: string): string {
  return path.join(gitDirectory, "objects");
}

function describeObjects(repo: Repo): Record<string, string> {
  // Quoted, because a colon would end the path.
  const users = `"${locateObjects(repo.commonDirectory).replace(/["\\]/g, "\\$&")}"`;
  return {
    GIT_OBJECT_DIRECTORY: locateObjects(ensureStore(repo)),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: repo.isOutsideGit ? "" : users,
  };
}

/** Runs git with the user's config, attributes and refs. It sees the store's objects too, and writes only there. */
export function asUser(repo: Repo): GitOptions {
  if (repo.isOutsideGit) return inStore(repo, { root: repo.root, index: privatePath(repo, "no-index") });
  return { cwd: repo.root, env: describeObjects(repo) };
}

/** Flags for `ls-files`: the user's ignore rules, and `node_modules` unless a `.gitignore` says otherwise. */
export function ignoreFlags(repo: Repo): string[] {
  return ["--exclude-standard", `--exclude-from=${path.join(ensureStore(repo), "info", "exclude")}`];
}

export function inStore(repo: Repo, tree?: { root: string; index: string }): GitOptions {
  const directory = ensureStore(repo);
  return {
    cwd: tree?.root ?? directory,
    env: {
      GIT_DIR: directory,
      ...describeObjects(repo),
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "core.precomposeUnicode",
      GIT_CONFIG_VALUE_0: String(repo.fileSystem.precomposeUnicode),
      GIT_ATTR_NOSYSTEM: "1",
      GIT_LITERAL_PATHSPECS: "1",
      GIT_AUTHOR_NAME: "opencode-boomerang",
      GIT_AUTHOR_EMAIL: "boomerang@localhost",
      GIT_COMMITTER_NAME: "opencode-boomerang",
      GIT_COMMITTER_EMAIL: "boomerang@localhost",
      ...(tree && { GIT_WORK_TREE: tree.root, GIT_INDEX_FILE: tree.index }),
    },
  };
}

export function checkObjectId(id: string): string {
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(id))
    throw new Refusal(`Expected a full git object id, got "${id}".`, "invalid");
  return id;
}

/** `tree` may be a commit, which stands for its tree. */
export function commitTree(repo: Repo, tree: string, parents: string[], message: string, date = ""): Promise<string> {
  const where = withEnv(inStore(repo), date ? { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } : {});
  const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
  return gitText(["commit-tree", ...flags, `${tree}^{tree}`], { ...where, input: `${message}\n` });
}

/** The same at a fixed date, so that equal arguments give one commit. */
export function deriveCommit(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  return commitTree(repo, tree, parents, message, "2000-01-01T00:00:00Z");
}

export async function treeOf(repo: Repo, commit: string): Promise<string> {
  return gitText(["rev-parse", "--verify", `${checkObjectId(commit)}^{tree}`], inStore(repo));
}
