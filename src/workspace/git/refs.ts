// The refs of a store, each under `refs/boomerang/<id>/`:
//   base, base-4     What the attempts start from, and an attempt's own start if it differs
//   1, 2, …, 0       Each attempt's commit as it left it, and the merged whole of a split
//   record           The race's record in its envelope, a JSON blob
//   applied          The latest apply. Earlier values stay as `former-<commit>`.
//   pending          An apply or undo while it writes
//   change           A plain fork's change
import { rmSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { Refusal } from "../../util/errors.ts";
import { listNames, readIfPresent, statIfPresent } from "../files.ts";
import type { Repo } from "../types.ts";
import { GitError, type GitOptions, gitText, isDamage, runGit } from "./run.ts";
import { inStore } from "./store.ts";

export const NAMESPACE = "refs/boomerang";
/** Git holds a ref's lock for milliseconds. */
const STALE_LOCK_MS = 5000;

export interface StoredRef {
  id: string;
  /** A blob's content, or the body of a commit's message. */
  text: string;
  /** Empty for a blob. */
  tree: string;
  /** 0 for a blob. */
  committedAt: number;
  /** Its file is torn, or its object is empty or missing. */
  isDamaged?: boolean;
}

/** By name within the race: "base", "record", "1"… */
export type RaceRefs = Map<string, StoredRef>;

const DAMAGED: StoredRef = { id: "", tree: "", text: "", committedAt: 0, isDamaged: true };

export function isRaceId(id: string): boolean {
  return /^[\w-]{1,100}$/.test(id);
}

export function raceRef(raceId: string, name: string | number): string {
  if (!isRaceId(raceId)) throw new Refusal(`"${raceId}" is not a race id.`, "invalid");
  return `${NAMESPACE}/${raceId}/${name}`;
}

/** Gives none if one of their objects cannot be read. */
async function readRefs(repo: Repo, pattern: string): Promise<[string, StoredRef][]> {
  const text = "%(if:equals=blob)%(objecttype)%(then)%(raw)%(else)%(contents:body)%(end)";
  const format = `--format=%(refname)%00%(objectname)%00%(tree)%00%(committerdate:unix)%00${text}%00`;
  const output = await gitText(["for-each-ref", format, pattern], inStore(repo)).catch((error: unknown) =>
    isDamage(error) ? "" : Promise.reject(error),
  );
  return (output ? output.split("\0\n") : []).map((line) => {
    const [ref = "", id = "", tree = "", seconds = "", text = ""] = line.split("\0");
    return [ref, { id, tree, text, committedAt: Number(seconds) * 1000 }];
  });
}

/** Also those that git passes over, because a power cut has left their file without an id. */
export function listRefNames(gitDirectory: string): string[] {
  const folder = path.join(gitDirectory, NAMESPACE);
  const loose = listNames(folder).flatMap((id) =>
    listNames(path.join(folder, id)).map((name) => `${NAMESPACE}/${id}/${name}`),
  );
  const packed = readIfPresent(path.join(gitDirectory, "packed-refs"))?.match(/(?<= )refs\/boomerang\/.*/g) ?? [];
  return [...loose, ...packed].filter((ref) => /^refs\/boomerang\/[\w-]+\/[\w-]+$/.test(ref));
}

export async function listRaceRefs(repo: Repo, raceId?: string): Promise<Map<string, RaceRefs>> {
  const prefix = raceId === undefined ? `${NAMESPACE}/` : raceRef(raceId, "");
  const listNamed = (): string[] => listRefNames(repo.store).filter((ref) => ref.startsWith(prefix));
  const names = listNamed();
  const refs = new Map(names.length > 0 ? await readRefs(repo, prefix) : []);
  for (const ref of names.filter((name) => !refs.has(name))) {
    const [found] = await readRefs(repo, ref);
    // It may only have been deleted meanwhile.
    if (found || listNamed().includes(ref)) refs.set(ref, found?.[1] ?? DAMAGED);
  }
  const races = new Map<string, RaceRefs>();
  for (const [ref, stored] of refs) {
    const [, , race = "", name = ""] = ref.split("/");
    races.set(race, (races.get(race) ?? new Map()).set(name, stored));
  }
  return races;
}

export async function readRaceRefs(repo: Repo, raceId: string): Promise<RaceRefs> {
  return (isRaceId(raceId) && (await listRaceRefs(repo, raceId)).get(raceId)) || new Map();
}

/** Runs `update-ref --stdin` instructions as one transaction. Clears the locks that a killed git left in its way. */
export async function runRefUpdates(where: GitOptions, gitDirectory: string, instructions: string[]): Promise<void> {
  const input = instructions.map((line) => `${line}\n`).join("");
  const run = (): Promise<unknown> => runGit(["update-ref", "--stdin"], { ...where, input });
  try {
    await run();
  } catch (error) {
    if (!(error instanceof GitError) || !error.message.includes(".lock")) throw error;
    const locked = instructions.map((line) => line.split(" ")[1]);
    // The user's `packed-refs.lock` may be that of a long `git gc`.
    if (where.cwd === gitDirectory) locked.push("packed-refs");
    for (const name of locked) await removeOnceStale(path.join(gitDirectory, `${name}.lock`));
    await run();
  }
}

export function updateRefs(repo: Repo, instructions: string[]): Promise<void> {
  return runRefUpdates(inStore(repo), repo.store, instructions);
}

/** Needs no free space, and takes torn refs too. One that is cut short leaves a damaged race, to discard again. */
export async function deleteRaceRefs(repo: Repo, raceId: string): Promise<void> {
  rmSync(path.join(repo.store, raceRef(raceId, "")), { recursive: true, force: true });
  // We never pack refs, but the user's own git may have been run in the store.
  const packed = [...(await readRaceRefs(repo, raceId)).keys()].map((name) => `delete ${raceRef(raceId, name)}`);
  if (packed.length > 0) await updateRefs(repo, packed);
}

async function removeOnceStale(lock: string): Promise<void> {
  const found = statIfPresent(lock);
  if (!found) return;
  await setTimeout(Math.min(STALE_LOCK_MS, Math.max(0, found.mtimeMs + STALE_LOCK_MS - Date.now())));
  if (statIfPresent(lock)?.mtimeMs === found.mtimeMs) rmSync(lock, { force: true });
}
