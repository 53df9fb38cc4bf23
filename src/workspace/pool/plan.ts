// Works out everything that belongs in a worktree, from a commit and the extras.
import { createHash } from "node:crypto";
import { isLoadedByOpenCode } from "../../host/project-files.ts";
import { isDue, isWithinAny, listParents, type RawPath, rest } from "../files.ts";
import type { FileVersion } from "../git/diff.ts";
import { readEntries } from "../git/objects.ts";
import { treeOf } from "../git/store.ts";
import { GITLINK } from "../tree/capture.ts";
import type { Repo } from "../types.ts";
import { PoolState } from "./claim.ts";
import type { Extras } from "./copies/extras.ts";
import type { CopySource } from "./copies/sources.ts";
import { hashNumbers } from "./copies/stamps.ts";
import { parentOf } from "./walk.ts";

/** What git checks out. */
export interface Tracked {
  files: Map<RawPath, FileVersion>;
  folders: Set<RawPath>;
  tree: string;
}

export interface FillPlan extends Extras {
  tracked: Tracked;
  /** What to copy in. Where the commit has something of its own, that wins. */
  wanted: CopySource[];
  /** The exception: withheld files that the commit has an older version of. */
  overlaid: CopySource[];
  /** A hash of what OpenCode loads when it starts there. */
  config: string;
  /** Differs if any of `wanted` does. */
  copies: number;
}

/** What a worktree was filled with. */
export type Filling = Pick<FillPlan, "tracked" | "copies">;

/** Of this folder, OpenCode reads only the skills. The rest changes often. */
const NOT_CACHED = /(^|\/)\.claude\/(?!skills\/|CLAUDE\.md$)/;

async function listTracked(repo: Repo, commit: string, known?: Tracked): Promise<Tracked> {
  const tree = await treeOf(repo, commit);
  if (known?.tree === tree) return known;
  const tracked: Tracked = { files: await readEntries(repo, tree), folders: new Set(), tree };
  for (const [file, { mode }] of tracked.files) {
    if (!tracked.folders.has(parentOf(file))) for (const parent of listParents(file)) tracked.folders.add(parent);
    if (mode === GITLINK && tracked.files.delete(file)) tracked.folders.add(file);
    if (isDue()) await rest();
  }
  return tracked;
}

async function combine([tracked, extras]: [Tracked, Extras]): Promise<FillPlan> {
  const isConfig = (file: RawPath): boolean =>
    (isLoadedByOpenCode(file) && !NOT_CACHED.test(file)) || isWithinAny(extras.configured, file);
  const config: string[] = [];
  for (const [file, { mode, id }] of tracked.files) {
    if (isConfig(file)) config.push(`${file}\0${mode} blob ${id}`);
    if (isDue()) await rest();
  }
  const plan: FillPlan = { ...extras, tracked, wanted: [], overlaid: [], config: "", copies: 0 };
  const blocked = new Set<RawPath>();
  for (const source of extras.sources) {
    const { path: file, kind } = source;
    const isTaken = tracked.files.has(file) || (kind !== "folder" && tracked.folders.has(file));
    if (isTaken || (blocked.size > 0 && blocked.has(parentOf(file)))) blocked.add(file);
    else plan.wanted.push(source);
    plan.copies = (plan.copies + hashNumbers(source.key, source.stamp)) % 2 ** 52;
    if (kind !== "folder" && isTaken && tracked.files.has(file) && extras.withheld.has(file))
      plan.overlaid.push(source);
    if (kind !== "folder" && !isTaken && !source.inDependency && isConfig(file))
      config.push(`${file}\0${source.stamp}`);
    if (isDue()) await rest();
  }
  return { ...plan, config: createHash("sha256").update(config.sort().join("\0")).digest("hex") };
}

/** `known` spares listing the commit's files, if it is of the same tree. */
export function planWorktree(repo: Repo, commit: string, extras: Promise<Extras>, known?: Tracked): Promise<FillPlan> {
  const { plans } = repo.registry.part(PoolState);
  const byCommit = plans.get(extras) ?? new Map<string, Promise<FillPlan>>();
  const plan = byCommit.get(commit) ?? Promise.all([listTracked(repo, commit, known), extras]).then(combine);
  plans.set(extras, byCommit.set(commit, plan));
  return plan;
}
