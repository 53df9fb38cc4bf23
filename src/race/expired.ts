// Work that was removed for its age. A sweep may run where nobody sees a notice, so lists repeat it for a while.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { listSome } from "../util/text.ts";
import { statIfPresent } from "../workspace/files.ts";
import type { Repo } from "../workspace/index.ts";
import { sharedPath } from "../workspace/neutral.ts";
import { listNames } from "../workspace/pool/state.ts";

const REPEAT_MS = 14 * 86_400_000;

/** `commits` are each `<attempt>.<commit>`. */
function describe(id: string, commits: string[]): string {
  const named = commits.map((one) => `attempt ${one.replace(".", " ")}`).sort((a, b) => a.length - b.length);
  return `${id} was removed for its age. Until git prunes them, these commits still hold its work: ${listSome(named, 30)}.`;
}

/** Gives the announcement, if there were commits. */
export function noteExpiry(repo: Repo, id: string, commits: Record<number, string>): string[] {
  const names = Object.entries(commits).map(([number, commit]) => `${number}.${commit.slice(0, 12)}`);
  if (names.length === 0) return [];
  try {
    const folder = sharedPath(repo, "expired", id);
    mkdirSync(folder, { recursive: true });
    for (const name of names) writeFileSync(path.join(folder, name), "");
  } catch {
    // The notice still goes out.
  }
  return [describe(id, names)];
}

/** The recent announcements. Older ones are forgotten. */
export function listExpired(repo: Repo): string[] {
  return listNames(sharedPath(repo, "expired")).flatMap((id) => {
    const folder = sharedPath(repo, "expired", id);
    if (Date.now() - (statIfPresent(folder)?.mtimeMs ?? 0) < REPEAT_MS) return describe(id, listNames(folder).sort());
    rmSync(folder, { recursive: true, force: true });
    return [];
  });
}
