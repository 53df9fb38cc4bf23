// The only code that changes files in the user's tree.
import fs from "node:fs";
import { z } from "zod";
import { codeOf } from "../../util/errors.ts";
import {
  isDue,
  listFolder,
  listParents,
  locate,
  makeInspector,
  type RawPath,
  rest,
  statIfPresent,
  toRaw,
} from "../files.ts";
import type { PathChange } from "../git/diff.ts";
import { type Edit, editIndex } from "../git/objects.ts";
import { runGit } from "../git/run.ts";
import { inStore, withScratch } from "../git/store.ts";
import { GITLINK } from "../tree/capture.ts";
import { foldName } from "../tree/spelling.ts";
import type { Repo } from "../types.ts";

/** What git does not record about the changed paths, but taking the change back should restore. */
export const surroundingsSchema = z.object({
  permissions: z.array(z.tuple([z.string(), z.number()])),
  folders: z.array(z.string()),
});

export type FileSurroundings = z.infer<typeof surroundingsSchema>;

const SPARE_NAME = ".boomerang-incoming";

export function noteSurroundings(repo: Repo, changes: PathChange[]): FileSurroundings {
  const inspect = makeInspector(repo.root);
  const folders = new Set(changes.flatMap((change) => [...listParents(change.path), change.path]));
  return {
    permissions: changes.flatMap(({ path }): FileSurroundings["permissions"] => {
      const stats = inspect(path);
      return stats?.isFile() ? [[path, stats.mode & 0o777]] : [];
    }),
    folders: [...folders].filter((folder) => inspect(folder)?.isDirectory()),
  };
}

/** For each change that would destroy something git does not see, such as an ignored file, that thing's path. */
export function findObstacles(repo: Repo, changes: PathChange[]): Map<RawPath, RawPath> {
  const inspect = makeInspector(repo.root);
  const deleted = new Set(changes.filter((change) => !change.after).map((change) => change.path));
  const respelled = new Map(repo.fileSystem.ignoreCase ? [...deleted].map((file) => [foldName(file), file]) : []);
  // Where case is ignored, a file that is about to be deleted also answers to its new name.
  const isDeleted = (file: RawPath): boolean => {
    const namesake = respelled.get(foldName(file));
    return deleted.has(file) || (namesake !== undefined && inspect(namesake)?.ino === inspect(file)?.ino);
  };
  const findSurvivor = (file: RawPath): RawPath | undefined => {
    const stats = inspect(file);
    if (!stats || isDeleted(file)) return undefined;
    return stats.isDirectory() ? listFolder(repo.root, file).map(findSurvivor).find(Boolean) : file;
  };
  const isBlocking = (parent: RawPath): boolean => inspect(parent)?.isDirectory() === false && !isDeleted(parent);
  const obstacles = new Map<RawPath, RawPath>();
  for (const { path, before, after } of changes) {
    const forbidden = before?.mode === GITLINK || after?.mode === GITLINK || /(^|\/)(\.\.|\.git)(\/|$)/i.test(path);
    const obstacle = forbidden ? path : before ? undefined : (listParents(path).find(isBlocking) ?? findSurvivor(path));
    if (obstacle) obstacles.set(path, obstacle);
  }
  return obstacles;
}

interface WriteOptions {
  restore?: FileSurroundings;
  /** Paths of an interrupted write, around which it may have left empty folders or a spare file. */
  tidy?: RawPath[];
  /** Runs when the new content is ready and nothing has been touched yet. */
  beforeWriting?: () => void;
}

export async function writeChanges(repo: Repo, changes: PathChange[], options: WriteOptions): Promise<void> {
  const { restore, tidy = [] } = options;
  return withScratch(repo, async (staging) => {
    const incoming = changes.filter((change) => change.after);
    const deleted = changes.filter((change) => !change.after).map((change) => change.path);
    const permissions = new Map(restore?.permissions);
    const folders = new Set(restore?.folders);
    await extractContent(repo, incoming, staging);
    options.beforeWriting?.();
    for (const file of deleted) {
      fs.unlinkSync(locate(repo.root, file));
      if (isDue()) await rest();
    }
    if (repo.fileSystem.ignoreCase) pruneRespelledFolders(repo.root, deleted, incoming);
    for (const [number, { path, before, after }] of incoming.entries()) {
      const keepMode = !repo.fileSystem.fileMode && before?.mode === after?.mode;
      placeFile(repo.root, path, `${staging}/${number}`, keepMode, permissions.get(path));
      if (isDue()) await rest();
    }
    const inspect = makeInspector(repo.root);
    for (const spare of new Set(tidy.map(nameSpare))) if (inspect(spare)) fs.unlinkSync(locate(repo.root, spare));
    pruneFolders(repo.root, [...deleted, ...tidy], new Set([toRaw(repo.prefix), ...folders]));
    // An empty folder may have made way for a file that is now gone again.
    for (const file of deleted) {
      if (folders.has(file) && !inspect(file)) fs.mkdirSync(locate(repo.root, file), { recursive: true });
    }
  });
}

