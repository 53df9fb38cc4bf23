import { afterAll, beforeAll } from "bun:test";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { Registry } from "../../src/fork/registry.ts";
import { acquireWorktree, createRace, openRepo as openWith, snapshot } from "../../src/workspace/index.ts";

export const registry = new Registry();
export const openRepo = (folder) => openWith(folder, registry);

let home = "";
let counter = 0;

/** Gives the calling test file a home, a data folder and a git config of its own. */
export function useSandbox() {
  let saved = {};
  beforeAll(() => {
    home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "boomerang-workspace-")));
    saved = setEnv({
      HOME: home,
      XDG_DATA_HOME: `${home}/data`,
      XDG_CONFIG_HOME: `${home}/config`,
      GIT_CONFIG_GLOBAL: `${home}/gitconfig`,
      GIT_CONFIG_NOSYSTEM: "1",
    });
  });
  afterAll(() => {
    setEnv(saved);
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  });
}

/** Returns the values it replaced. */
export function setEnv(values) {
  const old = Object.fromEntries(Object.keys(values).map((name) => [name, process.env[name]]));
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  return old;
}

export function sh(cwd, script) {
  const identity = {
    GIT_AUTHOR_NAME: "T",
    GIT_AUTHOR_EMAIL: "t@x",
    GIT_COMMITTER_NAME: "T",
    GIT_COMMITTER_EMAIL: "t@x",
  };
  const env = { ...process.env, ...identity, GIT_OPTIONAL_LOCKS: "0" };
  return execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

/** Runs a script in the user's folder whose git commands go to the store. */
export function inStore(repo, script) {
  const objects = `GIT_ALTERNATE_OBJECT_DIRECTORIES="${repo.commonDirectory}/objects"`;
  return sh(repo.root, `export GIT_DIR="${repo.store}" ${objects}\n${script}`);
}

export function makeFolder(script = ":") {
  const folder = path.join(home, `folder-${++counter}`);
  fs.mkdirSync(folder);
  sh(folder, script);
  return folder;
}

/** A repository with whatever `committed` makes in its first commit, and whatever `after` makes on top. */
export function makeRepo(committed = "seq 20 > a.txt", after = ":") {
  return openRepo(
    makeFolder(`git init -q -b main\n${committed}\ngit add -A; git commit -qm first --allow-empty\n${after}`),
  );
}

export async function startRace(repo) {
  const id = `race_${++counter}`;
  const base = await snapshot(repo);
  await createRace(repo, id, base.commit, {});
  const acquire = (attempt = 1, commit = base.commit) => acquireWorktree(repo, { raceId: id, attempt, commit });
  /** Runs a shell script, or a function of the folder, as an attempt. */
  const run = async (work, attempt = 1) => {
    const worktree = await acquire(attempt);
    if (typeof work === "string") sh(worktree.directory, work);
    else work(worktree.root);
    const saved = await worktree.save();
    const files = readTree(worktree.root);
    await worktree.release();
    return { ...saved, files, root: worktree.root };
  };
  return { id, base, acquire, run };
}

/** Every file's permissions and bytes, every link's target, and every empty folder. */
export function readTree(root) {
  const files = {};
  const visit = (folder) => {
    const locate = (file) => Buffer.concat([Buffer.from(root), Buffer.from(`/${file}`, "latin1")]);
    const names = fs.readdirSync(locate(folder), "latin1").filter((name) => name !== ".git");
    if (folder && names.length === 0) files[folder] = "empty";
    for (const file of names.map((name) => folder + name)) {
      const stats = fs.lstatSync(locate(file));
      if (stats.isDirectory()) visit(`${file}/`);
      else if (stats.isSymbolicLink()) files[file] = `-> ${fs.readlinkSync(locate(file))}`;
      else files[file] = `${(stats.mode & 0o777).toString(8)} ${fs.readFileSync(locate(file), "latin1")}`;
    }
  };
  visit("");
  return files;
}

/** The user's index, HEAD, config, branches and stash. */
export function readGitState(repo) {
  return sh(repo.gitDirectory, "cksum index HEAD config; git for-each-ref refs/heads refs/tags refs/stash");
}

export function read(root, file) {
  return fs.readFileSync(path.join(root, file), "utf8");
}

const source = (file) => JSON.stringify(path.join(import.meta.dir, "../../src", file));
/** Starts the code of another process. Its `ws.openRepo` takes only a folder. */
export const PREAMBLE = `import * as workspace from ${source("workspace/index.ts")}; import fs from "node:fs";
  const registry = new (await import(${source("fork/registry.ts")})).Registry();
  const ws = { ...workspace, openRepo: (folder) => workspace.openRepo(folder, registry) };`;

/** Runs code in another process, with the workspace module as `ws`, `node:fs` as `fs`, and `repo` opened in `cwd`. */
export function startProcess(cwd, code) {
  const program = `${PREAMBLE} const repo = await ws.openRepo("."); ${code}`;
  const child = spawn(process.execPath, ["-e", program], { cwd, env: process.env, stdio: ["pipe", "pipe", "inherit"] });
  const ended = new Promise((resolve) => child.on("exit", (status, signal) => resolve(signal ?? status)));
  const said = new Promise((resolve) => child.stdout.once("data", (data) => resolve(String(data).trim())));
  return { child, ended, said };
}
