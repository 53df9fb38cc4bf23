// Formats 1 and 2 kept races among the user's own refs and objects.
import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { removeTree, writeAtomically } from "../files.ts";
import { withLock } from "../lock.ts";
import { mayHaveOldRefs } from "../presence.ts";
import type { Repo } from "../types.ts";
import { holdObjects } from "./hold.ts";
import { listRefNames, NAMESPACE, runRefUpdates } from "./refs.ts";
import { gitText } from "./run.ts";
import { sharedPath } from "./store.ts";

/** Each ref with its id. One that is torn gets an empty id, and stays torn. */
async function listOldRefs(repo: Repo): Promise<Map<string, string>> {
  const listed = await gitText(["for-each-ref", "--format=%(refname) %(objectname)", NAMESPACE], { cwd: repo.root });
  const lines = [...listRefNames(repo.commonDirectory), ...listed.split("\n").filter(Boolean)];
  return new Map(lines.map((line) => line.split(" ")).map(([ref = "", id = ""]) => [ref, id]));
}

/** Nothing is deleted until the store has it all, and each step can be repeated, so a kill loses nothing. */
async function moveRefs(repo: Repo): Promise<void> {
  const refs = await listOldRefs(repo);
  await holdObjects(repo);
  for (const [ref, id] of refs) {
    // Not through git, which refuses the refs of a damaged race.
    if (!existsSync(path.join(repo.store, ref)))
      writeAtomically(path.join(repo.store, ref), id && `${id}\n`, { flush: true });
  }
  const deletions = [...refs].flatMap(([ref, id]) => (id ? `delete ${ref}` : []));
  await runRefUpdates({ cwd: repo.root }, repo.commonDirectory, deletions);
  for (const name of [NAMESPACE, `logs/${NAMESPACE}`, "boomerang/git-v1", "boomerang/index-v1"]) {
    await removeTree(path.join(repo.commonDirectory, name));
  }
}

/** Moves the races of earlier releases into the store. */
export async function migrateRefs(repo: Repo): Promise<void> {
  if (!mayHaveOldRefs(repo.commonDirectory) || (await listOldRefs(repo)).size === 0) return;
  try {
    await withLock(sharedPath(repo, "migration.lock"), () => moveRefs(repo), { beacons: sharedPath(repo) });
  } catch (error) {
    const failure = `Earlier races could not be moved to ${repo.store}, and are as they were`;
    throw new Refusal(`${failure}: ${messageOf(error)}`, "failed");
  }
}
