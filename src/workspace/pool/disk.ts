// What `/forks` shows of the disk, and what `/forks clean` frees.
import { readlinkSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../util/errors.ts";
import { isInside } from "../../util/paths.ts";
import { runProgram } from "../../util/program.ts";
import { tryOr } from "../../util/try-or.ts";
import { listNames, removeTree, statIfPresent } from "../files.ts";
import { listRaceRefs } from "../git/refs.ts";
import type { Repo } from "../types.ts";
import { listCheckouts, locateCheckoutLock, readCheckout, takeFingerprint } from "./checkout.ts";
import { PoolState, whileClaimed } from "./claim.ts";
import { isOwnerGone } from "./git-directory.ts";
import {
  deleteWorktree,
  isHeld,
  isIdle,
  type Job,
  listAllWorktrees,
  listHalfDeleted,
  listPools,
  locateDataFolder,
  locatePool,
  readState,
} from "./state.ts";
import type { BeforeDelete } from "./types.ts";
import { measureTree } from "./walk.ts";

const LSOF_TIMEOUT_MS = 10_000;

export type WhyKept =
  | { code: "unreadable" | "in-use" | "checking-out" }
  | { code: "checkout-unreadable" | "checkout-edited" | "checkout-in-use" | "checkout-use-unknown" }
  | ({ code: "unsaved" } & Job)
  | { code: "failed"; message: string };

export interface Cleaning {
  freedBytes: number;
  kept: { root: string; reason: WhyKept }[];
}

/** Those of the repository's working trees, and those whose repository is gone. */
function listOwnWorktrees(repo: Repo): string[] {
  return listAllWorktrees().filter((root) => path.dirname(root) === locatePool(repo) || isOwnerGone(root, repo));
}

function listOwnCheckouts(repo: Repo): string[] {
  return listCheckouts().filter((root) => isOwnerGone(root, repo) || !statIfPresent(path.join(root, ".git")));
}

async function measureWorktree({ sizes }: PoolState, root: string): Promise<number> {
  const { bytes, updatedAt } = readState(root);
  if (bytes === undefined && sizes.get(root)?.updatedAt !== updatedAt) {
    sizes.set(root, { updatedAt, bytes: measureTree(root).catch(() => 0) });
  }
  return (bytes ?? (await sizes.get(root)?.bytes) ?? 0) + (await measureTree(`${root}.state`));
}

/** Mostly from the sizes on record. `idleBytes` is in idle worktrees, which `cleanFolders` always frees. */
export async function measureFolders(repo: Repo): Promise<{ bytes: number; idleBytes: number }> {
  const local = repo.registry.part(PoolState);
  const total = { bytes: 0, idleBytes: 0 };
  for (const root of listOwnWorktrees(repo)) {
    const bytes = await measureWorktree(local, root);
    total.bytes += bytes;
    if (isIdle(root) && (!isHeld(root) || local.releases.has(root))) total.idleBytes += bytes;
  }
  for (const root of listOwnCheckouts(repo)) if (statIfPresent(root)) total.bytes += readCheckout(root)?.bytes ?? 0;
  const ignored = locateDataFolder("ignored");
  const races = listNames(ignored).length > 0 ? await listRaceRefs(repo) : [];
  for (const [id] of races) total.bytes += await measureTree(path.join(ignored, id));
  return total;
}

/** The bytes freed, or why it stays. */
type Cleaned = number | WhyKept;

async function cleanWorktree(local: PoolState, root: string, beforeDelete?: BeforeDelete): Promise<Cleaned> {
  const bytes = await measureWorktree(local, root);
  if (await whileClaimed(root, isIdle, () => deleteWorktree(root, beforeDelete).then(() => true))) return bytes;
  const { phase, job } = readState(root);
  if (phase === "unreadable") return { code: "unreadable" };
  if (!job || isIdle(root) || (phase === "working" && isHeld(root))) return { code: "in-use" };
  return { code: "unsaved", ...job };
}

async function cleanLeftover(folder: string): Promise<Cleaned> {
  const bytes = await measureTree(folder);
  return removeTree(folder).then(() => bytes);
}

async function cleanCheckout(root: string, inUse: string[] | undefined): Promise<Cleaned> {
  const state = readCheckout(root);
  if (!state) return { code: "checkout-unreadable" };
  const clean = async (): Promise<Cleaned> => {
    const { fingerprint, bytes } = await takeFingerprint(root);
    const handedOut = statIfPresent(root) && readCheckout(root)?.fingerprint;
    if (handedOut !== undefined && handedOut !== fingerprint) return { code: "checkout-edited" };
    if (!inUse) return { code: "checkout-use-unknown" };
    if (inUse.some((used) => isInside(root, used))) return { code: "checkout-in-use" };
    return deleteWorktree(root).then(() => bytes);
  };
  return (await whileClaimed(locateCheckoutLock(state), () => true, clean)) ?? { code: "checking-out" };
}

/** Deletes the idle worktrees, and the checkouts that are unchanged and unused. It needs no free space. */
export async function cleanFolders(repo: Repo, beforeDelete?: BeforeDelete): Promise<Cleaning> {
  const local = repo.registry.part(PoolState);
  await Promise.all(local.releases.values());
  const cleaning: Cleaning = { freedBytes: 0, kept: [] };
  const note = async (root: string, clean: Promise<Cleaned>): Promise<void> => {
    const outcome = await clean.catch((error: unknown): Cleaned => ({ code: "failed", message: messageOf(error) }));
    if (typeof outcome === "number") cleaning.freedBytes += outcome;
    else cleaning.kept.push({ root, reason: outcome });
  };
  for (const folder of [...listPools(), locateDataFolder("checkouts")].flatMap(listHalfDeleted)) {
    await note(folder, cleanLeftover(folder));
  }
  for (const root of listOwnWorktrees(repo)) await note(root, cleanWorktree(local, root, beforeDelete));
  const checkouts = listOwnCheckouts(repo);
  const inUse = checkouts.length > 0 ? await listPathsInUse() : [];
  for (const root of checkouts) await note(root, cleanCheckout(root, inUse));
  return cleaning;
}

/** The working folders and programs of the running processes. Undefined where they cannot be listed. */
async function listPathsInUse(): Promise<string[] | undefined> {
  if (process.platform === "linux") {
    const pids = listNames("/proc").filter((name) => /^\d+$/.test(name));
    const links = pids.flatMap((pid) => [`/proc/${pid}/cwd`, `/proc/${pid}/exe`]);
    return pids.length > 0 ? links.flatMap((link) => tryOr([], () => [readlinkSync(link)])) : undefined;
  }
  const args = ["-n", "-w", "-d", "cwd", "-Fn"];
  const result = await runProgram("lsof", args, { timeoutMs: LSOF_TIMEOUT_MS }).catch(() => undefined);
  const paths = result?.stdout.toString().match(/(?<=^n).+/gm);
  return paths && !result?.stoppedBy ? paths : undefined;
}
