// A checkout is an attempt's files for the user to run and edit. It is filled like a worktree, but belongs to no pool.
import { rmSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { parseStored } from "../../util/stored.ts";
import { tryOr } from "../../util/try-or.ts";
import { listNames, readIfPresent, statIfPresent, writeAtomically } from "../files.ts";
import { raceRef } from "../git/refs.ts";
import { runGit } from "../git/run.ts";
import { checkObjectId } from "../git/store.ts";
import { withLock } from "../lock.ts";
import type { Repo } from "../types.ts";
import { type Warning, warningSchema } from "../warnings.ts";
import { findExtras } from "./copies/extras.ts";
import { CACHE } from "./copies/names.ts";
import { hashStats, hashText } from "./copies/stamps.ts";
import { fillWorktree, refuseWorktree } from "./fill.ts";
import { borrowFrom, inside, isOwnerGone } from "./git-directory.ts";
import { locateKept, restoreIgnored } from "./ignored.ts";
import { deleteWorktree, locateDataFolder, nameRepo, openDataFolder, readContents, statePath } from "./state.ts";
import type { WorktreeRequest } from "./types.ts";
import { bytesOnDisk, walk } from "./walk.ts";

const CheckoutState = z.object({
  version: z.literal(1),
  raceId: z.string(),
  attempt: z.string(),
  /** The commit, and a fingerprint of the attempt's kept ignored files. */
  source: z.string(),
  /** Of the whole folder when it was handed out. Absent while it is being filled. */
  fingerprint: z.number().optional(),
  bytes: z.number(),
  warnings: z.array(warningSchema),
});
type CheckoutState = z.infer<typeof CheckoutState>;

interface CheckoutRequest extends Pick<WorktreeRequest, "raceId" | "commit" | "withheld"> {
  /** An attempt's number, or a word for a merged whole. */
  attempt: number | string;
}

interface Checkout {
  root: string;
  directory: string;
  warnings: Warning[];
  /** It was there already, and is as the user left it. */
  reused: boolean;
}

/** Changes with any edit, commit or stash, but not with the caches that running or viewing the project leaves. */
export async function takeFingerprint(root: string): Promise<{ fingerprint: number; bytes: number }> {
  let [fingerprint, bytes] = [0, 0];
  const unreadable = await walk(root, [""], (file, stats) => {
    bytes += bytesOnDisk(stats);
    if (stats.isDirectory() || CACHE.test(file) || /(^|\/)\.git\/(index|opencode)$/.test(file)) return;
    fingerprint = (fingerprint + (hashText(`${file}\0${hashStats(stats)}`) % 2 ** 52)) % 2 ** 52;
  });
  return { fingerprint: fingerprint + unreadable.length, bytes };
}

export function listCheckouts(): string[] {
  const store = locateDataFolder("checkouts");
  return listNames(store).flatMap((name) => (name.endsWith(".state") ? path.join(store, name.slice(0, -6)) : []));
}

/** Undefined if it cannot be read, and then the folder is left alone. */
export function readCheckout(root: string): CheckoutState | undefined {
  const file = statePath(root, "checkout.json");
  return tryOr(undefined, () => parseStored(CheckoutState, readIfPresent(file) ?? "", root));
}

function writeCheckout(root: string, state: CheckoutState): void {
  writeAtomically(statePath(root, "checkout.json"), JSON.stringify(state));
}

/** Once the race is discarded, the user's git may drop the attempt's commits, which the checkout's still needs. */
async function ownObjects(root: string, commit: string): Promise<void> {
  const input = [commit, ...readContents(root).tips.map((tip) => `^${tip}`)].map((line) => `${line}\n`).join("");
  const flags = ["-q", "--revs", "--non-empty", "--missing=allow-promisor"];
  await runGit(["pack-objects", ...flags, ".git/objects/pack/pack"], { ...inside(root), input });
}

async function createCheckout(repo: Repo, root: string, request: CheckoutRequest, source: string): Promise<Checkout> {
  const { raceId, attempt, commit } = request;
  const state: CheckoutState = { version: 1, raceId, attempt: String(attempt), source, bytes: 0, warnings: [] };
  const extras = findExtras(repo, root, request.withheld);
  try {
    writeCheckout(root, state);
    const filled = await fillWorktree(repo, root, { commit, extras });
    const { directory, warnings } = filled;
    await restoreIgnored(root, request, filled);
    await ownObjects(root, commit);
    for (const name of ["index", "stamps-v1"] as const) rmSync(statePath(root, name), { force: true });
    writeCheckout(root, { ...state, ...(await takeFingerprint(root)), warnings });
    return { root, directory, warnings, reused: false };
  } catch (error) {
    await deleteWorktree(root);
    throw refuseWorktree(root, error);
  }
}

async function findOrCreate(repo: Repo, stem: string, request: CheckoutRequest): Promise<Checkout> {
  const { raceId, attempt, commit } = request;
  const source = `${commit} ${(await takeFingerprint(locateKept(request))).fingerprint}`;
  const earlier: Warning[] = [];
  for (const root of listCheckouts()) {
    const state = readCheckout(root);
    if (state?.raceId !== raceId || state.attempt !== String(attempt)) continue;
    if (state.fingerprint === undefined || !statIfPresent(root)) await deleteWorktree(root);
    else if (state.source !== source) earlier.push({ code: "earlier-checkout", folder: root });
    else {
      if (isOwnerGone(root)) borrowFrom(repo, root);
      const isEdited = (await takeFingerprint(root)).fingerprint !== state.fingerprint;
      const edited: Warning[] = isEdited ? [{ code: "checkout-edited" }] : [];
      return { root, directory: path.join(root, repo.prefix), warnings: [...state.warnings, ...edited], reused: true };
    }
  }
  let root = stem;
  for (let number = 2; [root, `${root}.state`].some(statIfPresent); number++) root = `${stem}-v${number}`;
  const checkout = await createCheckout(repo, root, request, source);
  return { ...checkout, warnings: [...checkout.warnings, ...earlier] };
}

/** What stands for all the checkouts of one attempt in a lock. */
export function locateCheckoutLock({ raceId, attempt }: Pick<CheckoutRequest, "raceId" | "attempt">): string {
  return path.join(locateDataFolder("checkouts"), `.${raceId}-${attempt}`);
}

/** A folder with an attempt's files and working dependencies. No race reuses it, and edits in it are never removed. */
export async function openCheckout(repo: Repo, request: CheckoutRequest): Promise<Checkout> {
  const { raceId, attempt } = request;
  raceRef(raceId, attempt);
  checkObjectId(request.commit);
  if (!/^\w+$/.test(String(attempt))) throw new Refusal(`Expected an attempt's number, got "${attempt}".`, "invalid");
  const name = `${nameRepo(repo)}-${raceId}-${attempt}`;
  try {
    const stem = path.join(openDataFolder("checkouts"), name);
    return await withLock(`${locateCheckoutLock(request)}.lock`, () => findOrCreate(repo, stem, request));
  } catch (error) {
    throw error instanceof Refusal ? error : refuseWorktree(path.join(locateDataFolder("checkouts"), name), error);
  }
}
