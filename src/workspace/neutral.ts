// A git directory of our own over the user's objects. Commands run through it see none of the user's config,
// attributes, hooks or refs, and read and write files byte for byte.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { Refusal } from "../util/errors.ts";
import { writeAtomically } from "./files.ts";
import { type GitOptions, gitText } from "./git.ts";
import type { Repo } from "./types.ts";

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

/** Our folder inside the user's git directory. It holds only caches and locks. */
export function privatePath(repo: Repo, ...names: string[]): string {
  return path.join(repo.gitDirectory, "boomerang", ...names);
}

/** The same for what all worktrees of the repository share. */
export function sharedPath(repo: Repo, ...names: string[]): string {
  return path.join(repo.commonDirectory, "boomerang", ...names);
}

/** A fresh name for a temporary file or folder. What a crash leaves here is swept after a day. */
export function scratchPath(repo: Repo): string {
  mkdirSync(privatePath(repo, "scratch"), { recursive: true });
  return privatePath(repo, "scratch", randomUUID());
}

export function writeNeutralDirectory(repo: Repo, directory: string): void {
  mkdirSync(path.join(directory, "refs"), { recursive: true });
  const config = `${describeFormat(repo)}bare = true\nattributesFile = /dev/null\nquotePath = false\n[merge]\ndirectoryRenames = false\n`;
  writeAtomically(path.join(directory, "config"), config);
  writeAtomically(path.join(directory, "info", "attributes"), NO_CONVERSION);
  writeAtomically(path.join(directory, "info", "exclude"), "node_modules\n");
  writeAtomically(path.join(directory, "HEAD"), "ref: refs/heads/none\n");
}

function ensureNeutralDirectory(repo: Repo): string {
  const directory = privatePath(repo, "git-v1");
  if (existsSync(path.join(directory, "HEAD"))) return directory;
  if (!existsSync(repo.gitDirectory)) throw new Refusal(`The repository at ${repo.root} is gone.`);
  writeNeutralDirectory(repo, directory);
  return directory;
}

/** Flags for `ls-files`: the user's ignore rules, and `node_modules` unless a `.gitignore` says otherwise. */
export function ignoreFlags(repo: Repo): string[] {
  return ["--exclude-standard", `--exclude-from=${path.join(ensureNeutralDirectory(repo), "info", "exclude")}`];
}

export function neutral(repo: Repo, tree?: { root: string; index: string }): GitOptions {
  const directory = ensureNeutralDirectory(repo);
  return {
    cwd: tree?.root ?? directory,
    env: {
      GIT_DIR: directory,
      GIT_OBJECT_DIRECTORY: path.join(repo.commonDirectory, "objects"),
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
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(id)) throw new Refusal(`Expected a full git object id, got "${id}".`);
  return id;
}

function writeCommit(where: GitOptions, tree: string, parents: string[], message: string): Promise<string> {
  const flags = [...new Set(parents)].flatMap((parent) => ["-p", parent]);
  return gitText(["commit-tree", ...flags, `${tree}^{tree}`], { ...where, input: `${message}\n` });
}

/** `tree` may be a commit, which stands for its tree. */
export function commitTree(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  return writeCommit(neutral(repo), tree, parents, message);
}

/** The same at a fixed date, so that equal arguments give one commit. */
export function deriveCommit(repo: Repo, tree: string, parents: string[], message: string): Promise<string> {
  const { cwd, env } = neutral(repo);
  const date = "2000-01-01T00:00:00Z";
  return writeCommit({ cwd, env: { ...env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date } }, tree, parents, message);
}

export async function treeOf(repo: Repo, commit: string): Promise<string> {
  return gitText(["rev-parse", "--verify", `${checkObjectId(commit)}^{tree}`], neutral(repo));
}
