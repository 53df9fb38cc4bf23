import { readdirSync, rmSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { Refusal } from "../util/errors.ts";
import { toPosix } from "../util/paths.ts";
import { isMissing, readIfPresent, statIfPresent } from "./files.ts";
import { GitError, type GitOptions, gitText, runGit } from "./git.ts";
import { neutral } from "./neutral.ts";
import type { Repo } from "./types.ts";

export const NAMESPACE = "refs/boomerang";
export const REF_NAME = /^refs\/boomerang\/[\w-]+\/[\w-]+$/;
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
  /** Why it cannot be read. */
  damage?: string;
}

/** By name within the race: "base", "record", "1"… */
export type RaceRefs = Map<string, StoredRef>;

export function isRaceId(id: string): boolean {
  return /^[\w-]{1,100}$/.test(id);
}

export function raceRef(raceId: string, name: string | number): string {
  if (!isRaceId(raceId)) throw new Refusal(`"${raceId}" is not a race id.`, "invalid");
  return `${NAMESPACE}/${raceId}/${name}`;
}

async function readRefs(repo: Repo, pattern: string): Promise<[string, StoredRef][]> {
  const text = "%(if:equals=blob)%(objecttype)%(then)%(raw)%(else)%(contents:body)%(end)";
  const format = `--format=%(refname)%00%(objectname)%00%(tree)%00%(committerdate:unix)%00${text}%00`;
  const output = await gitText(["for-each-ref", format, pattern], neutral(repo));
  return (output ? output.split("\0\n") : []).map((line) => {
    const [ref = "", id = "", tree = "", seconds = "", text = ""] = line.split("\0");
    return [ref, { id, tree, text, committedAt: Number(seconds) * 1000 }];
  });
}

function markDamaged(id: string, damage: string): StoredRef {
  return { id, tree: "", text: "", committedAt: 0, damage };
}

/** One unreadable object fails a whole listing, so this asks which those are, and leaves them out. */
async function readAroundDamage(repo: Repo, pattern: string): Promise<[string, StoredRef][]> {
  const where = neutral(repo);
  const listed = await gitText(["for-each-ref", "--format=%(objectname) %(refname)", pattern], where);
  const refs: [string, StoredRef][] = [];
  for (const lines of Map.groupBy(listed.split("\n").filter(Boolean), (line) => line.split("/")[2]).values()) {
    const whole = await readRefs(repo, `${NAMESPACE}/${lines[0]?.split("/")[2]}/`).catch(() => undefined);
    if (whole) refs.push(...whole);
    for (const [id = "", ref = ""] of whole ? [] : lines.map((line) => line.split(" "))) {
      const damaged = markDamaged(id, `the object of ${ref}, ${id}, is empty or missing`);
      refs.push(...(await readRefs(repo, ref).catch((): typeof refs => [[ref, damaged]])));
    }
  }
  return refs;
}

/** Git passes over a ref whose file a power cut has left without an id. */
function findTornRefs(repo: Repo, pattern: string, listed: Set<string>): [string, StoredRef][] {
  const isTorn = (content?: string): boolean => content !== undefined && !/^[0-9a-f]{40}/.test(content);
  try {
    return readdirSync(path.join(repo.store, pattern), { recursive: true, encoding: "utf8" })
      .map((name) => pattern + toPosix(name))
      .filter((ref) => REF_NAME.test(ref) && !listed.has(ref))
      .filter((ref) => isTorn(readIfPresent(path.join(repo.store, ref))))
      .map((ref) => [ref, markDamaged("", `the file of ${ref} is torn`)]);
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

export async function listRaceRefs(repo: Repo, raceId?: string): Promise<Map<string, RaceRefs>> {
  if (!statIfPresent(repo.store)) return new Map();
  const pattern = raceId === undefined ? `${NAMESPACE}/` : raceRef(raceId, "");
  const refs = await readRefs(repo, pattern).catch((error: unknown) => {
    if (!(error instanceof GitError)) throw error;
    return readAroundDamage(repo, pattern);
  });
  const races = new Map<string, RaceRefs>();
  for (const [ref, stored] of [...refs, ...findTornRefs(repo, pattern, new Set(refs.map(([ref]) => ref)))]) {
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
  return runRefUpdates(neutral(repo), repo.store, instructions);
}

/** Needs no free space, and takes torn refs too. One that is cut short leaves a damaged race, to discard again. */
export async function deleteRaceRefs(repo: Repo, raceId: string): Promise<void> {
  rmSync(path.join(repo.store, raceRef(raceId, "")), { recursive: true, force: true });
  // We never pack refs, but the user's own git may have been run in the store.
  if (!statIfPresent(path.join(repo.store, "packed-refs"))) return;
  const packed = [...(await readRaceRefs(repo, raceId)).keys()];
  await updateRefs(
    repo,
    packed.map((name) => `delete ${raceRef(raceId, name)}`),
  );
}

async function removeOnceStale(lock: string): Promise<void> {
  const found = statIfPresent(lock);
  if (!found) return;
  await setTimeout(Math.min(STALE_LOCK_MS, Math.max(0, found.mtimeMs + STALE_LOCK_MS - Date.now())));
  if (statIfPresent(lock)?.mtimeMs === found.mtimeMs) rmSync(lock, { force: true });
}
