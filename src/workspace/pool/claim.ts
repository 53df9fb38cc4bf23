// Chooses the worktree for a request. A claim is a lock, which holds across processes.
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { Refusal } from "../../util/errors.ts";
import { SharedJobs } from "../../util/queue.ts";
import { tryLock, type Unlock } from "../lock.ts";
import type { Repo } from "../types.ts";
import type { Filling, Layout, Tracked } from "./layout.ts";
import { isOwnerGone } from "./owner.ts";
import { isReusable, isWorktreeDirectory, listWorktrees, locatePool, lockPath, readState } from "./state.ts";
import type { BeforeDelete } from "./types.ts";

const MAX_WORKTREES = 64;
const POLL_MS = 50;

export interface Claim {
  root: string;
  unlock: Unlock;
  /** For a prepared worktree: see `FillRequest`. */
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
  /** Worktrees that are filled together share this work. */
  readonly listings = new SharedJobs<Tracked>();
  readonly layouts = new WeakMap<object, Map<string, Promise<Layout>>>();
}

/** For saving and deleting, which a full disk must not prevent. Nobody else can lock the worktree then either. */
export function lockEvenIfFull(root: string): Unlock | undefined {
  return tryLock(lockPath(root), { evenIfFull: true });
}

/** Tests `applies` before locking too, so that an idle worktree is never withheld from a race that is starting. */
export async function whileClaimed(root: string, applies: () => boolean, work: () => Promise<void>): Promise<boolean> {
  const unlock = applies() && lockEvenIfFull(root);
  if (!unlock) return false;
  try {
    if (!applies()) return false;
    await work();
    return true;
  } finally {
    unlock();
  }
}

function tryClaim(root: string): Claim | undefined {
  const unlock = tryLock(lockPath(root));
  if (unlock && isReusable(readState(root))) return { root, unlock };
  unlock?.();
  return undefined;
}

async function whileAwaited<T>(local: PoolState, root: string, wait: () => Promise<T>): Promise<T> {
  local.awaited.add(root);
  return wait().finally(() => local.awaited.delete(root));
}

function takePrepared(
  local: PoolState,
  matches: (prepared: Prepared) => boolean,
): Promise<Claim | undefined> | undefined {
  const prepared = [...local.prepared].find(matches);
  if (prepared) local.prepared.delete(prepared);
  return prepared?.ready;
}

/** An attempt gets a worktree in which OpenCode has run, if it can, and a scratch run leaves those to the attempts. */
export async function claimIdle(local: PoolState, pool: string, scratch: boolean): Promise<Claim> {
  const worktrees = listWorktrees(pool)
    .filter((root) => !local.awaited.has(root))
    .map((root) => ({ root, hostedAt: readState(root).hostedAt ?? 0 }))
    .sort((a, b) => (scratch ? a.hostedAt - b.hostedAt : b.hostedAt - a.hostedAt));
  const hosted = scratch ? [] : worktrees.filter(({ hostedAt }) => hostedAt > 0);
  for (const group of [hosted, worktrees]) {
    for (const { root } of group) {
      const claim = tryClaim(root);
      if (claim) return claim;
    }
    // Waiting for a release is far quicker than starting OpenCode, or filling a new worktree.
    const root = group.find((worktree) => local.releases.has(worktree.root))?.root;
    if (!root) continue;
    const claim = await whileAwaited(local, root, async () => {
      await local.releases.get(root);
      return tryClaim(root);
    });
    return claim ?? claimIdle(local, pool, scratch);
  }
  for (let number = 1; number <= MAX_WORKTREES; number++) {
    const root = path.join(pool, String(number));
    const claim = local.awaited.has(root) ? undefined : tryClaim(root);
    if (claim) return claim;
  }
  throw new Refusal(
    `All ${MAX_WORKTREES} folders in ${pool} are in use or kept. Wait for a race to end, or discard one.`,
    "busy",
  );
}

export async function claimAny(local: PoolState, pool: string, scratch: boolean): Promise<Claim> {
  const prepared = takePrepared(local, (one) => one.pool === pool && one.scratch === scratch);
  return prepared ? ((await prepared) ?? claimAny(local, pool, scratch)) : claimIdle(local, pool, scratch);
}

/** Waits while the worktree is only being filled, tested in or cleared, and refuses while it holds work. */
export async function claimOne(repo: Repo, root: string, signal?: AbortSignal): Promise<Claim> {
  const local = repo.registry.part(PoolState);
  const isOurs = path.dirname(root) === locatePool(repo) || (isWorktreeDirectory(root) && isOwnerGone(root, repo));
  if (!isOurs) throw new Refusal(`Its folder, ${root}, belongs to another checkout.`, "conflict");
  return whileAwaited(local, root, async () => {
    for (;;) {
      await local.releases.get(root);
      const claim = (await takePrepared(local, (one) => one.root === root)) ?? tryClaim(root);
      if (claim) return claim;
      if (signal?.aborted) throw new Refusal(`It was stopped while it waited for its folder, ${root}.`, "failed");
      const { phase, job, scratch } = readState(root);
      if (phase !== "free" && !(phase === "saved" && (scratch || job?.attempt === "base"))) {
        throw new Refusal(
          `Its folder, ${root}, holds other work just now. Try again when that race has ended.`,
          "busy",
        );
      }
      await setTimeout(POLL_MS);
    }
  });
}