/** Writes each change's new content to `staging/<its position>`, so that a full disk fails before the tree changes. */
async function extractContent(repo: Repo, changes: PathChange[], staging: string): Promise<void> {
  if (changes.length === 0) return;
  fs.mkdirSync(staging);
  const where = inStore(repo, { root: staging, index: `${staging}/index` });
  const numbered = changes.map(({ after }, number): Edit => [String(number), after]);
  await editIndex(repo, where, numbered);
  await runGit(["-c", `core.symlinks=${repo.fileSystem.symlinks}`, "checkout-index", "--all"], where);
}

function nameSpare(file: RawPath): RawPath {
  return file.slice(0, file.lastIndexOf("/") + 1) + SPARE_NAME;
}

/** A private or read-only file stays so: only its executable bits follow the new content's. */
function choosePermissions(executable: boolean, present?: number, original?: number): number | undefined {
  const matching = [present, original].find((mode) => mode !== undefined && Boolean(mode & 0o100) === executable);
  if (matching !== undefined || present === undefined) return matching;
  return executable ? present | 0o100 | ((present & 0o044) >> 2) : present & ~0o111;
}

function placeFile(root: string, file: RawPath, source: string, keepMode: boolean, originalMode?: number): void {
  const target = locate(root, file);
  const present = statIfPresent(target);
  const fresh = fs.lstatSync(source);
  if (fresh.isFile()) {
    const presentMode = present?.isFile() ? present.mode & 0o777 : undefined;
    const mode = keepMode ? presentMode : choosePermissions(Boolean(fresh.mode & 0o100), presentMode, originalMode);
    if (mode !== undefined) fs.chmodSync(source, mode);
  }
  if (present?.isDirectory()) removeEmptyTree(root, file);
  fs.mkdirSync(locate(root, listParents(file).at(-1) ?? ""), { recursive: true });
  try {
    fs.renameSync(source, target);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
    const spare = locate(root, nameSpare(file));
    if (fresh.isFile()) fs.copyFileSync(source, spare, fs.constants.COPYFILE_EXCL);
    else fs.symlinkSync(fs.readlinkSync(source, "buffer"), spare);
    fs.renameSync(spare, target);
  }
}

/** Fails rather than delete a file. */
function removeEmptyTree(root: string, folder: RawPath): void {
  for (const child of listFolder(root, folder)) {
    if (statIfPresent(locate(root, child))?.isDirectory()) removeEmptyTree(root, child);
  }
  fs.rmdirSync(locate(root, folder));
}

function pruneFolders(root: string, files: RawPath[], spared: Set<RawPath>): void {
  const inspect = makeInspector(root);
  for (const folder of [...new Set(files.flatMap(listParents))].sort().reverse()) {
    if (spared.has(folder) || !inspect(folder)?.isDirectory()) continue;
    if (listFolder(root, folder).length === 0) fs.rmdirSync(locate(root, folder));
  }
}

/** Where case is ignored, a folder takes a new spelling only if it is made anew. */
function pruneRespelledFolders(root: string, deleted: RawPath[], incoming: PathChange[]): void {
  const wanted = new Set(incoming.flatMap((change) => listParents(change.path)));
  const folded = new Set([...wanted].map(foldName));
  const unaffected = deleted.flatMap(listParents).filter((folder) => wanted.has(folder));
  const moved = deleted.filter((file) =>
    listParents(file).some((one) => folded.has(foldName(one)) && !wanted.has(one)),
  );
  pruneFolders(root, moved, new Set(unaffected));
}
