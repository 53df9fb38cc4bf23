// Keeps the ignored files that an attempt made or changed. No commit holds them, and its worktree is about to be reused.
import fs, { type Stats } from "node:fs";
import { copyFile } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../util/errors.ts";
import {
  fromRaw,
  isDue,
  isMissing,
  isWithinAny,
  listParents,
  locate,
  makeInspector,
  type RawPath,
  removeTree,
  rest,
  stampOf,
  statIfPresent,
} from "../files.ts";
import { isRaceId } from "../git/refs.ts";
import { ignoreFlags } from "../git/store.ts";
import { listExcluded } from "../tree/capture.ts";
import type { Repo } from "../types.ts";
import { type Warning, warnOf } from "../warnings.ts";
import { dropSlash } from "./copies/extras.ts";
import { findMarkedVenv, isLitter, VENV_MARKER } from "./copies/names.ts";
import type { Filled } from "./fill.ts";
import { inside } from "./git-directory.ts";
import { isMachineCode } from "./left-out.ts";
import { type Contents, type Job, locateDataFolder, openDataFolder, readContents, writeContents } from "./state.ts";
import type { KeptIgnored } from "./types.ts";
import { parentOf, walk } from "./walk.ts";

const MAX_MB = 100;
const MAX_FILES = 5000;

/** Usually a build's output, but an attempt may write its result there, so it is only the first to go. */
const LIKELY_BUILT = /(^|\/)(dist|build|out|obj|coverage)\//;
/** A folder with one of these holds installed packages or a cache. */
const MARKERS = [VENV_MARKER, "CACHEDIR.TAG", "modules.txt", "CMakeCache.txt"];

type Found = Map<RawPath, Stats>;
type Key = Pick<Job, "raceId"> & { attempt: number | string };

export function locateIgnored(raceId: string): string {
  if (!isRaceId(raceId)) throw new Error(`"${raceId}" is not a race id`);
  return path.join(locateDataFolder("ignored"), raceId);
}

export function locateKept({ raceId, attempt }: Key): string {
  return path.join(locateIgnored(raceId), String(attempt));
}

function isBuildFolder(root: string, folder: RawPath): boolean {
  const has = (file: RawPath): boolean => statIfPresent(locate(root, file)) !== undefined;
  if (MARKERS.some((marker) => has(`${folder}/${marker}`))) return true;
  const isBesideProject = ["Cargo.toml", "pom.xml", "build.sbt"].some((name) => has(`${parentOf(folder)}/${name}`));
  return folder === "target" || (folder.endsWith("/target") && isBesideProject);
}

/** The ignored files and the copies in a worktree, apart from litter, packages and submodules. */
async function listCandidates(repo: Repo, root: string, contents: Contents): Promise<[Found, unreadable: RawPath[]]> {
  const entries = (await listExcluded(inside(root), ignoreFlags(repo))).map(dropSlash);
  const skipped = new Set([
    ...contents.dependencies,
    ...contents.inner.map((one) => one.path),
    ...entries.flatMap(findMarkedVenv),
  ]);
  const inspect = makeInspector(root);
  const copies = contents.files.map(([file]) => file).filter((file) => !isWithinAny(skipped, file) && inspect(file));
  const found: Found = new Map();
  const tops = [...entries.filter((file) => !isWithinAny(skipped, file)), ...copies];
  const unreadable = await walk(root, tops, (file, stats) => {
    if (isLitter(file) || skipped.has(file) || file.endsWith("/.git")) return false;
    const isProgram = stats.isFile() && (stats.mode & 0o100) !== 0 && isMachineCode(root, file);
    if (stats.isSymbolicLink() || (stats.isFile() && !isProgram)) found.set(file, stats);
    return stats.isDirectory() && !isBuildFolder(root, file);
  });
  return [found, unreadable];
}

function listDeletedCopies(root: string, { files, inner }: Contents): RawPath[] {
  const [inspect, submodules] = [makeInspector(root), new Set(inner.map((one) => one.path))];
  const copies = files.map(([file]) => file).filter((file) => !isLitter(file) && !isWithinAny(submodules, file));
  return copies.filter((file) => !inspect(file));
}

export async function listKept(folder: string): Promise<RawPath[]> {
  const files: RawPath[] = [];
  await walk(folder, [""], (file, stats) => {
    if (!stats.isDirectory()) files.push(file);
  });
  return files;
}

