// A pool is named after its repository's path, which a rename changes. A race's id and the objects that a worktree
// borrows still tell whose the worktree is.
import { existsSync } from "node:fs";
import path from "node:path";
import { raceRef } from "../git/refs.ts";
import { runGit } from "../git/run.ts";
import type { Repo } from "../types.ts";
import { readLender } from "./git-directory.ts";
import { listPools, listWorktrees, locatePool } from "./state.ts";

export function listAllWorktrees(): string[] {
  return listPools().flatMap(listWorktrees);
}

/** Whether no repository but `repo` can want this worktree: the one that it was made from is gone, or is `repo`'s. */
export function isOwnerGone(root: string, repo?: Repo): boolean {
  const lender = readLender(root);
  if (lender === undefined) return false;
  return !existsSync(lender) || (repo !== undefined && lender === path.join(repo.commonDirectory, "objects"));
}

/** For a race that `repo` has. A copy of a repository has its races too, but the original keeps their worktrees. */
export async function holdsRaceOf(repo: Repo, root: string, raceId: string): Promise<boolean> {
  const lender = readLender(root);
  if (path.dirname(root) === locatePool(repo) || lender === undefined || isOwnerGone(root, repo)) return true;
  // Its races are in its store, or among its refs if no release has moved them yet.
  const homes = [path.join(lender, "..", path.relative(repo.commonDirectory, repo.store)), path.dirname(lender)];
  for (const home of homes) {
    const where = { cwd: lender, env: { GIT_DIR: home }, allow: [1, 128] };
    if ((await runGit(["rev-parse", "-q", "--verify", raceRef(raceId, "base")], where)).status === 0) return false;
  }
  return true;
}
