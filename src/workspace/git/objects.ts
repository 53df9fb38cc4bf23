// Reads and makes blobs and trees in the store. Touches none of the user's files.
import { createHash } from "node:crypto";
import { closeSync, openSync, rmSync } from "node:fs";
import { promisify } from "node:util";
import { deflate } from "node:zlib";
import { isDue, type RawPath, rest, statIfPresent, writeAtomically } from "../files.ts";
import type { Repo } from "../types.ts";
import type { FileVersion, PathChange } from "./diff.ts";
import { listObjectFiles } from "./hold.ts";
import { type GitOptions, gitFields, gitText, joinFields, runGit, withEnv } from "./run.ts";
import { ensureStore, inStore, locateObjects, withScratch } from "./store.ts";

/** A path, and what it should hold: nothing, to delete it. */
export type Edit = [RawPath, FileVersion?];

/** The files of a tree. */
export type TreeFiles = Map<RawPath, FileVersion>;

export async function readEntries(repo: Repo, tree: string | undefined): Promise<TreeFiles> {
  const entries: TreeFiles = new Map();
  for (const line of tree ? await gitFields(["ls-tree", "-r", "-z", tree], inStore(repo)) : []) {
    const tab = line.indexOf("\t");
    const [mode = "", , id = ""] = line.slice(0, tab).split(" ");
    entries.set(line.slice(tab + 1), { mode, id });
    if (isDue()) await rest();
  }
  return entries;
}

export async function editIndex(repo: Repo, where: GitOptions, edits: Edit[]): Promise<void> {
  const none = { mode: "0", id: "0".repeat(repo.objectFormat === "sha256" ? 64 : 40) };
  const lines = edits.map(([file, { mode, id } = none]) => `${mode} ${id}\t${file}`);
  if (lines.length > 0) await runGit(["update-index", "-z", "--index-info"], { ...where, input: joinFields(lines) });
}

/** The tree of `start`, or an empty one, with these edits. A file takes the place of a folder, and the reverse. */
export async function editTree(repo: Repo, start: string | undefined, edits: Edit[]): Promise<string> {
  return withScratch(repo, async (index) => {
    const where = withEnv(inStore(repo), { GIT_INDEX_FILE: index });
    if (start) await runGit(["read-tree", start], where);
    await editIndex(repo, where, edits);
    // A partial clone lacks the blobs that were never checked out.
    return gitText(["write-tree", "--missing-ok"], where);
  });
}

/** The trees of `start` before and after some changes. */
export function storeSides(repo: Repo, start: string | undefined, changes: PathChange[]): Promise<[string, string]> {
  const before = changes.map((change): Edit => [change.path, change.before]);
  const after = changes.map((change): Edit => [change.path, change.after]);
  return Promise.all([editTree(repo, start, before), editTree(repo, start, after)]);
}

/** The size of each object that can be read. */
export async function measureObjects(repo: Repo, ids: string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const input = `${[...new Set(ids)].join("\n")}\n`;
  const args = ["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"];
  const lines = await gitText(args, { ...inStore(repo), input });
  return new Map([...lines.matchAll(/^(\w+) (\d+)$/gm)].map(([, id = "", size]) => [id, Number(size)]));
}

/** The content, one character a byte, of each blob that is text and no larger than `maxBytes`. */
export async function readTexts(repo: Repo, ids: string[], maxBytes: number): Promise<Map<string, string>> {
  const small = [...(await measureObjects(repo, ids))].filter(([, size]) => size <= maxBytes);
  const texts = new Map<string, string>();
  if (small.length === 0) return texts;
  const input = small.map(([id]) => `${id}\n`).join("");
  const { stdout } = await runGit(["cat-file", "--batch=%(objectname)"], { ...inStore(repo), input });
  let at = 0;
  for (const [id, size] of small) {
    const content = stdout.subarray(at + id.length + 1, at + id.length + 1 + size);
    if (!content.includes(0)) texts.set(id, content.toString("latin1"));
    at += id.length + size + 2;
  }
  return texts;
}

/** A blob as git hashes and stores it. */
export function encodeBlob(repo: Repo, content: Buffer): { id: string; bytes: Buffer } {
  const bytes = Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);
  return { id: createHash(repo.objectFormat).update(bytes).digest("hex"), bytes };
}

/** Not through git, which would cost a process, and would write nothing if the user had that blob too. */
export async function storeBlob(repo: Repo, content: string | Buffer): Promise<string> {
  const { id, bytes } = encodeBlob(repo, Buffer.from(content));
  const packed = await promisify(deflate)(bytes, { level: 1 });
  writeAtomically(`${locateObjects(ensureStore(repo))}/${id.slice(0, 2)}/${id.slice(2)}`, packed);
  return id;
}

/**
 * A power cut can leave an object's file empty. Git then takes the object for stored, and never writes it again, so
 * whatever has the same content later is damaged too. True if there was one.
 */
export async function removeEmptyObjects(repo: Repo): Promise<boolean> {
  let found = false;
  for (const directory of [repo.store, repo.commonDirectory]) {
    for (const file of listObjectFiles(directory).map((name) => `${locateObjects(directory)}/${name}`)) {
      if (isDue()) await rest();
      if (statIfPresent(file)?.size !== 0) continue;
      rmSync(file, { force: true });
      found = true;
    }
  }
  return found;
}

/** Copies what `revisions` reach, such as a commit and "^" before its parent, from one repository to another. */
export async function copyObjects(repo: Repo, revisions: string[], from: GitOptions, to: GitOptions): Promise<void> {
  const flags = ["-q", "--revs", "--missing=allow-promisor", "--window=0", "--stdout"];
  return withScratch(repo, async (pack) => {
    const output = openSync(pack, "w");
    const packing = runGit(["pack-objects", ...flags], { ...from, input: `${revisions.join("\n")}\n`, output });
    await packing.finally(() => closeSync(output));
    const input = openSync(pack, "r");
    await runGit(["unpack-objects", "-q"], { ...to, input }).finally(() => closeSync(input));
  });
}

/** Gives the store a copy of its own of all that `ids` reach. For a few files, that is cheaper than `holdObjects`. */
export async function ownObjects(repo: Repo, ids: string[]): Promise<void> {
  const alone = withEnv(inStore(repo), { GIT_ALTERNATE_OBJECT_DIRECTORIES: "" });
  if (ids.length > 0) await copyObjects(repo, ids, inStore(repo), alone);
}
