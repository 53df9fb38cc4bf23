import { mkdirSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { listSome } from "../../util/text.ts";
import { isDue, isWithinAny, locate, type RawPath, removeTree, rest, stampOf, statIfPresent, toRaw } from "../files.ts";
import { runGit } from "../git/run.ts";
import { inStore, treeOf } from "../git/store.ts";
import type { Repo } from "../types.ts";
import { writeContents } from "./contents.ts";
import { copySources, NoRoom } from "./copies/copy.ts";
import type { Extras } from "./copies/extras.ts";
import { VENV_MARKER } from "./copies/python.ts";
import type { Source } from "./copies/sources.ts";
import { Stamps } from "./copies/stamps.ts";
import { writeGitDirectory } from "./git-directory.ts";
import { type Filling, type Layout, planLayout, type Tracked } from "./layout.ts";
import { keepTrueCopies } from "./refresh.ts";
import { isDiskFull } from "./space.ts";
import { deleteWorktree, statePath } from "./state.ts";
import type { BeforeDelete } from "./types.ts";

export interface FillRequest {
  root: string;
  commit: string;
  extras: Promise<Extras>;
  revisions?: Record<string, string>;
  /** Nothing has run in the worktree since its copies were checked. */
  verified?: boolean;
  /** What it was filled with under this same claim. */
  prepared?: Filling;
  beforeDelete?: BeforeDelete;
}

export interface Filled extends Pick<Extras, "leftOut" | "warnings"> {
  directory: string;
  config: Layout["config"];
  tracked: Tracked;
  /** Absent if a copy failed, or lies over a tracked file. */
  filling?: Filling;
}

export function checkWithheld(withheld: string[] = []): RawPath[] {
  const outside = withheld.find((file) => file.split("/").some((name) => ["", ".", "..", ".git"].includes(name)));
  if (outside !== undefined) throw new Refusal(`Expected a path inside the repository, got "${outside}".`, "invalid");
  return withheld.map(toRaw);
}

/** Says why a worktree could not be made, without a bare error code for a full disk. */
export function refuseWorktree(root: string, error: unknown): Refusal {
  const advice = "Free some space, run /forks clean, or set XDG_DATA_HOME to a folder on a larger disk.";
  if (error instanceof NoRoom) return new Refusal(`Could not prepare ${root}: ${error.message}. ${advice}`, "failed");
  if (isDiskFull(error)) return new Refusal(`Could not prepare ${root}: the disk is full. ${advice}`, "failed");
  return new Refusal(`Could not prepare ${root}: ${messageOf(error)}`, "failed");
}

/** Makes a claimed worktree hold the commit, the extras and a new git directory, and nothing else. */
export async function fillWorktree(repo: Repo, request: FillRequest): Promise<Filled> {
  const { root, beforeDelete } = request;
  const fillOrDelete = (verified: boolean | undefined): Promise<Filled> =>
    rewriteDifferences(repo, { ...request, verified }).catch(async (error: unknown) => {
      const isFull = isDiskFull(error, [root]);
      // If either of these is what failed, the worktree is not to blame.
      if (!isFull) await Promise.all([request.extras, treeOf(repo, request.commit)]);
      await deleteWorktree(root, beforeDelete);
      throw isFull ? new NoRoom("the disk is full", "over-limit") : error;
    });
  const isReused = statIfPresent(root) !== undefined;
  // What the last attempt left may be beyond repair, so a used worktree gets a second try from nothing.
  return fillOrDelete(request.verified).catch((error: unknown) =>
    isReused && !statIfPresent(root) && !(error instanceof NoRoom) ? fillOrDelete(false) : Promise.reject(error),
  );
}

async function rewriteDifferences(repo: Repo, request: FillRequest): Promise<Filled> {
  const { root, commit, prepared } = request;
  const index = statePath(root, "index");
  const isNew = !statIfPresent(root)?.isDirectory();
  if (isNew) await Promise.all([removeTree(root), removeTree(index)]);
  for (const folder of [root, `${root}.state`]) mkdirSync(folder, { recursive: true });
  await removeTree(`${index}.lock`);

  const checkOut = (): Promise<unknown> =>
    runGit(["read-tree", "--reset", "-u", commit], inStore(repo, { root, index }));
  // Git need not wait for the look at the user's tree, unless what an attempt left could be in its way.
  const early = isNew || (request.verified && !prepared) ? checkOut() : undefined;
  early?.catch(() => {});
  const planned = planLayout(repo, commit, request.extras, prepared?.tracked);
  // Whatever fails, git must have stopped writing before the worktree is deleted.
  const [layout, extras] = await Promise.all([planned, request.extras]).finally(() => early);
  const { tracked, copies, config } = layout;
  const overlaid = listOverlaid(layout, extras);
  const isAsPrepared = !isNew && prepared?.tracked.tree === tracked.tree;
  let failures: string[] = [];
  if (!isAsPrepared || prepared.copies !== copies || overlaid.length > 0) {
    const stamps = Stamps.withRoomFor(extras.sources.length);
    const trusted = request.verified ? extras.dependencies : undefined;
    const kept = isNew ? undefined : await keepTrueCopies(root, layout, stamps, trusted);
    // Where case is ignored, pruning may take a tracked file, which git then puts back.
    if (kept && !(kept.hasAllTracked && (early || isAsPrepared))) await checkOut();
    for (const source of overlaid) await removeTree(locate(root, source.path));
    const job = { from: repo.root, root, moves: extras.moves, registry: repo.registry };
    failures = await copySources(job, (kept?.missing ?? layout.wanted).concat(overlaid), stamps);
    await stamps.write(root);
  }
  await describeWorktree(repo, request, layout, extras, overlaid);

  const directory = path.join(root, repo.prefix);
  mkdirSync(directory, { recursive: true });
  const warnings = [...extras.warnings, ...(failures.length > 0 ? [`Could not copy ${listSome(failures, 3)}.`] : [])];
  const filling = failures.length + overlaid.length === 0 ? { tracked, copies } : undefined;
  return { directory, config, tracked, filling, leftOut: extras.leftOut, warnings };
}

/** The withheld files that the commit has an older version of. There, the user's version wins. */
function listOverlaid({ tracked }: Layout, { withheld, sources }: Extras): Source[] {
  const files = new Set(withheld.filter((file) => tracked.files.has(file)));
  return files.size > 0 ? sources.filter((one) => files.has(one.path) && one.kind !== "folder") : [];
}

/** Writes the git directories, and the record of what is not the attempt's own. */
async function describeWorktree(
  repo: Repo,
  { root, commit, revisions }: FillRequest,
  { tracked, wanted }: Layout,
  extras: Extras,
  overlaid: Source[],
): Promise<void> {
  const copies = [...wanted.filter((source) => !source.inDependency), ...overlaid];
  const folders = new Set(copies.filter((source) => source.kind === "folder").map((source) => source.path));
  const inner = extras.inner.filter((one) => tracked.folders.has(one.path) || folders.has(one.path));
  const files: [RawPath, string][] = [];
  for (const { path: file, kind } of copies) {
    if (kind !== "folder") files.push([file, stampOf(statIfPresent(locate(root, file)))]);
    if (isDue()) await rest();
  }

  const protectedPaths = new Set(extras.withheld);
  const withheld = files.map(([file]) => file).filter((file) => isWithinAny(protectedPaths, file));
  const venvs = extras.venvs.filter((venv) => !tracked.files.has(`${venv}/${VENV_MARKER}`));
  for (const { path: folder, template, head } of [{ path: "", template: extras.template, head: commit }, ...inner]) {
    if (!template) continue;
    const prefix = folder && `${folder}/`;
    const deeper = new Set(inner.map((one) => one.path).filter((other) => other.startsWith(prefix)));
    const own = (paths: RawPath[]): RawPath[] =>
      paths
        .filter((file) => file.startsWith(prefix) && !isWithinAny(deeper, file))
        .map((file) => file.slice(prefix.length));
    await writeGitDirectory({
      userRoot: repo.root,
      root,
      folder,
      template,
      head,
      revisions: folder ? undefined : revisions,
      excluded: own(venvs),
      withheld: own(withheld),
    });
  }
  writeContents(root, {
    version: 2,
    files,
    dependencies: [...extras.dependencies],
    withheld,
    inner: inner.map(({ path, head }) => ({ path, head })),
    tips: [...new Set([...(extras.template.refs.toString().match(/^\w+/gm) ?? []), ...Object.values(revisions ?? {})])],
  });
}
