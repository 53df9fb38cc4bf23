import { randomUUID } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  type WriteFileOptions,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { codeOf } from "../util/errors.ts";

/** A relative path with forward slashes and one character a byte, so that names that are not UTF-8 survive. */
export type RawPath = string;

const NOT_ASCII = /[^ -~]/;

export function toRaw(text: string): RawPath {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString("latin1") : text;
}

export function fromRaw(file: RawPath): string {
  return NOT_ASCII.test(file) ? Buffer.from(file, "latin1").toString() : file;
}

export function locate(root: string, file: RawPath): string | Buffer {
  return NOT_ASCII.test(file) ? Buffer.from(`${toRaw(root)}/${file}`, "latin1") : `${root}/${file}`;
}

/** "a/b/c" gives "a", then "a/b". */
export function listParents(file: RawPath): RawPath[] {
  const parents: RawPath[] = [];
  for (let end = file.indexOf("/"); end > 0; end = file.indexOf("/", end + 1)) parents.push(file.slice(0, end));
  return parents;
}

export function isWithinAny(roots: ReadonlySet<RawPath>, file: RawPath): boolean {
  return roots.size > 0 && (roots.has(file) || listParents(file).some((parent) => roots.has(parent)));
}

export function listFolder(root: string, folder: RawPath): RawPath[] {
  const names = readdirSync(locate(root, folder), "latin1");
  return folder ? names.map((name) => `${folder}/${name}`) : names;
}

export function isMissing(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "");
}

function unlessMissing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function statIfPresent(file: string | Buffer): Stats | undefined {
  return unlessMissing(() => lstatSync(file, { throwIfNoEntry: false }));
}

export function readIfPresent(file: string): string | undefined {
  return unlessMissing(() => readFileSync(file, "utf8"));
}

/** The names in a folder, which may be missing. */
export function listNames(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

/** Git stores nothing else. */
export function isFileOrLink(stats: Stats | undefined): stats is Stats {
  return stats !== undefined && (stats.isFile() || stats.isSymbolicLink());
}

/** An `lstat` for which, as for git, nothing exists beyond a symlink. It remembers folders: use it for one pass. */
export function makeInspector(root: string): (file: RawPath) => Stats | undefined {
  const folders = new Map<RawPath, boolean>();
  const isFolder = (folder: RawPath): boolean => {
    if (!folders.has(folder)) folders.set(folder, statIfPresent(locate(root, folder))?.isDirectory() ?? false);
    return folders.get(folder) === true;
  };
  return (file) => (listParents(file).every(isFolder) ? statIfPresent(locate(root, file)) : undefined);
}

/** Differs after any write to the file. */
export function stampOf(stats: Stats | undefined): string {
  if (!stats) return "";
  return stats.isDirectory() ? "folder" : `${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}:${stats.ino}:${stats.mode}`;
}

const SLICE_MS = 5;
/** Reading the clock can cost as much as a step. */
const STEPS_PER_LOOK = 16;
// There is one event loop, so all the walks of a process share one slice of it.
let restedAt = 0;
let steps = 0;

/** Synchronous calls walk a tree several times faster. When this is true, await `rest`, so that the host can answer. */
export function isDue(): boolean {
  steps = (steps + 1) % STEPS_PER_LOOK;
  return steps === 0 && performance.now() - restedAt > SLICE_MS;
}

export async function rest(): Promise<void> {
  await setImmediate();
  restedAt = performance.now();
}

/** Not by a library: those hook the process's signals, which are the host's. */
export function writeAtomically(file: string, content: string | Buffer, options: WriteFileOptions = {}): void {
  mkdirSync(path.dirname(file), { recursive: true });
  // Git passes over a name with this ending, should a kill leave one among refs.
  const temporary = `${file}.${randomUUID()}.lock`;
  try {
    writeFileSync(temporary, content, options);
    renameSync(temporary, file);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

function unlockFolders(folder: Buffer): void {
  if (!statIfPresent(folder)?.isDirectory()) return;
  chmodSync(folder, 0o700);
  for (const name of readdirSync(folder, "latin1"))
    unlockFolders(Buffer.concat([folder, Buffer.from(`/${name}`, "latin1")]));
}

/** Removes a file or a tree of ours, read-only folders included. Never follows a link. */
export async function removeTree(target: string | Buffer): Promise<void> {
  try {
    await rm(target, { recursive: true, force: true });
  } catch (error) {
    if (isMissing(error)) return;
    unlockFolders(Buffer.from(target));
    await rm(target, { recursive: true, force: true });
  }
}

export const DAY_MS = 24 * 60 * 60 * 1000;

/** Removes what has lain unchanged in one of our folders for that long. */
export async function removeOlderThan(folder: string, ageMs: number): Promise<void> {
  for (const target of listNames(folder).map((name) => `${folder}/${name}`)) {
    if (Date.now() - (statIfPresent(target)?.ctimeMs ?? 0) > ageMs) await removeTree(target);
  }
}
