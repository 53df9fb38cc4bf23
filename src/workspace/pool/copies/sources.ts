import { readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import path from "node:path";
import { AGENT_WORKTREES } from "../../../host/project-files.ts";
import { messageOf } from "../../../util/errors.ts";
import { takeSome } from "../../../util/lists.ts";
import { dataDirectory, isInside } from "../../../util/paths.ts";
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
import type { FileFailure, Warning } from "../../warnings.ts";
import { parentOf } from "../walk.ts";
import { NODE_MODULES, VENV_MARKER } from "./names.ts";
import type { Moves } from "./relocate.ts";
import { hashStats, hashText, SOME_FOLDER } from "./stamps.ts";

/** Something to reproduce at the same path in a worktree. A `script` is a file that may name the user's tree. */
export interface CopySource {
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
  sources: CopySource[];
  /** The outermost folders of installed packages. */
  dependencies: Set<RawPath>;
  venvs: RawPath[];
  moves: Moves;
  warnings: Warning[];
}

const MAX_ENTRIES = 1_000_000;
const MAX_SCRIPT_BYTES = 2 ** 20;
const INSTALLED = /(^|\/)(node_modules|vendor|\.yarn)$/;
/** pnpm writes absolute paths into these. */
const NODE_SCRIPT = /(^|\/)node_modules\/(\.bin\/[^/]+|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$/;

const SITE = "lib(64)?/[^/]+/site-packages";
/** These two take a path within a virtualenv. */
const VENV_SCRIPT = new RegExp(
  `^(pyvenv\\.cfg|bin/[^/]+|${SITE}/([^/]+\\.(pth|egg-link|py)|[^/]+\\.dist-info/direct_url\\.json))$`,
);
// Python would trust the first kind over a rewritten finder, and pytest's name the file that they were made from.
const STALE_BYTECODE = new RegExp(`^${SITE}/__pycache__/|-pytest-[^/]*\\.pyc$`);

interface Within {
  inDependency: boolean;
  venv?: RawPath;
}

/** Describes everything at and below `roots`, such that no link to a package leads out of the worktree. */
export async function scanSources(root: string, roots: RawPath[]): Promise<Scan> {
  const scan: Scan = { sources: [], dependencies: new Set(), venvs: [], moves: new Map([[root, ""]]), warnings: [] };
  const tops = new Set(roots);
  const skipped: FileFailure[] = [];
  const ourData = toRaw(path.relative(root, dataDirectory()));

  const add = (file: RawPath, kind: CopySource["kind"], { inDependency }: Within, stats?: Stats, target = ""): void => {
    const stamp = kind === "link" ? hashText(target) : stats ? hashStats(stats) : SOME_FOLDER;
    const { size = 0, mtimeMs = 0 } = stats ?? {};
    scan.sources.push({ path: file, key: hashText(file), kind, stamp, size, mtimeMs, target, inDependency });
  };

  const addFile = (file: RawPath, stats: Stats, within: Within): void => {
    const inVenv = within.venv === undefined ? "" : file.slice(within.venv.length + 1);
    if (inVenv.endsWith(".pyc") && STALE_BYTECODE.test(inVenv)) return;
    const namesPaths = inVenv ? VENV_SCRIPT.test(inVenv) : file.includes("node_modules/.") && NODE_SCRIPT.test(file);
    add(file, namesPaths && stats.size <= MAX_SCRIPT_BYTES ? "script" : "file", within, stats);
  };

  const enter = (folder: RawPath, stats: Stats, outer: Within): [RawPath[], Within] => {
    const within = { ...outer };
    if (scan.sources.length > MAX_ENTRIES) throw new Error(`more than ${MAX_ENTRIES} files`);
    const children = listFolder(root, folder).filter((child) => !child.endsWith("/.git"));
    if (!outer.inDependency && children.includes(`${folder}/${VENV_MARKER}`)) {
      within.venv = folder;
      scan.venvs.push(folder);
      // Where it believes that it is. It may have been moved or copied since.
      const script = readIfPresent(path.join(root, fromRaw(folder), "bin", "activate"));
      const home = /\bVIRTUAL_ENV=["']?(\/[^"'\n]+)/.exec(script ?? "")?.[1];
      if (home) scan.moves.set(home, folder);
    }
    if (!outer.inDependency && (within.venv || INSTALLED.test(folder))) {
      within.inDependency = true;
      scan.dependencies.add(folder);
    }
    add(folder, "folder", outer, stats);
    return [children, within];
  };

  const outermost = [...tops].filter((file) => !isWithinAny(tops, parentOf(file)));
  for (const parent of new Set(outermost.flatMap(listParents))) add(parent, "folder", { inDependency: false });
  const stack: [RawPath[], Within][] = [[outermost, { inDependency: false }]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [files, within] = next;
    for (const file of files) {
      // Bytecode of the project's own files could pass for that of an attempt's edits.
      if (!within.inDependency && (AGENT_WORKTREES.test(file) || file === ourData || file.endsWith("__pycache__")))
        continue;
      try {
        let stats = statIfPresent(locate(root, file));
        if (stats?.isSymbolicLink()) {
          const target = redirectLink(root, file, scan.moves, within, tops.has(file));
          if (target === undefined) stats = statSync(locate(root, file));
          else add(file, "link", within, undefined, target);
        }
        if (stats?.isFile()) addFile(file, stats, within);
        else if (stats?.isDirectory()) stack.push(enter(file, stats, within));
      } catch (error) {
        skipped.push({ file: fromRaw(file), message: messageOf(error) });
      }
      if (isDue()) await rest();
    }
  }
  if (skipped.length > 0) scan.warnings.push({ code: "not-scanned", failures: takeSome(skipped, 3) });
  return scan;
}

/** The target for a link's copy. Undefined if what it leads to is to be copied in its place, which `moves` notes. */
function redirectLink(root: string, file: RawPath, moves: Moves, { venv }: Within, isTop: boolean): string | undefined {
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
