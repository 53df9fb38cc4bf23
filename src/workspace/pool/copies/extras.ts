// Decides what an attempt needs beyond the files that git tracks.
import { existsSync } from "node:fs";
import path from "node:path";
import { findNamedFiles } from "../../../host/named-files.ts";
import { AGENT_WORKTREES, isLoadedByOpenCode, listConfigFolders } from "../../../host/project-files.ts";
import { messageOf, Refusal } from "../../../util/errors.ts";
import { isInside } from "../../../util/paths.ts";
import { tryOr } from "../../../util/try-or.ts";
import { fromRaw, isDue, isWithinAny, listFolder, locate, type RawPath, rest, toRaw } from "../../files.ts";
import { ignoreFlags } from "../../git/store.ts";
import { openRepo, readHead } from "../../repo.ts";
import { listExcluded, listWorkingFiles } from "../../tree/capture.ts";
import type { Repo } from "../../types.ts";
import { type Warning, warnOf } from "../../warnings.ts";
import { PoolState } from "../claim.ts";
import { type GitTemplate, readTemplate } from "../git-template.ts";
import { findMarkedVenv, isLitter, NODE_MODULES, VENV_MARKER } from "./names.ts";
import { type Scan, scanSources } from "./sources.ts";

const MAX_LEFT_OUT = 20;
/** A folder with more entries holds data, not a few virtualenvs. */
const MAX_NEIGHBOURS = 30;
/** Go's, Composer's and Bundler's packages, and Yarn's without node_modules. */
const OTHER_PACKAGES = /(^|\/)(vendor(\/bundle)?$|\.yarn(\/|$)|\.pnp\.[^/]+$)/;
const COMPILED_EXTENSION = /\.((cpython|pypy)[\w-]*\.so|abi3\.so)$/;
/** With compiled extensions, what an editable install builds inside the tree, and cannot be imported without. */
const GENERATED = /(\.egg-info|(^|\/)_{0,2}version_{0,2}\.py)$/;
const NEEDED = [NODE_MODULES, OTHER_PACKAGES, COMPILED_EXTENSION, GENERATED];
const UNLIKELY_TO_MATTER = /(^|\/)(\.idea|\.vscode|target|coverage|tmp|logs?)\/$|\.(log|swp|tmp|bak|orig|d)$|~$/;

/** A submodule, or an untracked repository inside the user's. */
interface Inner {
  path: RawPath;
  head?: string;
  /** Absent when it is not checked out. */
  template?: GitTemplate;
}

export interface Extras extends Scan {
  template: GitTemplate;
  inner: Inner[];
  withheld: Set<RawPath>;
  /** What OpenCode's config names. */
  configured: Set<RawPath>;
  leftOut: string[];
}

interface Found {
  roots: RawPath[];
  /** A folder's name ends in a slash. */
  ignored: RawPath[];
  inner: Inner[];
  warnings: Warning[];
}

export function dropSlash(entry: RawPath): RawPath {
  return entry.endsWith("/") ? entry.slice(0, -1) : entry;
}

/** The user's ignored files that are likely to be their own work, such as `.env`. None from an ignored folder. */
export async function listIgnoredFiles(repo: Repo): Promise<RawPath[]> {
  const entries = await listExcluded({ cwd: repo.root }, ignoreFlags(repo));
  return entries.filter((entry) => !entry.endsWith("/") && !isLitter(entry) && !UNLIKELY_TO_MATTER.test(entry));
}

/** The virtualenvs at or directly in an ignored entry. Those of tox and nox are theirs to make again. */
function findVenvs(root: string, entry: RawPath): RawPath[] {
  const isVenv = (folder: RawPath): boolean => existsSync(locate(root, `${folder}/${VENV_MARKER}`));
  if (isVenv(entry)) return [entry];
  const children = isLitter(entry) ? [] : tryOr([], () => listFolder(root, entry));
  return [...findMarkedVenv(entry), ...(children.length > MAX_NEIGHBOURS ? [] : children.filter(isVenv))];
}

