// Where worktrees live, and what is stored about each.
import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { dataDirectory, isInside, resolveLinks } from "../../util/paths.ts";
import { parseStored } from "../../util/stored.ts";
import { tryOr } from "../../util/try-or.ts";
import { listNames, readIfPresent, removeTree, statIfPresent, writeAtomically } from "../files.ts";
import { isLocked } from "../lock.ts";
import type { Repo } from "../types.ts";
import type { BeforeDelete } from "./types.ts";

const Job = z.object({
  raceId: z.string(),
  /** From 1. A "base" worktree is always a scratch worktree. */
  attempt: z.union([z.number(), z.literal("base")]),
  /** The race's base, or an attempt's saved commit. */
  commit: z.string(),
});
export type Job = z.infer<typeof Job>;

/** Version 2 only added optional fields. */
const WorktreeState = z.object({
  version: z.literal([1, 2]),
  /** `free` holds nothing of value. `working` may hold unsaved work. `saved` is in use, but safe to lose. */
  phase: z.enum(["free", "working", "saved", "kept", "unreadable"]),
  job: Job.optional(),
  scratch: z.boolean().optional(),
  /** Kept because its race is not in the repository at this path, which may have been renamed. */
  orphaned: z.boolean().optional(),
  /** A hash of OpenCode's project config when an attempt last worked here. */
  config: z.string().optional(),
  /** When that was. OpenCode may still have an instance here. */
  hostedAt: z.number().optional(),
  /** Every copy was found true, and nothing has run here since. */
  verified: z.boolean().optional(),
  bytes: z.number().optional(),
  updatedAt: z.number(),
});
export type WorktreeState = z.infer<typeof WorktreeState>;

/** Paths here are `RawPath`s, each with its `stampOf`. */
const Stamped = z.array(z.tuple([z.string(), z.string()]));

/** What a worktree was given beyond its commit, so that a save can tell that from the attempt's work. */
const Contents = z.object({
  version: z.literal(2),
  /** The copied files and links, apart from those in `dependencies`. */
  files: Stamped,
  /** Copied folders of installed packages. */
  dependencies: z.array(z.string()),
  withheld: z.array(z.string()),
  /** The ignored files that the setup command left, if one ran. */
  setUp: Stamped.optional(),
  /** Submodules and nested repositories. */
  inner: z.array(z.object({ path: z.string(), head: z.string().optional() })),
  /** The commits that its git directory's refs started at. */
  tips: z.array(z.string()),
});
export type Contents = z.infer<typeof Contents>;

const EMPTY: Contents = { version: 2, files: [], dependencies: [], withheld: [], inner: [], tips: [] };

const ContentsV1 = Contents.pick({ inner: true, tips: true }).extend({
  version: z.literal(1),
  files: z.array(z.tuple([z.string(), z.tuple([z.string(), z.string()])])),
});

const DELETED = ".deleted";

/** Where folders of one kind live, links resolved. */
export function locateDataFolder(name: "worktrees" | "checkouts" | "ignored"): string {
  return resolveLinks(path.join(dataDirectory(), name));
}

export function openDataFolder(name: Parameters<typeof locateDataFolder>[0]): string {
  // Copies of the user's secrets live here.
  mkdirSync(locateDataFolder(name), { recursive: true, mode: 0o700 });
  return locateDataFolder(name);
}

/** True for an attempt's worktree, and anything below it. */
export function isWorktreeDirectory(directory: string): boolean {
  const [pools, real] = [locateDataFolder("worktrees"), resolveLinks(path.resolve(directory))];
  return isInside(pools, real) && /^\d+$/.test(path.relative(pools, real).split(path.sep)[1] ?? "");
}

export function nameRepo(repo: Repo): string {
  return path
    .basename(repo.root)
    .replace(/[^\w-]/g, "_")
    .slice(0, 40);
}

export function locatePool(repo: Repo): string {
  const hash = createHash("sha256").update(repo.root).digest("hex").slice(0, 12);
  return path.join(locateDataFolder("worktrees"), `${nameRepo(repo)}-${hash}`);
}

