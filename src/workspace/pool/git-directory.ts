import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { isInside } from "../../util/paths.ts";
import { fromRaw, type RawPath, readIfPresent, removeTree, statIfPresent } from "../files.ts";
import { type GitOptions, gitFields, gitText, joinFields, runGit } from "../git/run.ts";
import { describeFormat, locateObjects, NO_CONVERSION } from "../git/store.ts";
import { copyIndex } from "../tree/capture.ts";
import type { Repo } from "../types.ts";
import type { GitTemplate, Setting } from "./git-template.ts";
import { statePath } from "./state.ts";

const BRANCH = "refs/heads/boomerang-attempt";
const ALTERNATES = "objects/info/alternates";

/** The user's own settings follow these. */
const CONFIG = `[user]
name = opencode-boomerang
email = boomerang@localhost
[core]
bare = false
logAllRefUpdates = true
autocrlf = false
fsmonitor = false
ignoreStat = false
sparseCheckout = false
[commit]
gpgSign = false
[tag]
gpgSign = false
[gc]
auto = 0
[maintenance]
auto = false
`;

/** A required filter that cannot clean: git refuses to store such a file, even for `add --force`. */
const WITHHOLDING = '[filter "withheld"]\nrequired = true\nsmudge = cat\n';

interface GitDirectoryPlan {
  userRoot: string;
  /** The worktree or checkout, and the place in it of this repository: "" or a submodule's. */
  root: string;
  folder: RawPath;
  template: GitTemplate;
  head: string | undefined;
  revisions?: Record<string, string>;
  /** These are relative to `folder`. */
  excluded: RawPath[];
  withheld: RawPath[];
}

