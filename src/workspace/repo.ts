import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { realpath } from "node:fs/promises";
import path from "node:path";
import { messageOf, Refusal } from "../util/errors.ts";
import { dataDirectory } from "../util/paths.ts";
import { migrateRefs } from "./git/migrate.ts";
import { checkGitVersion, GitError, gitText } from "./git/run.ts";
import { asUser } from "./git/store.ts";
import type { Repo, StateRegistry } from "./types.ts";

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

/** Nothing that a plain fork's change does is remembered in the process. */
const NO_STATE: StateRegistry = { part: (Part) => new Part() };

/** Rejects with a `GitError` outside a repository. */
async function findRepo(cwd: string, store: "races" | "changes", registry: StateRegistry): Promise<Repo> {
  const questions = ["--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format", "--show-prefix"];
  const [answer, fileSystem] = await Promise.all([gitText(["rev-parse", ...questions], { cwd }), readFileSystem(cwd)]);
  const [root = "", gitDirectory = "", common = "", objectFormat = "", prefix = ""] = answer.split("\n");
  if (!/^sha\d+$/.test(objectFormat)) {
    throw new Refusal("The repository's path must not contain a line break.", "unsupported");
  }
  const here = await realpath(cwd);
  const commonDirectory = await realpath(path.resolve(here, common));
  return {
    root: await realpath(root),
    prefix: prefix.replace(/\/$/, ""),
    gitDirectory: await realpath(path.resolve(here, gitDirectory)),
    commonDirectory,
    store: path.join(commonDirectory, "boomerang", store),
    registry,
    objectFormat,
    fileSystem,
  };
}

/** The repository around `cwd`, with the store of its races. */
export async function openRepo(cwd: string, registry: StateRegistry): Promise<Repo> {
  const [, repo] = await Promise.all([
    gitText(["version"], { cwd }).then(checkGitVersion),
    findRepo(cwd, "races", registry).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
      const message = `Isolated attempts need a git repository, and ${cwd} is not in one (${messageOf(error)}).`;
      throw new Refusal(message, "unsupported");
    }),
  ]);
  await migrateRefs(repo);
  return repo;
}

/**
 * Any folder, with the store of plain forks' changes. That is not the races' store, because attempts can read all of
 * theirs, and a plain fork may edit a file that is kept from them.
 */
export async function openStore(cwd: string): Promise<Repo> {
  try {
    return await findRepo(cwd, "changes", NO_STATE);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
  }
  const root = await realpath(cwd);
  const home = path.join(dataDirectory(), "stores", createHash("sha256").update(root).digest("hex").slice(0, 16));
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const [ignoreCase, isPosix] = [process.platform !== "linux", process.platform !== "win32"];
  return {
    root,
    prefix: "",
    gitDirectory: home,
    commonDirectory: home,
    store: path.join(home, "boomerang", "changes"),
    isOutsideGit: true,
    registry: NO_STATE,
    objectFormat: "sha1",
    fileSystem: { ignoreCase, symlinks: isPosix, fileMode: isPosix, precomposeUnicode: false },
  };
}

/** Undefined before the first commit. */
export async function readHead(cwd: string, env?: Record<string, string>): Promise<string | undefined> {
  return (await gitText(["rev-parse", "-q", "--verify", "HEAD^{commit}"], { cwd, env, allow: [1] })) || undefined;
}

/** The branch that the user is on. Null for a detached HEAD. */
export async function readBranch(repo: Repo): Promise<string | null> {
  const ref = await gitText(["symbolic-ref", "-q", "HEAD"], { ...asUser(repo), allow: [1] });
  return ref.replace(/^refs\/heads\//, "") || null;
}