async function copyEntry(from: string, to: string, file: RawPath): Promise<void> {
  const [original, copy] = [locate(from, file), locate(to, file)];
  fs.mkdirSync(locate(to, parentOf(file)), { recursive: true });
  if (statIfPresent(original)?.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(original, "buffer"), copy);
  else await copyFile(original, copy, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
  if (isDue()) await rest();
}

export async function markSetUp(repo: Repo, root: string, job: Job): Promise<void> {
  const contents = readContents(root);
  const [[found], restored] = await Promise.all([listCandidates(repo, root, contents), listKept(locateKept(job))]);
  for (const file of restored) found.delete(file);
  writeContents(root, { ...contents, setUp: [...found].map(([file, stats]) => [file, stampOf(stats)]) });
}

/** Small files are chosen first, and those in build folders last. They are named in that order of folders too. */
function chooseWithinLimit(files: [RawPath, Stats][]): { chosen: RawPath[]; dropped: RawPath[] } {
  const byFolder = (a: RawPath, b: RawPath): number => Number(LIKELY_BUILT.test(a)) - Number(LIKELY_BUILT.test(b));
  const ranked = files.toSorted(([a, first], [b, second]) => byFolder(a, b) || first.size - second.size);
  const [chosen, dropped]: [RawPath[], RawPath[]] = [[], []];
  let room = MAX_MB * 2 ** 20;
  for (const [file, { size }] of ranked) {
    const fits = chosen.length < MAX_FILES && size <= room;
    (fits ? chosen : dropped).push(file);
    if (fits) room -= size;
  }
  return { chosen: chosen.sort().sort(byFolder), dropped };
}

/** Makes `folder` hold these files of `root` and no others. Gives those that it could read. */
async function replaceKept(root: string, folder: string, files: RawPath[]): Promise<Set<RawPath>> {
  if (files.length > 0) openDataFolder("ignored");
  const draft = `${folder}.draft`;
  const kept = new Set<RawPath>();
  try {
    await removeTree(draft);
    for (const file of files) {
      await copyEntry(root, draft, file).then(
        () => kept.add(file),
        // An unreadable file costs only itself. After any other failure the whole worktree must be kept.
        (error: unknown) => (isMissing(error) || codeOf(error) === "EACCES" ? undefined : Promise.reject(error)),
      );
    }
    await removeTree(folder);
    if (kept.size > 0) fs.renameSync(draft, folder);
    return kept;
  } finally {
    await removeTree(draft);
  }
}

/** Replaces what was kept of the attempt's earlier runs, which a follow-up was given back. `saved` is in its commit. */
export async function keepIgnored(
  repo: Repo,
  root: string,
  job: Job,
  contents: Contents,
  saved: Set<RawPath>,
): Promise<{ ignored?: KeptIgnored; warnings: Warning[] }> {
  const given = new Map([...contents.files, ...(contents.setUp ?? [])]);
  const [found, unreadable] = await listCandidates(repo, root, contents);
  const changed = [...found].filter(([file, stats]) => !saved.has(file) && given.get(file) !== stampOf(stats));
  const { chosen, dropped } = chooseWithinLimit(changed);
  const folder = locateKept(job);
  const kept = await replaceKept(root, folder, chosen);
  const unread = [...unreadable, ...chosen.filter((file) => !kept.has(file))].sort();
  const warnings = [
    ...warnOf(dropped, 10, { code: "ignored-over-limit", megabytes: MAX_MB, mostFiles: MAX_FILES }),
    ...warnOf(unread, 10, { code: "ignored-unreadable" }),
    ...warnOf(listDeletedCopies(root, contents), 10, { code: "ignored-deleted" }),
  ];
  return { ignored: kept.size > 0 ? { paths: [...kept].map(fromRaw), folder } : undefined, warnings };
}

/** Puts an attempt's kept files back, except where the commit has something else. */
export async function restoreIgnored(root: string, key: Key, { tracked, withheld }: Filled): Promise<void> {
  const folder = locateKept(key);
  const isBlocked = (parent: RawPath): boolean => statIfPresent(locate(root, parent))?.isDirectory() === false;
  for (const file of await listKept(folder)) {
    const isTracked = (tracked.files.has(file) && !withheld.has(file)) || tracked.folders.has(file);
    if (isTracked || listParents(file).some(isBlocked)) continue;
    await removeTree(locate(root, file));
    await copyEntry(folder, root, file);
  }
}
