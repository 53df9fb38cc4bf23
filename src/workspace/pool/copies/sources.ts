import { readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import path from "node:path";
import { AGENT_WORKTREES } from "../../../host/project-files.ts";
import { messageOf } from "../../../util/errors.ts";
import { dataDirectory, isInside } from "../../../util/paths.ts";
import { listSome } from "../../../util/text.ts";
import {
  fromRaw,
  isDue,
  isWithinAny,
  listFolder,
  listParents,
  locate,
  type RawPath,
  readIfPresent,
  rest,
  statIfPresent,
  toRaw,
} from "../../files.ts";
import { parentOf } from "../walk.ts";
import { NODE_MODULES } from "./litter.ts";
import { isStaleBytecode, mayNameVenvPaths, VENV_MARKER } from "./python.ts";
import type { Moves } from "./relocate.ts";
import { hashStats, hashText, SOME_FOLDER } from "./stamps.ts";

/** Something to reproduce at the same path in a worktree. A `script` is a file that may name the user's tree. */
export interface Source {
  path: RawPath;
  /** `hashText` of the path. */
  key: number;
  kind: "folder" | "file" | "script" | "link";
  /** Changes when the original does. */
  stamp: number;
  size: number;
  mtimeMs: number;
  target: string;
  inDependency: boolean;
}

export interface Scan {
  /** A folder comes before what it holds. */
  sources: Source[];
  /** The outermost folders of installed packages. */
  dependencies: Set<RawPath>;
  venvs: RawPath[];
  moves: Moves;
  warnings: string[];
}

const MAX_ENTRIES = 1_000_000;
const MAX_SCRIPT_BYTES = 2 ** 20;
const INSTALLED = /(^|\/)(node_modules|vendor|\.yarn)$/;
/** pnpm writes absolute paths into these. */
const NODE_SCRIPT = /(^|\/)node_modules\/(\.bin\/[^/]+|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$/;

interface Within {
  dependency?: RawPath;
  venv?: RawPath;
}

/** Describes everything at and below `roots`, such that no link to a package leads out of the worktree. */
export async function scanSources(root: string, roots: RawPath[]): Promise<Scan> {
  const scan: Scan = { sources: [], dependencies: new Set(), venvs: [], moves: new Map([[root, ""]]), warnings: [] };
  const tops = new Set(roots);
  const skipped: string[] = [];
  const ourData = toRaw(path.relative(root, dataDirectory()));

  const add = (file: RawPath, kind: Source["kind"], within: Within, stats?: Stats, target = ""): void => {
    const stamp = kind === "link" ? hashText(target) : stats ? hashStats(stats) : SOME_FOLDER;
    scan.sources.push({
      path: file,
      key: hashText(file),
      kind,
      stamp,
      size: stats?.size ?? 0,
      mtimeMs: stats?.mtimeMs ?? 0,
      target,
      inDependency: within.dependency !== undefined,
    });
  };

  const addFile = (file: RawPath, stats: Stats, within: Within): void => {
    const inVenv = within.venv === undefined ? "" : file.slice(within.venv.length + 1);
    if (inVenv && isStaleBytecode(inVenv)) return;
    const namesPaths = inVenv ? mayNameVenvPaths(inVenv) : file.includes("node_modules/.") && NODE_SCRIPT.test(file);
    add(file, namesPaths && stats.size <= MAX_SCRIPT_BYTES ? "script" : "file", within, stats);
  };

  const enter = (folder: RawPath, stats: Stats, outer: Within): [RawPath[], Within] => {
    const within = { ...outer };
    if (scan.sources.length > MAX_ENTRIES) throw new Error(`more than ${MAX_ENTRIES} files`);
    const children = listFolder(root, folder).filter((child) => !child.endsWith("/.git"));
    if (!outer.dependency && children.includes(`${folder}/${VENV_MARKER}`)) {
      within.venv = folder;
      scan.venvs.push(folder);
      const home = readVenvHome(root, folder);
      if (home) scan.moves.set(home, folder);
    }
    if (!outer.dependency && (within.venv || INSTALLED.test(folder))) {
      within.dependency = folder;
      scan.dependencies.add(folder);
    }
    add(folder, "folder", outer, stats);
    return [children, within];
  };

  const outermost = [...tops].filter((file) => !isWithinAny(tops, parentOf(file)));
  for (const parent of new Set(outermost.flatMap(listParents))) add(parent, "folder", {});
  const stack: [RawPath[], Within][] = [[outermost, {}]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [files, within] = next;
    for (const file of files) {
      // Bytecode of the project's own files could pass for that of an attempt's edits.
      if (!within.dependency && (AGENT_WORKTREES.test(file) || file === ourData || file.endsWith("__pycache__")))
        continue;
      try {
        let stats = statIfPresent(locate(root, file));
        if (stats?.isSymbolicLink()) {
          const target = redirectLink(root, file, { isTop: tops.has(file), venv: within.venv, moves: scan.moves });
          if (target === undefined) stats = statSync(locate(root, file));
          else add(file, "link", within, undefined, target);
        }
        if (stats?.isFile()) addFile(file, stats, within);
        else if (stats?.isDirectory()) stack.push(enter(file, stats, within));
      } catch (error) {
        skipped.push(`${fromRaw(file)} (${messageOf(error)})`);
      }
      if (isDue()) await rest();
    }
  }
  if (skipped.length > 0) scan.warnings.push(`Not copied into the attempts: ${listSome(skipped, 3)}.`);
  return scan;
}

/** Where a virtualenv believes that it is. It may have been moved or copied since. */
function readVenvHome(root: string, venv: RawPath): string | undefined {
  const script = readIfPresent(path.join(root, fromRaw(venv), "bin", "activate"));
  return /\bVIRTUAL_ENV=["']?(\/[^"'\n]+)/.exec(script ?? "")?.[1];
}

interface LinkFacts {
  isTop: boolean;
  venv: RawPath | undefined;
  moves: Moves;
}

/** The target for a link's copy. Undefined if what it leads to is to be copied in its place, which `moves` notes. */
function redirectLink(root: string, file: RawPath, { isTop, venv, moves }: LinkFacts): string | undefined {
  const link = path.join(root, fromRaw(file));
  const findCopyOf = (original: string): string | undefined => {
    const [from, to = ""] = [...moves].findLast(([folder]) => isInside(folder, original)) ?? [];
    return from === undefined ? undefined : path.join(root, fromRaw(to), path.relative(from, original));
  };
  const direct = path.resolve(realpathSync(path.dirname(link)), readlinkSync(link));
  const stats = statSync(link, { throwIfNoEntry: false });
  const real = stats ? realpathSync(link) : direct;
  // A link to a link that leads out, as in a Python environment, stays a link to that link.
  const target = findCopyOf(real) ?? (stats?.isDirectory() ? undefined : findCopyOf(direct));
  const isInterpreter = venv !== undefined && /\/bin\/(python|pypy)[^/]*$/.test(file);
  if (isInterpreter && !isInside(path.join(root, fromRaw(venv)), findCopyOf(direct) ?? direct)) return direct;
  const isLinkedInstall =
    isTop && stats && (file.endsWith("node_modules") || statIfPresent(path.join(real, VENV_MARKER)));
  if (target && !isLinkedInstall) return path.relative(path.dirname(link), target) || ".";
  if (!stats || !(isTop || NODE_MODULES.test(file))) return direct;
  if (isInside(real, root)) throw new Error("it links to a folder above the repository");
  moves.set(real, file);
  return undefined;
}
