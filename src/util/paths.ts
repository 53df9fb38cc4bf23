import { readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { tryOr } from "./try-or.ts";

/** True for `root` itself and anything below it. Compares names only: resolve symlinks first where they matter. */
export function isInside(root: string, candidate: string): boolean {
  const relative = path.relative(root, candidate);
  return relative !== ".." && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}

export function toPosix(file: string): string {
  return file.split(path.sep).join("/");
}

/** Where history and worktrees are kept. Follows XDG on every platform, as OpenCode does. */
export function dataDirectory(): string {
  return path.join(process.env.XDG_DATA_HOME || path.join(homedir(), ".local", "share"), "opencode-boomerang");
}

const MOST_LINKS = 40;

/** Where a write to `file` would land. It follows symlinks, also those whose target does not exist yet. */
export function resolveLinks(file: string, linksLeft = MOST_LINKS): string {
  try {
    return realpathSync(file);
  } catch {
    if (path.dirname(file) === file) return file;
    const parent = resolveLinks(path.dirname(file), linksLeft);
    const here = path.join(parent, path.basename(file));
    const target = linksLeft > 0 && tryOr("", () => readlinkSync(here));
    return target ? resolveLinks(path.resolve(parent, target), linksLeft - 1) : here;
  }
}
