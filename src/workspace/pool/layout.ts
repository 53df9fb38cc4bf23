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
import type { Source } from "./copies/sources.ts";
import { hashNumbers } from "./copies/stamps.ts";
import { parentOf } from "./walk.ts";

/** What git checks out. */
export interface Tracked {
  files: Map<RawPath, FileVersion>;
  folders: Set<RawPath>;
  tree: string;
}

/** Everything that belongs in a worktree. */
export interface Layout {
  tracked: Tracked;
  /** What to copy in. Where the commit has something of its own, that wins. */
  wanted: Source[];
  /** A digest of what OpenCode loads when it starts there. */
  config: string;
  /** Differs if any of `wanted` does. */
  copies: number;
}

/** What a worktree was filled with. */
export type Filling = Pick<Layout, "tracked" | "copies">;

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

async function combine(tracked: Tracked, { sources, configured }: Extras): Promise<Layout> {
  const isConfig = (file: RawPath): boolean =>
    (isLoadedByOpenCode(file) && !NOT_CACHED.test(file)) || isWithinAny(configured, file);
  const config: string[] = [];
  for (const [file, { mode, id }] of tracked.files) {
    if (isConfig(file)) config.push(`${file}\0${mode} blob ${id}`);
    if (isDue()) await rest();
  }
  const wanted: Source[] = [];
  const blocked = new Set<RawPath>();
  let copies = 0;
  for (const source of sources) {
    const { path: file, kind } = source;
    const isTaken = tracked.files.has(file) || (kind !== "folder" && tracked.folders.has(file));
    if (isTaken || (blocked.size > 0 && blocked.has(parentOf(file)))) blocked.add(file);
    else wanted.push(source);
    copies = (copies + hashNumbers(source.key, source.stamp)) % 2 ** 52;
    if (kind !== "folder" && !source.inDependency && !isTaken && isConfig(file))
      config.push(`${file}\0${source.stamp}`);
    if (isDue()) await rest();
  }
  return { tracked, wanted, copies, config: createHash("sha256").update(config.sort().join("\0")).digest("hex") };
}

/** Folders that are filled together share the work. */
export function planLayout(repo: Repo, commit: string, extras: Promise<Extras>, known?: Tracked): Promise<Layout> {
  const { listings, layouts } = repo.registry.part(PoolState);
  const byCommit = layouts.get(extras) ?? new Map<string, Promise<Layout>>();
  const layout =
    byCommit.get(commit) ??
    Promise.all([listings.run(`${repo.root}:${commit}`, () => listTracked(repo, commit, known)), extras]).then(
      (parts) => combine(...parts),
    );
  layouts.set(extras, byCommit.set(commit, layout));
  return layout;
}
