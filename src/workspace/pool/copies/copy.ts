import fs from "node:fs";
import { copyFile, mkdir, rm, symlink, utimes, writeFile } from "node:fs/promises";
import { messageOf } from "../../../util/errors.ts";
import { fromRaw, isDue, locate, type RawPath, rest } from "../../files.ts";
import type { Repo } from "../../types.ts";
import type { FileFailure } from "../../warnings.ts";
import { PoolState } from "../claim.ts";
import { isDiskFull, measureRoom } from "../space.ts";
import { parentOf } from "../walk.ts";
import { type Relocation, relocate } from "./relocate.ts";
import type { CopySource } from "./sources.ts";
import { hashStats, SOME_FOLDER, type Stamps } from "./stamps.ts";

const COPIES_AT_ONCE = 8;
const BLOCK_BYTES = 4096;
const { COPYFILE_EXCL, COPYFILE_FICLONE, COPYFILE_FICLONE_FORCE } = fs.constants;

export class NoRoom extends Error {}

const inMegabytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MB`;

function costOf({ size }: CopySource): number {
  return Math.max(1, Math.ceil(size / BLOCK_BYTES)) * BLOCK_BYTES;
}

/** A clone, as on APFS and Btrfs, takes no space until it is written to. */
async function canClone({ userRoot, root }: Relocation, sources: CopySource[]): Promise<boolean> {
  const sample = sources.find(({ kind, size }) => kind === "file" && size > 0);
  if (!sample) return false;
  const probe = `${root}.state/clone`;
  const cloned = copyFile(locate(userRoot, sample.path), probe, COPYFILE_FICLONE_FORCE).then(() => true);
  return cloned.catch(() => false).finally(() => rm(probe, { force: true }));
}

/** Every write is asynchronous: on a busy disk, even a small one can wait for hundreds of milliseconds. */
async function copyOne(job: Relocation, source: CopySource): Promise<void> {
  const [original, copy] = [locate(job.userRoot, source.path), locate(job.root, source.path)];
  if (source.kind === "link") return symlink(source.target, copy);
  if (source.kind === "script") {
    const text = fs.readFileSync(original, "latin1");
    const moved = text.includes("\0") ? text : relocate(job, source.path, text);
    const { mode } = fs.statSync(original);
    if (moved !== text) return writeFile(copy, moved, { encoding: "latin1", flag: "wx", mode });
  }
  await copyFile(original, copy, COPYFILE_FICLONE | COPYFILE_EXCL);
  // With its original's time, even an edit within the same clock tick changes the copy's stamp.
  await utimes(copy, source.mtimeMs / 1000, source.mtimeMs / 1000);
}

/** Copies `sources` to where nothing is, and adds them to `stamps`. Returns what it could not copy. */
export async function copySources(
  repo: Repo,
  job: Relocation,
  sources: CopySource[],
  stamps: Stamps,
): Promise<FileFailure[]> {
  const state = repo.registry.part(PoolState);
  let owed = sources.reduce((sum, source) => sum + costOf(source), 0);
  const room = Math.max(0, measureRoom(job.root) - state.promisedBytes);
  if (owed > room && !(await canClone(job, sources)))
    throw new NoRoom(`its copies need ${inMegabytes(owed)}, and the disk has room for ${inMegabytes(room)}`);
  state.promisedBytes += owed;
  const failures: FileFailure[] = [];
  const remaining = sources.values();
  const written = new Map<RawPath, Promise<unknown>>();
  const makeFolder = (folder: RawPath): Promise<unknown> => {
    const made = written.get(folder) ?? mkdir(locate(job.root, folder), { recursive: true });
    written.set(folder, made);
    return made;
  };
  let fullDisk: unknown;

  const work = async (): Promise<void> => {
    for (const source of remaining) {
      if (fullDisk) return;
      try {
        const isFolder = source.kind === "folder";
        await makeFolder(parentOf(source.path));
        await (isFolder ? makeFolder(source.path) : copyOne(job, source));
        const stamp = isFolder ? SOME_FOLDER : hashStats(fs.lstatSync(locate(job.root, source.path)));
        stamps.set(source.key, source.stamp, stamp);
      } catch (error) {
        if (isDiskFull(error)) fullDisk = error;
        else failures.push({ file: fromRaw(source.path), message: messageOf(error) });
      }
      owed -= costOf(source);
      state.promisedBytes -= costOf(source);
      if (isDue()) await rest();
    }
  };
  await Promise.all(Array.from({ length: COPIES_AT_ONCE }, work));
  state.promisedBytes -= owed;
  if (fullDisk) throw fullDisk;
  for (const folder of written.keys()) {
    stamps.restampFolder(job.root, folder);
    if (isDue()) await rest();
  }
  return failures;
}