function quote(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

function formatSetting([key, value]: Setting): string {
  const [section, ...middle] = key.split(".");
  const name = middle.pop();
  return `[${section}${middle.length > 0 ? ` ${quote(middle.join("."))}` : ""}]\n${name} = ${quote(value)}\n`;
}

/** One line that matches only this path, in both an ignore file and an attributes file. */
function toPattern(file: RawPath, attributes = ""): string {
  return `/${file.replace(/[*?[\\]/g, "\\$&").replace(/[ \t\r\n]/g, "[[:space:]]")}${attributes}\n`;
}

/** A sandbox shows the worktree at the user's path, which hides their objects. It shows them at a second place. */
function listAlternates({ userRoot, root, folder, template: { repo } }: GitDirectoryPlan): string[] {
  return (folder ? [repo.commonDirectory] : [repo.commonDirectory, repo.store])
    .map(locateObjects)
    .flatMap((objects) => {
      if (!isInside(userRoot, objects)) return [objects];
      const mirror = path.join(statePath(root, "borrowed"), encodeURIComponent(path.relative(userRoot, objects)));
      mkdirSync(mirror, { recursive: true });
      return [objects, mirror];
    });
}

function describeFiles(plan: GitDirectoryPlan, directory: string): Record<string, string | Buffer> {
  const { template, head, withheld } = plan;
  const settings: Setting[] = [...template.settings, ["core.hooksPath", path.join(directory, "hooks")]];
  const raw = (lines: string[]): Buffer => Buffer.from(lines.join(""), "latin1");
  const excluded = [...plan.excluded, ...withheld].map((file) => toPattern(file));
  const revisions = Object.entries(plan.revisions ?? {}).map(([name, commit]) => [`refs/${name}`, `${commit}\n`]);
  return {
    ...Object.fromEntries(revisions),
    HEAD: `ref: ${BRANCH}\n`,
    [BRANCH]: head ? `${head}\n` : "",
    config: describeFormat(template.repo) + CONFIG + WITHHOLDING + settings.map(formatSetting).join(""),
    "packed-refs": template.refs,
    shallow: template.shallow,
    "info/attributes": raw([NO_CONVERSION, ...withheld.map((file) => toPattern(file, " filter=withheld -diff"))]),
    "info/exclude": Buffer.concat([template.exclude, raw(["\nnode_modules\n", ...excluded])]),
    [ALTERNATES]: `${listAlternates(plan).join("\n")}\n`,
  };
}

/** Gives a worktree a new `.git` that borrows the user's and the store's objects, and shares nothing else. */
export async function writeGitDirectory(plan: GitDirectoryPlan): Promise<void> {
  const tree = path.join(plan.root, fromRaw(plan.folder));
  const directory = path.join(tree, ".git");
  const drafts = statePath(plan.root, "git-draft");
  const draft = path.join(drafts, "new");
  await removeTree(drafts);
  const files = Object.entries(describeFiles(plan, directory));
  const folders = new Set(["objects/pack", "hooks", ...files.map(([name]) => path.dirname(name))]);
  for (const folder of folders) await mkdir(path.join(draft, folder), { recursive: true });
  await Promise.all(files.map(([name, content]) => content.length > 0 && writeFile(path.join(draft, name), content)));
  if (!plan.folder) await copyIndex(statePath(plan.root, "index"), path.join(draft, "index"));
  // Swapped in whole: OpenCode may be starting here, and would take a folder with no `.git` for no repository.
  if (statIfPresent(directory)) renameSync(directory, path.join(drafts, "old"));
  renameSync(draft, directory);
  await removeTree(drafts);
  if (plan.folder && plan.head) await runGit(["read-tree", plan.head], inside(tree));
  if (plan.withheld.length > 0) await hideFromIndex(tree, plan);
}

/** An ignore rule hides neither a tracked file nor one that a `.gitignore` brings back with "!". */
async function hideFromIndex(tree: string, { withheld, folder }: GitDirectoryPlan): Promise<void> {
  const where = inside(tree);
  const input = joinFields(withheld.map((file) => `./${file}`));
  const ignored = new Set(await gitFields(["check-ignore", "-z", "--stdin"], { ...where, input, allow: [1] }));
  const visible = withheld.filter((file) => !ignored.has(`./${file}`));
  if (visible.length === 0) return;
  const indexed = new Set(await gitFields(["ls-files", "-z"], where));
  // A commit in a submodule would pass for the attempt's work. There the name shows, and the filter guards the rest.
  const untracked = folder ? [] : visible.filter((file) => !indexed.has(file));
  if (untracked.length > 0) await commitPlaceholders(where, untracked);
  const hidden = [...visible.filter((file) => indexed.has(file)), ...untracked];
  await runGit(["update-index", "--skip-worktree", "-z", "--stdin"], { ...where, input: joinFields(hidden) });
}

/** Only a tracked file can be skipped. `add --intent-to-add` would do, but it breaks `stash` and `reset --hard`. */
async function commitPlaceholders(where: GitOptions, files: RawPath[]): Promise<void> {
  const empty = await gitText(["hash-object", "-w", "--stdin"], { ...where, input: "" });
  const input = joinFields(files.map((file) => `100644 ${empty}\t${file}`));
  await runGit(["update-index", "-z", "--index-info"], { ...where, input });
  const tree = await gitText(["write-tree"], where);
  const commit = await gitText(["commit-tree", "-p", "HEAD", "-m", "Placeholders for protected files", tree], where);
  await runGit(["update-ref", "HEAD", commit], where);
}

/** The objects folder that a worktree's git borrows from, which tells whose the worktree is. */
export function readLender(tree: string): string | undefined {
  return readIfPresent(path.join(tree, ".git", ALTERNATES))?.split("\n")[0] || undefined;
}

/**
 * Whether no repository but `repo` can want this worktree: the one that it was made from is gone, or is `repo`'s.
 * Its pool does not tell, for that is named after a path, which a rename changes.
 */
export function isOwnerGone(root: string, repo?: Repo): boolean {
  const lender = readLender(root);
  if (lender === undefined) return false;
  return !existsSync(lender) || (repo !== undefined && lender === locateObjects(repo.commonDirectory));
}

/** Follows a repository that was renamed or moved, or whose races have moved into the store. */
export function borrowFrom(repo: Repo, tree: string): void {
  const file = path.join(tree, ".git", ALTERNATES);
  const wanted = [repo.commonDirectory, repo.store].map(locateObjects).filter(statIfPresent);
  const listed = readIfPresent(file)?.split("\n");
  if (listed && !wanted.every((objects) => listed.includes(objects))) writeFileSync(file, `${wanted.join("\n")}\n`);
}

/** Names the git directory outright: were it deleted, git would find whichever repository lies above. */
export function inside(root: string): GitOptions {
  return { cwd: root, env: { GIT_DIR: path.join(root, ".git"), GIT_WORK_TREE: root } };
}
