// Chooses the worktree for a request. A claim is a lock, which holds across processes.
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { Refusal } from "../../util/errors.ts";
import { SharedJobs } from "../../util/queue.ts";
import { tryLock, type Unlock } from "../lock.ts";
import type { Repo } from "../types.ts";
import type { Extras } from "./copies/extras.ts";
import { isOwnerGone } from "./git-directory.ts";
import type { Filling, FillPlan } from "./plan.ts";
import { isIdle, isWorktreeDirectory, listWorktrees, locatePool, openDataFolder, readState } from "./state.ts";
import type { BeforeDelete } from "./types.ts";

const MAX_WORKTREES = 64;
const POLL_MS = 50;

export interface Claim {
  root: string;
  unlock: Unlock;
  /** What it was filled with ahead of the request. */
  prepared?: Filling;
}

/** A worktree that is filled ahead of a race, for the first request of its kind to take. */
export interface Prepared {
  pool: string;
  scratch: boolean;
  root?: string;
  /** Undefined if it could not be filled. Never rejects. */
  ready: Promise<Claim | undefined>;
}

/** What this process is doing with worktrees. The maps are by a worktree's root, unless a comment says otherwise. */
export class PoolState {
  /** They never reject. */
  readonly releases = new Map<string, Promise<void>>();
  readonly prepared = new Set<Prepared>();
  /** Those that a request is waiting for, which the others leave to it. */
  readonly awaited = new Set<string>();
  /** Another process may have used one since our own instance of the host started in it. */
  readonly configs = new Map<string, string>();
  /** One that has no size on record is walked once for each use of it. */
  readonly sizes = new Map<string, { updatedAt: number; bytes: Promise<number> }>();
  /** By pool. */
  readonly trims = new Map<string, { timer: NodeJS.Timeout; beforeDelete?: BeforeDelete }>();
  /** Worktrees that are filled together share one look at the user's tree, and one plan for each commit. */
  readonly scans = new SharedJobs<Extras>();
  readonly plans = new WeakMap<Promise<Extras>, Map<string, Promise<FillPlan>>>();
  /** What the copies under way have yet to write. */
  promisedBytes = 0;
}

/** For saving and deleting, which a full disk must not prevent. Nobody else can lock the worktree then either. */
export function lockEvenIfFull(root: string): Unlock | undefined {
  return tryLock(`${root}.lock`, { evenIfFull: true });
}

/** Tests `applies` before locking too, so that an idle worktree is never withheld from a race that is starting. */
export async function whileClaimed<T>(
  root: string,
  applies: (root: string) => boolean,
  work: () => Promise<T>,
): Promise<T | undefined> {
  const unlock = applies(root) && lockEvenIfFull(root);
  if (!unlock) return undefined;
  try {
    return applies(root) ? await work() : undefined;
  } finally {
    unlock();
  }
}

function tryClaim(root: string): Claim | undefined {
  openDataFolder("worktrees");
  const unlock = tryLock(`${root}.lock`);
  if (unlock && isIdle(root)) return { root, unlock };
  unlock?.();
  return undefined;
}

function takePrepared({ prepared }: PoolState, matches: (one: Prepared) => boolean): Prepared["ready"] | undefined {
  const found = [...prepared].find(matches);
  if (found) prepared.delete(found);
  return found?.ready;
}

/** An attempt gets a worktree in which OpenCode has run, if it can, and a scratch run leaves those to the attempts. */
export async function claimIdle(repo: Repo, scratch: boolean): Promise<Claim> {
  const { awaited, releases } = repo.registry.part(PoolState);
  const pool = locatePool(repo);
  const hostedAt = (root: string): number => readState(root).hostedAt ?? 0;
  const used = listWorktrees(pool).sort((a, b) => (scratch ? hostedAt(a) - hostedAt(b) : hostedAt(b) - hostedAt(a)));
  const hosted = scratch ? [] : used.filter((root) => hostedAt(root) > 0);
  const possible = Array.from({ length: MAX_WORKTREES }, (_, at) => path.join(pool, String(at + 1)));
  for (const group of [hosted, used, possible]) {
    const roots = group.filter((root) => !awaited.has(root));
    for (const root of roots) {
      const claim = tryClaim(root);
      if (claim) return claim;
    }
    // Waiting for a release is far quicker than starting OpenCode, or filling a new worktree.
    const root = roots.find((one) => releases.has(one));
    if (!root) continue;
    awaited.add(root);
    await releases.get(root);
    awaited.delete(root);
    return tryClaim(root) ?? claimIdle(repo, scratch);
  }
  const advice = "Wait for a race to end, or discard one.";
  throw new Refusal(`All ${MAX_WORKTREES} worktrees in ${pool} are in use or kept. ${advice}`, "busy");
}

export async function claimAny(repo: Repo, scratch: boolean): Promise<Claim> {
  const pool = locatePool(repo);
  const ready = takePrepared(repo.registry.part(PoolState), (one) => one.pool === pool && one.scratch === scratch);
  return ready ? ((await ready) ?? claimAny(repo, scratch)) : claimIdle(repo, scratch);
}

/** Waits while the worktree is only being filled, tested in or cleared, and refuses while it holds work. */
export async function claimOne(repo: Repo, root: string, signal?: AbortSignal): Promise<Claim> {
  const local = repo.registry.part(PoolState);
  const isOurs = path.dirname(root) === locatePool(repo) || (isWorktreeDirectory(root) && isOwnerGone(root, repo));
  if (!isOurs) throw new Refusal(`Its worktree, ${root}, belongs to another checkout.`, "conflict");
  const busy = `Its worktree, ${root}, holds other work just now. Try again when that race has ended.`;
  local.awaited.add(root);
  try {
    for (; ; await setTimeout(POLL_MS)) {
      await local.releases.get(root);
      const claim = (await takePrepared(local, (one) => one.root === root)) ?? tryClaim(root);
      if (claim) return claim;
      if (signal?.aborted) throw new Refusal(`It was stopped while it waited for its worktree, ${root}.`, "failed");
      const { phase, scratch } = readState(root);
      if (phase !== "free" && !(phase === "saved" && scratch)) throw new Refusal(busy, "busy");
    }
  } finally {
    local.awaited.delete(root);
  }
}
