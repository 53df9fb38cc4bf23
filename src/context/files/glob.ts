// The files of the workspace that a glob matches, less those that its ignore files list.
import { once } from "node:events";
import { type Dirent, statSync } from "node:fs";
import { readdir, readFile, realpath } from "node:fs/promises";
import path from "node:path";
import { callbackify, TextDecoder } from "node:util";
import fastGlob from "fast-glob";
import ignore, { type Ignore } from "ignore";
import { isInside, toPosix } from "../../util/paths.ts";
import { detectEncoding } from "./read.ts";
import { MAX_NAME_LENGTH } from "./references.ts";
import type { SkipReason } from "./skips.ts";

/** More than can be loaded, since some will turn out to be binary or denied. */
const KEPT_MATCHES = 500;
const MAX_ALTERNATIVES = 256;
const MAX_STARS_IN_NAME = 4;
const MAX_GLOBSTARS = 4;
/** Weakest first, as in ripgrep. */
const IGNORE_FILES = [".git/info/exclude", ".gitignore", ".ignore", ".rgignore"];
const MAX_IGNORE_FILE_BYTES = 2 ** 20;

/** The first matches in name order, as absolute paths, and how many more there are. */
type GlobMatches = { files: string[]; rest: number };
/** The ignore rules that one folder holds. */
type FolderIgnores = { folder: string; rules: Ignore };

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

async function readRules(file: string): Promise<string> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_IGNORE_FILE_BYTES) return "";
  const bytes = await readFile(file);
  return new TextDecoder(await detectEncoding(bytes, true)).decode(bytes);
}

const createRules = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

/** Lists folders without what is ignored in them, and never one outside `root`. */
function createLister(root: string, signal?: AbortSignal): (folder: string, options: unknown) => Promise<Dirent[]> {
  const known = new Map<string, FolderIgnores[]>();
  /** Nearest first. */
  const findLayers = async (folder: string): Promise<FolderIgnores[]> => {
    const cached = known.get(folder);
    if (cached) return cached;
    const above = isInside(folder, root) ? [] : await findLayers(path.dirname(folder));
    // Git, too, carries on without an ignore file that it cannot read.
    const texts = await Promise.all(IGNORE_FILES.map((name) => readRules(path.join(folder, name)).catch(() => "")));
    const layers = texts.some(Boolean) ? [{ folder, rules: createRules().add(texts.join("\n")) }, ...above] : above;
    known.set(folder, layers);
    return layers;
  };

  return async (folder) => {
    const real = await realpath(folder);
    if (signal?.aborted || !isInside(root, real)) return [];
    // An instance remembers every path it is asked about, so each listing gets a copy that can be collected.
    const layers = (await findLayers(real)).map((layer) => {
      const relative = toPosix(path.relative(layer.folder, real));
      return { prefix: relative && `${relative}/`, rules: createRules().add(layer.rules) };
    });
    return (await readdir(real, { withFileTypes: true })).filter((entry) => {
      const verdicts = layers.map(({ prefix, rules }) =>
        rules.test(prefix + entry.name + (entry.isDirectory() ? "/" : "")),
      );
      return entry.name !== ".git" && !verdicts.find(({ ignored, unignored }) => ignored || unignored)?.ignored;
    });
  };
}

/** Splits off the folders that exist as spelled, so that `app/[id]/*.tsx` means the folder `[id]`. */
async function splitBase(absolutePattern: string): Promise<{ base: string; real: string; pattern: string }> {
  for (let base = path.dirname(absolutePattern); ; base = path.dirname(base)) {
    const real = await realpath(base).catch(() => undefined);
    if (!real && base !== path.dirname(base)) continue;
    // Parentheses, bars and a leading `!` are far likelier part of a name than pattern syntax.
    const pattern = toPosix(path.relative(base, absolutePattern)).replace(/[()|]|^!/g, "\\$&");
    return { base, real: real ?? base, pattern };
  }
}

/** The matches of the first of `candidates`, the absolute forms of `glob`, that has any. Each must still pass the guards. */
export async function expandGlob(
  glob: string,
  candidates: string[],
  realRoot: string,
  signal?: AbortSignal,
): Promise<GlobMatches | SkipReason> {
  if (isTooComplex(glob)) return "bad-glob";
  const bases = (await Promise.all(candidates.map(splitBase))).filter(({ real }) => isInside(realRoot, real));
  for (const { base, pattern } of bases) {
    const stream = fastGlob.stream(pattern, {
      cwd: base,
      // fast-glob knows no ignore files, and filtering its matches afterwards would walk all of node_modules.
      fs: { readdir: callbackify(createLister(realRoot, signal)) as fastGlob.FileSystemAdapter["readdir"] },
      concurrency: 1,
      dot: true,
      extglob: false,
      followSymbolicLinks: false,
      markDirectories: true,
      onlyFiles: false,
      suppressErrors: true,
      unique: false,
    });
    // The rest are only counted, so that memory does not grow with the tree.
    let kept: string[] = [];
    let count = 0;
    stream.on("data", (name: string) => {
      if (name.endsWith("/")) return;
      count++;
      if (kept.push(name) >= KEPT_MATCHES * 4) kept = kept.sort().slice(0, KEPT_MATCHES);
    });
    await once(stream, "end");
    const files = kept.sort().slice(0, KEPT_MATCHES);
    if (count > 0) return { files: files.map((name) => path.resolve(base, name)), rest: count - files.length };
  }
  return bases.length > 0 ? "no-match" : "outside";
}
