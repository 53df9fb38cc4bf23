// Quick looks for stored races, which run no git.
import { readFileSync } from "node:fs";
import path from "node:path";
import { listNames, readIfPresent, statIfPresent } from "./files.ts";

/** The git directory of a tree that has a `.git`, which may be a file that points to it. */
export function locateGitDirectory(root: string): string {
  const marker = path.join(root, ".git");
  return statIfPresent(marker)?.isFile()
    ? path.resolve(root, readFileSync(marker, "utf8").replace("gitdir:", "").trim())
    : marker;
}

function findCommonDirectory(directory: string): string | undefined {
  if (!statIfPresent(path.join(directory, ".git"))) {
    return path.dirname(directory) === directory ? undefined : findCommonDirectory(path.dirname(directory));
  }
  const own = locateGitDirectory(directory);
  return path.resolve(own, readIfPresent(path.join(own, "commondir"))?.trim() ?? "");
}

/** Whether the user's own refs may hold races, as formats 1 and 2 kept them. */
export function mayHaveOldRefs(commonDirectory: string): boolean {
  const has = (name: string): boolean => statIfPresent(path.join(commonDirectory, name)) !== undefined;
  const packed = readIfPresent(path.join(commonDirectory, "packed-refs")) ?? "";
  return has("refs/boomerang") || packed.includes(" refs/boomerang/") || has("reftable");
}

/** False if no release has ever run a race in the repository around `directory`. */
export function mayHoldRaces(directory: string): boolean {
  const common = findCommonDirectory(directory);
  if (!common) return false;
  const ours = listNames(path.join(common, "boomerang"));
  return ours.includes("races") || ours.includes("records.lock") || mayHaveOldRefs(common);
}
