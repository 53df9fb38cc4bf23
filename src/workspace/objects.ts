// Reads and makes blobs and trees among the user's objects. Touches none of their files.
import { readdirSync, rmSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import path from "node:path";
import { listTree, nullId } from "./capture.ts";
import type { Entry } from "./diff.ts";
import { makePacer, type RawPath, statIfPresent } from "./files.ts";
import { gitText, joinFields, runGit } from "./git.ts";
import { neutral, scratchPath } from "./neutral.ts";
import type { Repo } from "./types.ts";

/** A path, and what it should hold: nothing, to delete it. */
export type Edit = [RawPath, Entry | undefined];

export async function readEntries(repo: Repo, tree: string | undefined): Promise<Map<RawPath, Entry>> {
  const entries = new Map<RawPath, Entry>();
  for (const [file, line] of tree ? await listTree(repo, tree) : []) {
    const [mode = "", , id = ""] = line.split(" ");
    entries.set(file, { mode, id });
  }
  return entries;
}

/** The tree of `start`, or an empty one, with these edits. A file takes the place of a folder, and the reverse. */
export async function editTree(repo: Repo, start: string | undefined, edits: Edit[]): Promise<string> {
  const index = scratchPath(repo);
  const { cwd, env } = neutral(repo);
  const where = { cwd, env: { ...env, GIT_INDEX_FILE: index } };
  const lines = edits.map(([file, entry]) => `${entry?.mode ?? 0} ${entry?.id ?? nullId(repo)}\t${file}`);
  try {
    if (start) await runGit(["read-tree", start], where);
    await runGit(["update-index", "-z", "--index-info"], { ...where, input: joinFields(lines) });
    // A partial clone lacks the blobs that were never checked out.
    return await gitText(["write-tree", "--missing-ok"], where);
  } finally {
    await rm(index, { force: true });
  }
}

/** The size of each object that can be read. */
export async function measureObjects(repo: Repo, ids: string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map();
  const input = `${[...new Set(ids)].join("\n")}\n`;
  const lines = await gitText(["cat-file", "--batch-check=%(objectname) %(objectsize)"], { ...neutral(repo), input });
  return new Map([...lines.matchAll(/^(\w+) (\d+)$/gm)].map(([, id = "", size]) => [id, Number(size)]));
}

/** The content, one character a byte, of each blob that is text and no larger than `maxBytes`. */
export async function readTexts(repo: Repo, ids: string[], maxBytes: number): Promise<Map<string, string>> {
  const small = [...(await measureObjects(repo, ids))].filter(([, size]) => size <= maxBytes);
  const texts = new Map<string, string>();
  if (small.length === 0) return texts;
  const input = small.map(([id]) => `${id}\n`).join("");
  const { stdout } = await runGit(["cat-file", "--batch=%(objectname)"], { ...neutral(repo), input });
  let at = 0;
  for (const [id, size] of small) {
    const content = stdout.subarray(at + id.length + 1, at + id.length + 1 + size);
    if (!content.includes(0)) texts.set(id, content.toString("latin1"));
    at += id.length + size + 2;
  }
  return texts;
}

export function storeBlob(repo: Repo, content: string | Buffer): Promise<string> {
  return gitText(["hash-object", "-w", "--stdin"], { ...neutral(repo), input: content });
}

/**
 * A power cut can leave an object's file empty. Git then takes the object for stored, and never writes it again, so
 * whatever has the same content later is damaged too. True if there was one.
 */
export async function removeEmptyObjects(repo: Repo): Promise<boolean> {
  const objects = path.join(repo.commonDirectory, "objects");
  const pace = makePacer();
  let found = false;
  for (const folder of readdirSync(objects).filter((name) => /^[0-9a-f]{2}$/.test(name))) {
    const names = await readdir(path.join(objects, folder)).catch(() => []);
    for (const name of names.filter((one) => /^[0-9a-f]{38,62}$/.test(one))) {
      const file = `${objects}/${folder}/${name}`;
      if (statIfPresent(file)?.size !== 0) continue;
      rmSync(file, { force: true });
      found = true;
    }
    await pace(names.length);
  }
  return found;
}
