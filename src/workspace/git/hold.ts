// A race builds on the user's objects, which their `git gc` drops after an amend or a rebase. So the store takes a hard
// link to each of their object files, as a local clone does. That copies nothing. What their repository only
// borrows from another, as after `git clone --shared`, the store only borrows too.
import fs from "node:fs";
import path from "node:path";
import { codeOf } from "../../util/errors.ts";
import { isDue, isMissing, listNames, readIfPresent, rest, statIfPresent, writeAtomically } from "../files.ts";
import { tryLock } from "../lock.ts";
import type { Repo } from "../types.ts";
import { gitText } from "./run.ts";
import { ensureStore, inStore, locateObjects, scratchPath, sharedPath } from "./store.ts";

/** How long a new object, or a store that was just used, is safe from compaction. */
const GRACE_MS = 60 * 60 * 1000;

/** Such as "ab/cdef…" and "pack/pack-….idx". A pack comes before its index, which is what makes git read it. */
export function listObjectFiles(gitDirectory: string): string[] {
  const objects = locateObjects(gitDirectory);
  const list = (folder: string, pattern: RegExp): string[] =>
    listNames(path.join(objects, folder)).flatMap((name) => (pattern.test(name) ? `${folder}/${name}` : []));
  const folders = listNames(objects).filter((name) => /^[0-9a-f]{2}$/.test(name));
  const loose = folders.flatMap((folder) => list(folder, /^[0-9a-f]{38,62}$/));
  return [...loose, ...list("pack", /^[^.].*\.pack$/), ...list("pack", /^[^.].*\.idx$/)];
}

async function linkOrCopy(repo: Repo, from: string, to: string): Promise<void> {
  try {
    fs.linkSync(from, to);
  } catch (error) {
    if (codeOf(error) === "EEXIST") return;
    if (isMissing(error)) throw error;
    // Some file systems have no hard links, and none reaches another disk.
    const draft = scratchPath(repo);
    await fs.promises.copyFile(from, draft, fs.constants.COPYFILE_FICLONE);
    fs.renameSync(draft, to);
  }
}

/** Adds the lines of one of the user's files to the store's namesake. */
function carryLines(repo: Repo, name: string, change = (line: string): string => line): void {
  const read = (directory: string): string[] => readIfPresent(path.join(directory, name))?.match(/^[^#\n].*/gm) ?? [];
  const ours = read(repo.store);
  const all = new Set([...ours, ...read(repo.commonDirectory).map(change)]);
  if (all.size > ours.length) writeAtomically(path.join(repo.store, name), `${[...all].join("\n")}\n`);
}

/** Gives the user's files, all of which the store now has. */
async function linkObjects(repo: Repo, triesLeft = 3): Promise<Set<string>> {
  const [from, to] = [locateObjects(repo.commonDirectory), locateObjects(ensureStore(repo))];
  const [users, held] = [listObjectFiles(repo.commonDirectory), new Set(listObjectFiles(repo.store))];
  const wanted = users.filter((file) => !held.has(file));
  try {
    for (const folder of new Set(wanted.map(path.dirname))) fs.mkdirSync(path.join(to, folder), { recursive: true });
    for (const file of wanted) {
      await linkOrCopy(repo, `${from}/${file}`, `${to}/${file}`);
      if (isDue()) await rest();
    }
  } catch (error) {
    // The user's git has just packed that file.
    if (isMissing(error) && triesLeft > 0) return linkObjects(repo, triesLeft - 1);
    throw error;
  }
  carryLines(repo, "shallow");
  carryLines(repo, "objects/info/alternates", (line) => path.resolve(from, line));
  return new Set(users);
}

/** Keeps `compactStore` away for a while: new work may rely on an old object that no ref reaches yet. */
export function noteUse(repo: Repo): void {
  const now = new Date();
  fs.utimesSync(path.join(ensureStore(repo), "HEAD"), now, now);
}

export function isInUse(repo: Repo): boolean {
  return Date.now() - (statIfPresent(path.join(repo.store, "HEAD"))?.mtimeMs ?? 0) < GRACE_MS;
}

/** Call it after storing anything: git does not write an object that the user has already. */
export async function holdObjects(repo: Repo): Promise<void> {
  noteUse(repo);
  await linkObjects(repo);
}

/** Packs what `roots` reach and the user may lack. Gives the pack's name, without an extension. */
async function packOwnObjects(repo: Repo, roots: string): Promise<string> {
  const list = async (wanted: string, known: string): Promise<string> => {
    const excluded = await gitText(["rev-parse", "--revs-only", "--not", known], { cwd: repo.root });
    const args = ["rev-list", "--objects", "--missing=allow-any", "--stdin"];
    return gitText(args, { ...inStore(repo), input: `${wanted}\n${excluded}\n` });
  };
  const trees = await gitText(["for-each-ref", "--format=%(tree)"], inStore(repo));
  // A partial clone lacks the files that were never checked out, even those of its history that an attempt has fetched.
  const lists = [await list(roots, "--all"), await list(trees.replace(/^\n/gm, ""), "HEAD^{tree}")];
  const input = lists.map((lines) => lines && `${lines}\n`).join("");
  const flags = ["-q", "--non-empty", "--delta-base-offset"];
  return `pack/pack-${await gitText(["pack-objects", ...flags, "objects/pack/pack"], { ...inStore(repo), input })}`;
}

async function compact(repo: Repo): Promise<void> {
  const roots = await gitText(["for-each-ref", "--format=%(objectname)"], inStore(repo));
  const pack = roots && (await packOwnObjects(repo, roots));
  const kept = roots ? (await linkObjects(repo)).add(`${pack}.pack`).add(`${pack}.idx`) : new Set();
  for (const name of listObjectFiles(repo.store).reverse()) {
    const file = path.join(locateObjects(repo.store), name);
    if (isInUse(repo)) return;
    if (kept.has(name) || Date.now() - (statIfPresent(file)?.mtimeMs ?? 0) < GRACE_MS) continue;
    for (const one of [file, file.replace(/idx$/, "rev")]) fs.rmSync(one, { force: true });
    if (isDue()) await rest();
  }
}

/** Frees the objects of races that are gone, and the files that the user's git has replaced. No race may be running. */
export async function compactStore(repo: Repo): Promise<void> {
  const unlock = !isInUse(repo) && tryLock(path.join(repo.store, "compaction.lock"), { beacons: sharedPath(repo) });
  if (unlock) await compact(repo).finally(unlock);
}

/** The disk that the store takes beyond the files that it shares with the user's repository. */
export async function measureRaceBytes(repo: Repo): Promise<number> {
  const users = new Set(listObjectFiles(repo.commonDirectory));
  const own = listObjectFiles(repo.store).filter((file) => !users.has(file));
  return own.reduce((sum, file) => sum + (statIfPresent(path.join(locateObjects(repo.store), file))?.size ?? 0), 0);
}