export function listPools(): string[] {
  const pools = locateDataFolder("worktrees");
  return listNames(pools).map((name) => path.join(pools, name));
}

/** The roots of a pool's worktrees, lowest number first. */
export function listWorktrees(pool: string): string[] {
  return listNames(pool)
    .flatMap((name) => /^(\d+)\.state$/.exec(name)?.[1] ?? [])
    .sort((a, b) => Number(a) - Number(b))
    .map((number) => path.join(pool, number));
}

export function listAllWorktrees(): string[] {
  return listPools().flatMap(listWorktrees);
}

type StateFile = "state.json" | "checkout.json" | "copies.json" | "index" | "stamps-v1" | "borrowed" | "git-draft";

/** What we know about a worktree sits beside it, where the attempt's own commands do not reach. */
export function statePath(root: string, name: StateFile): string {
  return path.join(`${root}.state`, name);
}

/** Whether a live process has claimed the worktree. */
export function isHeld(root: string): boolean {
  return isLocked(`${root}.lock`);
}

export function readState(root: string): WorktreeState {
  const text = readIfPresent(statePath(root, "state.json"));
  if (text === undefined) return { version: 2, phase: "free", updatedAt: 0 };
  return tryOr({ version: 2, phase: "unreadable", updatedAt: 0 }, () => parseStored(WorktreeState, text, root));
}

export function changeState(root: string, change: Partial<WorktreeState>): void {
  const state: WorktreeState = { ...readState(root), ...change, version: 2, updatedAt: Date.now() };
  writeAtomically(statePath(root, "state.json"), JSON.stringify(state));
}

/** Works on a full disk too, where a worktree with no record counts as free. */
export function markFree(root: string): void {
  try {
    changeState(root, { phase: "free", job: undefined, scratch: undefined, orphaned: undefined });
  } catch {
    rmSync(statePath(root, "state.json"), { force: true });
  }
}

export function isReusable({ phase }: WorktreeState): boolean {
  return phase === "free" || phase === "saved";
}

/** Whether it holds nothing that would be lost. It may be claimed all the same. */
export function isIdle(root: string): boolean {
  return isReusable(readState(root));
}

/** The worktrees that hold more of a race's work than its commits do. */
export function listUnsaved(raceId: string): WorktreeState[] {
  const states = listAllWorktrees().map(readState);
  return states.filter((state) => state.job?.raceId === raceId && !isReusable(state));
}

export function readContents(root: string): Contents {
  const text = readIfPresent(statePath(root, "copies.json"));
  if (!text) return EMPTY;
  const schema = z.discriminatedUnion("version", [ContentsV1, Contents]);
  const stored = parseStored(schema, text, `The list of files copied to ${root}`);
  if (stored.version === 2) return stored;
  return { ...EMPTY, ...stored, version: 2, files: stored.files.map(([file, [, copy]]) => [file, copy]) };
}

export function writeContents(root: string, contents: Contents): void {
  writeAtomically(statePath(root, "copies.json"), JSON.stringify(contents));
}

/** Deletes a worktree or a checkout, whose lock the caller holds. It needs no free space. */
export async function deleteWorktree(root: string, beforeDelete?: BeforeDelete): Promise<void> {
  await beforeDelete?.(root);
  // A half-deleted worktree must never be salvaged as if it were an attempt's work.
  rmSync(statePath(root, "state.json"), { force: true });
  const doomed = [root, `${root}.state`].filter(statIfPresent).map((folder) => {
    const aside = `${folder}.${randomUUID()}${DELETED}`;
    return tryOr(folder, () => {
      renameSync(folder, aside);
      return aside;
    });
  });
  for (const folder of doomed) await removeTree(folder);
}

/** What a crash left of worktrees that were being deleted. */
export function listHalfDeleted(parent: string): string[] {
  return listNames(parent)
    .filter((name) => name.endsWith(DELETED))
    .map((name) => path.join(parent, name));
}
