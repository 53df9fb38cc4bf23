import { realpath } from "node:fs/promises";
import path from "node:path";
import { messageOf, Refusal } from "../util/errors.ts";
import { GitError, gitText } from "./git.ts";
import type { Repo } from "./types.ts";

/** `merge-tree --write-tree` came with 2.38. */
export function checkGitVersion(output: string): void {
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(output)?.slice(1).map(Number) ?? [];
  if (major > 2 || (major === 2 && minor >= 38)) return;
  throw new Refusal(`Isolated attempts need git 2.38 or newer, and this is ${output}.`);
}

async function readFileSystem(cwd: string): Promise<Repo["fileSystem"]> {
  const names = "^core\\.(ignorecase|symlinks|filemode|precomposeunicode)$";
  const lines = await gitText(["config", "--type=bool", "--get-regexp", names], { cwd, allow: [1] });
  const set = new Map(lines.split("\n").map((line) => [line.split(" ")[0], line.endsWith(" true")]));
  return {
    ignoreCase: set.get("core.ignorecase") ?? false,
    symlinks: set.get("core.symlinks") ?? true,
    fileMode: set.get("core.filemode") ?? true,
    precomposeUnicode: set.get("core.precomposeunicode") ?? false,
  };
}

export async function openRepo(cwd: string): Promise<Repo> {
  const questions = ["--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix"];
  const [, answer, fileSystem] = await Promise.all([
    gitText(["version"], { cwd }).then(checkGitVersion),
    gitText(["rev-parse", "--path-format=absolute", ...questions], { cwd }).catch((error: Error) => error),
    readFileSystem(cwd).catch((error: Error) => error),
  ]);
  if (answer instanceof GitError) {
    throw new Refusal(`Isolated attempts need a git repository, and ${cwd} is not in one (${messageOf(answer)}).`);
  }
  if (answer instanceof Error) throw answer;
  if (fileSystem instanceof Error) throw fileSystem;
  const [root = "", gitDirectory = "", commonDirectory = "", objectFormat = "", prefix = ""] = answer.split("\n");
  if (!/^sha\d+$/.test(objectFormat)) throw new Refusal("The repository's path must not contain a line break.");
  return {
    root: await realpath(root),
    prefix: prefix.replace(/\/$/, ""),
    gitDirectory: path.resolve(gitDirectory),
    commonDirectory: path.resolve(commonDirectory),
    objectFormat,
    fileSystem,
  };
}

/** Undefined before the first commit. */
export async function readHead(cwd: string, env?: Record<string, string>): Promise<string | undefined> {
  return (await gitText(["rev-parse", "-q", "--verify", "HEAD^{commit}"], { cwd, env, allow: [1] })) || undefined;
}

/** The branch that the user is on. Null for a detached HEAD. */
export async function readBranch(repo: Repo): Promise<string | null> {
  const ref = await gitText(["symbolic-ref", "-q", "HEAD"], { cwd: repo.root, allow: [1] });
  return ref.replace(/^refs\/heads\//, "") || null;
}

export function describeBranch(branch: string | null): string {
  return branch === null ? "a detached HEAD" : `branch ${branch}`;
}
