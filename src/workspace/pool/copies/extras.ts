// Decides what an attempt needs beyond the files that git tracks.
import { existsSync } from "node:fs";
import path from "node:path";
import { AGENT_WORKTREES, isLoadedByOpenCode } from "../../../host/project-files.ts";
import { messageOf } from "../../../util/errors.ts";
import { SharedJobs } from "../../../util/queue.ts";
import { listSome } from "../../../util/text.ts";
import { fromRaw, isDue, isWithinAny, type RawPath, rest, toRaw } from "../../files.ts";
import { ignoreFlags } from "../../git/store.ts";
import { openRepo, readHead } from "../../repo.ts";
import { listExcluded, listWorkingFiles } from "../../tree/capture.ts";
import type { Repo } from "../../types.ts";
import { type GitTemplate, readTemplate } from "../git-template.ts";
import { findConfiguredFiles } from "./configured-files.ts";
import { isLitter, NODE_MODULES } from "./litter.ts";
import { COMPILED_EXTENSION, findMarkedVenv, findVenvs, isBuiltByInstall, VENV_MARKER } from "./python.ts";
import { type Scan, scanSources } from "./sources.ts";

const MAX_LEFT_OUT = 20;
/** Go's, Composer's and Bundler's packages, and Yarn's without node_modules. */
const OTHER_PACKAGES = /(^|\/)(vendor(\/bundle)?$|\.yarn(\/|$)|\.pnp\.[^/]+$)/;
const UNLIKELY_TO_MATTER = /(^|\/)(\.idea|\.vscode|target|coverage|tmp|logs?)\/$|\.(log|swp|tmp|bak|orig|d)$|~$/;

export class CopyState {
  readonly scans = new SharedJobs<Extras>();
  /** What the copies under way have yet to write. */
  promisedBytes = 0;
}

/** A submodule, or an untracked repository inside the user's. */
export interface Inner {
  path: RawPath;
  head?: string;
  /** Absent when it is not checked out. */
  template?: GitTemplate;
}

export interface Extras extends Scan {
  template: GitTemplate;
  inner: Inner[];
  withheld: RawPath[];
  /** What OpenCode's config names. */
  configured: Set<RawPath>;
  leftOut: string[];
}

interface Found {
  roots: RawPath[];
  /** A folder's name ends in a slash. */
  ignored: RawPath[];
  inner: Inner[];
  warnings: string[];
}

export function dropSlash(entry: RawPath): RawPath {
  return entry.endsWith("/") ? entry.slice(0, -1) : entry;
}

/** The user's ignored files that are likely to be their own work, such as `.env`. None from an ignored folder. */
export async function listIgnoredFiles(repo: Repo): Promise<RawPath[]> {
  const entries = await listExcluded({ cwd: repo.root }, ignoreFlags(repo));
  return entries.filter((entry) => !entry.endsWith("/") && !isLitter(entry) && !UNLIKELY_TO_MATTER.test(entry));
}

function isNeeded(file: RawPath): boolean {
  return NODE_MODULES.test(file) || OTHER_PACKAGES.test(file) || isLoadedByOpenCode(file) || isBuiltByInstall(file);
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
    if (isNeeded(file) || isWithinAny(includedSet, file)) want([file]);
    else want(findVenvs(owner.root, file));
    if (isDue()) await rest();
  }
  want([...includedSet].filter((file) => isWithinAny(ignoredSet, file)));
  want(prefix ? [...listing.files] : [...listing.untracked].flatMap(findMarkedVenv));
  for (const venv of [...listing.files].flatMap(findMarkedVenv)) {
    if (listing.untracked.has(`${venv}/${VENV_MARKER}`) || !listing.files.has(`${venv}/bin/activate`)) continue;
    found.warnings.push(
      `Git tracks the virtualenv ${fromRaw(prefix + venv)}, so its scripts and editable installs still use the original tree.`,
    );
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
      found.warnings.push(`The submodule ${fromRaw(inner.path)} is empty in the attempts: ${messageOf(error)}.`);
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

async function gather(repo: Repo, withheld: RawPath[]): Promise<Extras> {
  const found: Found = { roots: [...withheld], ignored: [], inner: [], warnings: [] };
  const [template, configured] = await Promise.all([
    readTemplate(repo),
    findConfiguredFiles(repo).then((files) => new Set(files.map(toRaw))),
    collect(repo, repo, "", found),
  ]);
  const ignored = new Set(found.ignored.map(dropSlash));
  for (const file of configured) if (isWithinAny(ignored, file)) found.roots.push(file);
  for (const file of ignored) if (isWithinAny(configured, file) && !isLitter(file)) found.roots.push(file);

  const scan = await scanSources(repo.root, found.roots);
  const warnings = [...found.warnings, ...template.warnings, ...scan.warnings];
  const compiled = [...ignored].filter((file) => COMPILED_EXTENSION.test(file)).map(fromRaw);
  if (compiled.length > 0) {
    warnings.push(`Copied as last built, so a change to their sources needs a rebuild: ${listSome(compiled, 3)}.`);
  }
  return { ...scan, template, inner: found.inner, withheld, configured, leftOut: listLeftOut(found), warnings };
}

/** Worktrees of one `group`, such as a race, that are filled together share one look at the user's tree. */
export function findExtras(repo: Repo, group: string, withheld: RawPath[]): Promise<Extras> {
  const { scans } = repo.registry.part(CopyState);
  const extras = scans.run(JSON.stringify([repo.root, repo.prefix, group, withheld]), () => gather(repo, withheld));
  // The caller awaits it later, and it may fail before then.
  extras.catch(() => {});
  return extras;
}
