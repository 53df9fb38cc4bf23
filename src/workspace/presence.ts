// Quick looks for stored races, which run no git.
import path from "node:path";
import { listNames, readIfPresent, statIfPresent } from "./files.ts";

function findCommonDirectory(directory: string): string | undefined {
  const marker = path.join(directory, ".git");
  const stats = statIfPresent(marker);
  if (!stats) return path.dirname(directory) === directory ? undefined : findCommonDirectory(path.dirname(directory));
  if (!stats.isFile()) return marker;
  const own = path.resolve(directory, readIfPresent(marker)?.replace("gitdir:", "").trim() ?? "");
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
