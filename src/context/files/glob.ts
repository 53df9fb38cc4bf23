import type { Dirent } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import path from "node:path";
import { callbackify } from "node:util";
import fastGlob from "fast-glob";
import { isInside, toPosix } from "../../util/paths.ts";
import { createIgnoreRules } from "./ignore-rules.ts";
import { MAX_NAME_LENGTH } from "./limits.ts";
import type { SkipReason } from "./types.ts";
import { findPath, listCandidates, type Workspace } from "./workspace.ts";

export interface Matches {
  /** The first matches in name order, as absolute paths. */
  files: string[];
  /** How many more there are. */
  rest: number;
}

/** More than can be loaded, since some will turn out to be binary or denied. */
const KEPT_MATCHES = 500;
const MAX_ALTERNATIVES = 256;
const MAX_STARS_IN_NAME = 4;
const MAX_GLOBSTARS = 4;

/** Braces multiply and wildcards backtrack: a short pattern can cost minutes. */
function isTooComplex(pattern: string): boolean {
  let alternatives = 1;
  for (const group of pattern.split("{").slice(1)) {
    const range = /^(-?\d+)\.\.(-?\d+)/.exec(group);
    const size = range ? Math.abs(Number(range[2]) - Number(range[1])) + 1 : group.split(",").length;
    alternatives *= /^\D\.\./.test(group) ? 26 : Math.max(2, size);
  }
  const names = pattern.split("/");
  return (
    pattern.length > MAX_NAME_LENGTH ||
    !(alternatives <= MAX_ALTERNATIVES) ||
    names.filter((name) => name === "**").length > MAX_GLOBSTARS ||
    names.some((name) => name.split(/\*+/).length - 1 > MAX_STARS_IN_NAME)
  );
}

/** Splits off the folders that exist as spelled, so that `app/[id]/*.tsx` means the folder `[id]`. */
async function splitBase(absolutePattern: string): Promise<{ base: string; real: string; pattern: string }> {
  for (let base = path.dirname(absolutePattern); ; base = path.dirname(base)) {
    const target = await findPath(base);
    if (typeof target === "string" && base !== path.dirname(base)) continue;
    // Parentheses, bars and a leading `!` are far likelier part of a name than pattern syntax.
    const pattern = toPosix(path.relative(base, absolutePattern)).replace(/[()|]|^!/g, "\\$&");
    return { base, real: typeof target === "string" ? base : target.real, pattern };
  }
}

/** Reports each match that is not ignored, relative to `base`. Never lists a folder outside the workspace. */
function walk(
  { realRoot, signal }: Workspace,
  base: string,
  pattern: string,
  onMatch: (name: string) => void,
): Promise<void> {
  const rulesFor = createIgnoreRules(realRoot);
  // fast-glob knows no ignore files, and filtering its matches afterwards would walk all of node_modules.
  const list = async (folder: string, _options: unknown): Promise<Dirent[]> => {
    const real = await realpath(folder);
    if (signal?.aborted || !isInside(realRoot, real)) return [];
    const isIgnored = await rulesFor(real);
    const entries = await readdir(real, { withFileTypes: true });
    return entries.filter((entry) => !isIgnored(entry.name + (entry.isDirectory() ? "/" : "")));
  };
  const stream = fastGlob.stream(pattern, {
    cwd: base,
    fs: { readdir: callbackify(list) as fastGlob.FileSystemAdapter["readdir"] },
    concurrency: 1,
    dot: true,
    extglob: false,
    followSymbolicLinks: false,
    markDirectories: true,
    onlyFiles: false,
    suppressErrors: true,
    unique: false,
  });
  return new Promise((resolve, reject) => {
    stream.on("error", reject).on("end", resolve);
    stream.on("data", (name: string) => name.endsWith("/") || onMatch(name));
  });
}

async function collectMatches(workspace: Workspace, base: string, pattern: string): Promise<Matches> {
  let kept: string[] = [];
  let count = 0;
  const onMatch = (name: string): void => {
    count++;
    if (kept.push(name) >= KEPT_MATCHES * 4) kept = kept.sort().slice(0, KEPT_MATCHES);
  };
  await walk(workspace, base, pattern, onMatch);
  workspace.signal?.throwIfAborted();
  const files = kept.sort().slice(0, KEPT_MATCHES);
  return { files: files.map((name) => path.resolve(base, name)), rest: count - files.length };
}

/** Matches are names only: each must still pass the guards. */
export async function expandGlob(workspace: Workspace, glob: string): Promise<Matches | SkipReason> {
  if (isTooComplex(glob)) return "bad-glob";
  let reason: SkipReason = "outside";
  for (const candidate of listCandidates(workspace, glob)) {
    const { base, real, pattern } = await splitBase(candidate);
    if (!isInside(workspace.realRoot, real)) continue;
    const matches = await collectMatches(workspace, base, pattern);
    if (matches.files.length > 0) return matches;
    reason = "no-match";
  }
  return reason;
}
