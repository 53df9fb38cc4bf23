// An apply or undo is a commit whose first parent has the changed files as they were, whose own tree has them as they
// become, and whose message holds a `Journal`. It sits at the race's `pending` ref while files are written. The latest
// finished apply sits at `applied`, and has the one before it as its second parent.
import { existsSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { parseStored } from "../../util/stored.ts";
import { tryOr } from "../../util/try-or.ts";
import { fromRaw } from "../files.ts";
import { isSameVersion, listPathChanges, type PathChange } from "../git/diff.ts";
import { listRaceRefs, type RaceRefs, raceRef, type StoredRef, updateRefs } from "../git/refs.ts";
import { gitText, isDamage } from "../git/run.ts";
import { commitTree, inStore, privatePath, sharedPath } from "../git/store.ts";
import { withLock } from "../lock.ts";
import { captureFiles } from "../tree/user-tree.ts";
import type { Recovery, Repo } from "../types.ts";
import { stagedEntrySchema } from "./stage.ts";
import { findObstacles, surroundingsSchema, writeChanges } from "./write.ts";

const objectId = z.string().regex(/^[0-9a-f]{40,64}$/);
const applySchema = z.object({
  attempt: z.number(),
  /** The files of a partial apply. */
  files: z.array(z.string()).optional(),
});

/** Version 1 had no `files`, `branch` or `earlier`: it reads as a whole apply, the only one, on an unknown branch. */
const journalSchema = applySchema.extend({
  version: z.literal([1, 2]),
  action: z.enum(["apply", "undo"]),
  /** Linked worktrees share the store, so this says whose files were changed. */
  worktree: z.string(),
  /** Null for a detached HEAD. */
  branch: z.string().nullable().optional(),
  before: objectId,
  surroundings: surroundingsSchema,
  staged: z.array(stagedEntrySchema).optional(),
  /** The applies beneath this one, oldest first. */
  earlier: z.array(applySchema.extend({ commit: objectId })).default([]),
});

export type Journal = z.infer<typeof journalSchema>;

/** An apply that stands. */
export interface Applied extends Journal {
  commit: string;
}

export function nameTree(repo: Repo): string {
  return path.relative(repo.commonDirectory, repo.gitDirectory);
}

/** Whether it was made in this worktree, or in one that is since removed, whose commits may have come here. */
export function belongsHere(repo: Repo, { worktree }: Applied): boolean {
  return worktree === nameTree(repo) || !existsSync(path.join(repo.commonDirectory, worktree));
}

export function readJournal(raceId: string, ref: Pick<StoredRef, "id" | "text">): Applied {
  return { ...parseStored(journalSchema, ref.text, `The record of what race ${raceId} applied`), commit: ref.id };
}

/** The apply at `latest`, and those beneath it. Oldest first. */
export async function readApplies(repo: Repo, raceId: string, latest: StoredRef | undefined): Promise<Applied[]> {
  if (!latest) return [];
  const top = readJournal(raceId, latest);
  const earlier = top.earlier.map(async ({ commit }) => {
    const text = (await gitText(["cat-file", "commit", commit], inStore(repo))).split("\n").at(-1) ?? "";
    return readJournal(raceId, { id: commit, text });
  });
  return [...(await Promise.all(earlier)), top];
}

/** Moves the `applied` ref. Its `former` value is kept: the host's own undo can bring those files back. */
export function listAppliedUpdates(raceId: string, latest: string | undefined, former: string | undefined): string[] {
  const applied = raceRef(raceId, "applied");
  const keep = former ? [`update ${raceRef(raceId, `former-${former}`)} ${former}`] : [];
  return [latest ? `update ${applied} ${latest}` : `delete ${applied}`, ...keep];
}

export function commitJournal(repo: Repo, tree: string, journal: Journal): Promise<string> {
  const subject = `${journal.action === "apply" ? "Apply" : "Undo"} attempt ${journal.attempt}`;
  const parents = [journal.before, ...journal.earlier.slice(-1).map(({ commit }) => commit)];
  return commitTree(repo, tree, parents, `${subject}\n\n${JSON.stringify(journal)}`);
}

/** Runs `work` alone on the user's tree. */
export function withTreeLock<T>(repo: Repo, work: () => Promise<T>, { evenIfFull = false } = {}): Promise<T> {
  return withLock(privatePath(repo, "tree.lock"), work, { beacons: sharedPath(repo), evenIfFull });
}

/** A race's half-done apply or undo. A damaged one cannot be rolled back, and must hold up nothing. */
export function findPending(raceId: string, refs: RaceRefs): Applied | undefined {
  const pending = refs.get("pending");
  return pending && tryOr(undefined, () => readJournal(raceId, pending));
}

/** Rolls back whatever a crash left half done in this worktree. The caller holds the tree's lock. */
export async function recoverTree(repo: Repo, onlyRace?: string): Promise<Recovery[]> {
  const recovered: Recovery[] = [];
  for (const [raceId, refs] of await listRaceRefs(repo, onlyRace)) {
    const pending = findPending(raceId, refs);
    if (pending?.worktree !== nameTree(repo)) continue;
    try {
      recovered.push(await rollBack(repo, raceId, pending));
    } catch (error) {
      if (!isDamage(error)) throw error;
    }
  }
  return recovered;
}

/** The same for a caller without the lock, which is taken only if one of `races` needs it. */
export async function recoverIfPending(repo: Repo, races: Map<string, RaceRefs>): Promise<Recovery[]> {
  return races.values().some((refs) => refs.has("pending")) ? withTreeLock(repo, () => recoverTree(repo)) : [];
}

/** Files are replaced whole, so each is as before, as after, or edited since. Only those as after are put back. */
export async function rollBack(repo: Repo, raceId: string, pending: Applied): Promise<Recovery> {
  const intended = await listPathChanges(repo, pending.before, pending.commit);
  const known = intended.flatMap(({ path, before, after = before }) => (after ? [[path, after] as const] : []));
  const present = await captureFiles(repo, new Map(known));
  const differing = intended.filter(({ path, before }) => !isSameVersion(present.get(path), before));
  const written = differing
    .filter(({ path, after }) => isSameVersion(present.get(path), after))
    .map(({ path, before, after }): PathChange => ({ path, before: after, after: before }));
  const obstacles = findObstacles(repo, written);
  const restorable = written.filter((change) => !obstacles.has(change.path));
  await writeChanges(repo, restorable, { restore: pending.surroundings, tidy: intended.map((change) => change.path) });
  await updateRefs(repo, [`delete ${raceRef(raceId, "pending")}`]);
  const restored = new Set(restorable.map((change) => change.path));
  const leftAlone = differing.filter((change) => !restored.has(change.path)).map((change) => fromRaw(change.path));
  return { raceId, attempt: pending.attempt, action: pending.action, leftAlone };
}
