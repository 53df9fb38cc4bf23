import { mkdirSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { takeSome } from "../../util/lists.ts";
import { isDue, isWithinAny, locate, type RawPath, removeTree, rest, stampOf, statIfPresent } from "../files.ts";
import { runGit } from "../git/run.ts";
import { inStore, treeOf } from "../git/store.ts";
import type { Repo } from "../types.ts";
import type { FileFailure } from "../warnings.ts";
import { copySources, NoRoom } from "./copies/copy.ts";
import type { Extras } from "./copies/extras.ts";
import { VENV_MARKER } from "./copies/names.ts";
import { Stamps } from "./copies/stamps.ts";
import { writeGitDirectory } from "./git-directory.ts";
import { type Filling, type FillPlan, planWorktree } from "./plan.ts";
import { keepTrueCopies } from "./prune.ts";
import { isDiskFull } from "./space.ts";
import { deleteWorktree, statePath, writeContents } from "./state.ts";
import type { WorktreeRequest } from "./types.ts";

export interface FillRequest extends Pick<WorktreeRequest, "commit" | "revisions" | "beforeDelete"> {
  extras: Promise<Extras>;
  /** Nothing has run in the worktree since its copies were checked. */
  verified?: boolean;
  /** What it was filled with under this same claim. */
  prepared?: Filling;
}

export interface Filled extends Pick<FillPlan, "leftOut" | "warnings" | "config" | "tracked" | "withheld"> {
  directory: string;
  /** Absent if a copy failed, or lies over a tracked file. */
  filling?: Filling;
}

/** Says why a worktree could not be made, without a bare error code for a full disk. */
export function refuseWorktree(root: string, error: unknown): Refusal {
  const cause = isDiskFull(error) ? new NoRoom("the disk is full") : error;
  const advice = ". Free some space, run /forks clean, or set XDG_DATA_HOME to a folder on a larger disk.";
  return new Refusal(
    `Could not prepare ${root}: ${messageOf(cause)}${cause instanceof NoRoom ? advice : ""}`,
    "failed",
  );
}

/** Makes a claimed worktree hold the commit, the extras and a new git directory, and nothing else. */
export async function fillWorktree(repo: Repo, root: string, request: FillRequest): Promise<Filled> {
  const isReused = statIfPresent(root) !== undefined;
  try {
    return await rewriteDifferences(repo, root, request);
  } catch (error) {
    const isFull = isDiskFull(error, [root]);
    // If either of these is what failed, the worktree is not to blame.
    if (!isFull) await Promise.all([request.extras, treeOf(repo, request.commit)]);
    await deleteWorktree(root, request.beforeDelete);
    if (isFull) throw new NoRoom("the disk is full");
    if (!isReused || statIfPresent(root) || error instanceof NoRoom) throw error;
    // What the last attempt left may be beyond repair, so a used worktree gets a second try from nothing.
    return fillWorktree(repo, root, { ...request, verified: false });
  }
}

async function rewriteDifferences(repo: Repo, root: string, request: FillRequest): Promise<Filled> {
  const { commit, extras, prepared, verified } = request;
  const index = statePath(root, "index");
  const isNew = !statIfPresent(root)?.isDirectory();
  if (isNew) await Promise.all([removeTree(root), removeTree(index)]);
  for (const folder of [root, `${root}.state`]) mkdirSync(folder, { recursive: true });
  await removeTree(`${index}.lock`);

  const checkOut = (): Promise<unknown> =>
    runGit(["read-tree", "--reset", "-u", commit], inStore(repo, { root, index }));
  // Git need not wait for the look at the user's tree, unless what an attempt left could be in its way.
  const early = isNew || (verified && !prepared) ? checkOut() : undefined;
  early?.catch(() => {});
  // Whatever fails, git must have stopped writing before the worktree is deleted.
  const plan = await planWorktree(repo, commit, extras, prepared?.tracked).finally(() => early);
  const { tracked, copies, overlaid, config, leftOut, withheld } = plan;
  const isAsPrepared = !isNew && prepared?.tracked.tree === tracked.tree;
  let failures: FileFailure[] = [];
  if (!isAsPrepared || prepared.copies !== copies || overlaid.length > 0) {
    const stamps = Stamps.withRoomFor(plan.sources.length);
    const kept = isNew ? undefined : await keepTrueCopies(root, plan, stamps, verified);
    // Where case is ignored, pruning may take a tracked file, which git then puts back.
    if (kept && !(kept.hasAllTracked && (early || isAsPrepared))) await checkOut();
    for (const source of overlaid) await removeTree(locate(root, source.path));
    const job = { userRoot: repo.root, root, moves: plan.moves };
    failures = await copySources(repo, job, (kept?.missing ?? plan.wanted).concat(overlaid), stamps);
    await stamps.write(root);
  }
  await describeWorktree(repo, root, request, plan);

  const directory = path.join(root, repo.prefix);
  mkdirSync(directory, { recursive: true });
  const warnings = [...plan.warnings];
  if (failures.length > 0) warnings.push({ code: "not-copied", failures: takeSome(failures, 3) });
  const filling = failures.length + overlaid.length === 0 ? { tracked, copies } : undefined;
  return { directory, config, tracked, withheld, filling, leftOut, warnings };
}

/** Writes the git directories, and the record of what is not the attempt's own. */
async function describeWorktree(repo: Repo, root: string, request: FillRequest, plan: FillPlan): Promise<void> {
  const { tracked, template } = plan;
  const copies = [...plan.wanted.filter((source) => !source.inDependency), ...plan.overlaid];
  const folders = new Set<RawPath>();
  const files: [RawPath, string][] = [];
  for (const { path: file, kind } of copies) {
    if (kind === "folder") folders.add(file);
    else files.push([file, stampOf(statIfPresent(locate(root, file)))]);
    if (isDue()) await rest();
  }
  const inner = plan.inner.filter((one) => tracked.folders.has(one.path) || folders.has(one.path));
  const withheld = files.map(([file]) => file).filter((file) => isWithinAny(plan.withheld, file));
  const venvs = plan.venvs.filter((venv) => !tracked.files.has(`${venv}/${VENV_MARKER}`));
  for (const { path: folder, template, head } of [
    { path: "", template: plan.template, head: request.commit },
    ...inner,
  ]) {
    if (!template) continue;
    const prefix = folder && `${folder}/`;
    const deeper = new Set(inner.map((one) => one.path).filter((other) => other.startsWith(prefix)));
    const own = (paths: RawPath[]): RawPath[] =>
      paths
        .filter((file) => file.startsWith(prefix) && !isWithinAny(deeper, file))
        .map((file) => file.slice(prefix.length));
    const where = { userRoot: repo.root, root, folder };
    const revisions = folder ? undefined : request.revisions;
    await writeGitDirectory({ ...where, template, head, revisions, excluded: own(venvs), withheld: own(withheld) });
  }
  writeContents(root, {
    version: 2,
    files,
    dependencies: [...plan.dependencies],
    withheld,
    inner: inner.map(({ path, head }) => ({ path, head })),
    tips: [
      ...new Set([...(template.refs.toString().match(/^\w+/gm) ?? []), ...Object.values(request.revisions ?? {})]),
    ],
  });
}
