// The only code that changes the user's index. It runs with the user's config, as their own `git add` would.
import { existsSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import type { RawPath } from "../files.ts";
import type { PathChange } from "../git/diff.ts";
import { type Edit, editIndex } from "../git/objects.ts";
import { type GitOptions, gitFields, joinFields, runGit } from "../git/run.ts";
import { withScratch } from "../git/store.ts";
import { copyIndex } from "../tree/capture.ts";
import type { Repo } from "../types.ts";

/** An index entry, as "mode id stage", before and after staging. Absent where there is none. */
export const stagedEntrySchema = z.object({ path: z.string(), from: z.string().optional(), to: z.string().optional() });

export type StagedEntry = z.infer<typeof stagedEntrySchema>;

export function checkIndexIsFree(repo: Repo): void {
  const lock = path.join(repo.gitDirectory, "index.lock");
  if (existsSync(lock))
    throw new Refusal(`The index is locked, so nothing was changed. If no git is running, delete ${lock}.`, "busy");
}

async function readIndex(where: GitOptions): Promise<Map<RawPath, string>> {
  const lines = await gitFields(["ls-files", "-z", "--stage"], where);
  return new Map(lines.map((line) => [line.slice(line.indexOf("\t") + 1), line.slice(0, line.indexOf("\t"))]));
}

/**
 * Rehearses staging the written files on a copy of the index, after the moves that come `first`. A path with an
 * unresolved conflict stays unresolved.
 */
export async function planStaging(repo: Repo, changes: PathChange[], first: StagedEntry[][]): Promise<StagedEntry[]> {
  return withScratch(repo, async (index) => {
    const where = { cwd: repo.root, env: { GIT_INDEX_FILE: index } };
    await copyIndex(path.join(repo.gitDirectory, "index"), index);
    for (const entries of first) await moveIndexEntries(repo, entries, where.env);
    const before = await readIndex(where);
    const merged = changes.filter((change) => before.get(change.path)?.endsWith(" 0") ?? true);
    const update = (flags: string[], some: PathChange[]): Promise<unknown> => {
      const input = joinFields(some.map((change) => change.path));
      return runGit(["-c", "core.splitIndex=false", "update-index", ...flags, "-z", "--stdin"], { ...where, input });
    };
    const written = merged.filter((change) => change.after);
    // Git passes over an entry marked assume-unchanged or skip-worktree, so each is removed first.
    await update(["--force-remove"], merged);
    await update(["--add", "--replace"], written);
    const after = await readIndex(where);
    return [...new Set([...before.keys(), ...after.keys()])]
      .map((file) => ({ path: file, from: before.get(file), to: after.get(file) }))
      .filter((entry) => entry.from !== entry.to);
  });
}

/** Moves each entry that is still at `from` to `to`, so that whatever the user staged since is kept. */
export async function moveIndexEntries(repo: Repo, entries: StagedEntry[], env?: GitOptions["env"]): Promise<void> {
  const where = { cwd: repo.root, env };
  const present = await readIndex(where);
  const edits = entries
    .filter((entry) => present.get(entry.path) === entry.from)
    .map(({ path: file, to }): Edit => {
      const [mode, id] = to?.split(" ") ?? [];
      return [file, mode && id ? { mode, id } : undefined];
    });
  await editIndex(repo, where, edits);
}