/** What OpenCode's config names in the repository, which a worktree needs even if git ignores it. */
async function findConfigured({ root, prefix }: Repo): Promise<Set<RawPath>> {
  const patterns = findNamedFiles(listConfigFolders(root, path.resolve(root, prefix)))
    .filter(({ file, isRead }) => isRead && file !== root && isInside(root, file))
    .map(({ file }) => path.relative(root, file));
  const globs = patterns.filter((pattern) => /[*?[{]/.test(pattern));
  if (globs.length === 0) return new Set(patterns.map(toRaw));
  const { default: glob } = await import("fast-glob");
  const ignore = ["**/{node_modules,.git,site-packages}/**", "**/.claude/worktrees/**"];
  const options = { cwd: root, dot: true, onlyFiles: false, followSymbolicLinks: false, suppressErrors: true, ignore };
  return new Set([...patterns, ...(await glob(globs, options))].map(toRaw));
}

/** Looks through `owner`, which is the user's repository or lies at `prefix` within it. */
async function collect(repo: Repo, owner: Repo, prefix: RawPath, found: Found): Promise<void> {
  const where = { cwd: owner.root };
  const includeFile = path.join(owner.root, ".worktreeinclude");
  const [ignored, included, listing] = await Promise.all([
    listExcluded(where, ignoreFlags(repo)),
    existsSync(includeFile) ? listExcluded(where, [`--exclude-from=${includeFile}`]) : [],
    listWorkingFiles(repo, where),
  ]);
  const [ignoredSet, includedSet] = [new Set(ignored.map(dropSlash)), new Set(included.map(dropSlash))];
  const want = (files: RawPath[]): void => {
    for (const file of files) found.roots.push(prefix + file);
  };
  for (const entry of ignored) {
    const file = dropSlash(entry);
    found.ignored.push(prefix + entry);
    const isNeeded = NEEDED.some((pattern) => pattern.test(file)) || isLoadedByOpenCode(file);
    want(isNeeded || isWithinAny(includedSet, file) ? [file] : findVenvs(owner.root, file));
    if (isDue()) await rest();
  }
  want([...includedSet].filter((file) => isWithinAny(ignoredSet, file)));
  want(prefix ? [...listing.files] : [...listing.untracked].flatMap(findMarkedVenv));
  for (const venv of [...listing.files].flatMap(findMarkedVenv)) {
    if (listing.untracked.has(`${venv}/${VENV_MARKER}`) || !listing.files.has(`${venv}/bin/activate`)) continue;
    found.warnings.push({ code: "tracked-venv", folder: fromRaw(prefix + venv) });
  }

  for (const folder of [...listing.gitlinks.keys(), ...listing.nested.filter((one) => !AGENT_WORKTREES.test(one))]) {
    const inner: Inner = { path: prefix + folder };
    const root = path.join(owner.root, fromRaw(folder));
    found.inner.push(inner);
    try {
      const opened = existsSync(path.join(root, ".git")) ? await openRepo(root, repo.registry) : undefined;
      if (opened?.root !== root) throw new Error("it is not checked out");
      [inner.head, inner.template] = await Promise.all([readHead(root), readTemplate(opened)]);
      await collect(repo, opened, `${inner.path}/`, found);
    } catch (error) {
      found.warnings.push({ code: "empty-submodule", folder: fromRaw(inner.path), message: messageOf(error) });
    }
  }
}

function listLeftOut({ ignored, roots }: Found): string[] {
  const copied = new Set(roots);
  const rank = (entry: RawPath): number =>
    (UNLIKELY_TO_MATTER.test(entry) ? 100 : 0) + (/(^|\/)\.env/.test(entry) ? 0 : dropSlash(entry).split("/").length);
  return ignored
    .filter((entry) => !isLitter(entry) && !AGENT_WORKTREES.test(entry) && !isWithinAny(copied, dropSlash(entry)))
    .map((entry) => ({ entry, rank: rank(entry) }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_LEFT_OUT)
    .map(({ entry }) => fromRaw(entry));
}

async function gather(repo: Repo, withheld: Set<RawPath>): Promise<Extras> {
  const found: Found = { roots: [...withheld], ignored: [], inner: [], warnings: [] };
  const [template, configured] = await Promise.all([
    readTemplate(repo),
    findConfigured(repo),
    collect(repo, repo, "", found),
  ]);
  const ignored = new Set(found.ignored.map(dropSlash));
  for (const file of configured) if (isWithinAny(ignored, file)) found.roots.push(file);
  for (const file of ignored) if (isWithinAny(configured, file) && !isLitter(file)) found.roots.push(file);

  const scan = await scanSources(repo.root, found.roots);
  const warnings = [...found.warnings, ...template.warnings, ...scan.warnings];
  const compiled = [...ignored].filter((file) => COMPILED_EXTENSION.test(file));
  warnings.push(...warnOf(compiled, 3, { code: "needs-rebuild" }));
  return { ...scan, template, inner: found.inner, withheld, configured, leftOut: listLeftOut(found), warnings };
}

/** Worktrees of one `group`, such as a race, that are filled together share one look at the user's tree. */
export function findExtras(repo: Repo, group: string, withheld: string[] = []): Promise<Extras> {
  const outside = withheld.find((file) => file.split("/").some((name) => ["", ".", "..", ".git"].includes(name)));
  if (outside !== undefined) throw new Refusal(`Expected a path inside the repository, got "${outside}".`, "invalid");
  const key = JSON.stringify([repo.root, repo.prefix, group, withheld]);
  const extras = repo.registry.part(PoolState).scans.run(key, () => gather(repo, new Set(withheld.map(toRaw))));
  // The caller awaits it later, and it may fail before then.
  extras.catch(() => {});
  return extras;
}
