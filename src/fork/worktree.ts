// What any fork asks about its worktree. Most have none, so the guards load only for one that has.
import path from "node:path";
import type { Host } from "../host/host.ts";
import type { Rule } from "../host/rules.ts";
import { movePaths } from "../util/move-paths.ts";
import { isInside } from "../util/paths.ts";

export interface WorktreeRoots {
  root: string;
  userRoot: string;
}

export async function fitToWorktree(host: Host, rules: Rule[], worktree: WorktreeRoots | undefined): Promise<Rule[]> {
  return worktree ? (await import("./guard/worktree-rules.ts")).confineRules(host, rules, worktree) : rules;
}

/** Points the paths in `text` that are in the user's tree at the worktree. */
export function pointAtWorktree(text: string, worktree: WorktreeRoots | undefined): string {
  return worktree ? movePaths(text, worktree.userRoot, worktree.root) : text;
}

/** The file of the user's that one in the worktree stands for, which is how the parent's rules know it. */
export function findOriginal(file: string, worktree: WorktreeRoots | undefined): string {
  if (!worktree || !isInside(worktree.root, file)) return file;
  return path.join(worktree.userRoot, path.relative(worktree.root, file));
}
