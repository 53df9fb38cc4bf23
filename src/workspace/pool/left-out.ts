// Finds what an attempt made that its commit does not hold: compiled files, installed packages, changes in submodules.
import fs from "node:fs";
import path from "node:path";
import { fromRaw, isWithinAny, locate, makeInspector, type RawPath, stampOf, statIfPresent, toRaw } from "../files.ts";
import type { FileVersion } from "../git/diff.ts";
import { readEntries } from "../git/objects.ts";
import { gitFields, joinFields } from "../git/run.ts";
import { readHead } from "../repo.ts";
import type { Repo } from "../types.ts";
import { NODE_MODULES } from "./copies/names.ts";
import type { Stamps } from "./copies/stamps.ts";
import { inside } from "./git-directory.ts";
import type { Contents } from "./state.ts";
import { walk } from "./walk.ts";

/** The first bytes of ELF and Mach-O programs, libraries and object files. */
const MACHINE_CODE = new Set(["7f454c46", "cffaedfe", "cafebabe"]);
const BYTECODE = /(^|\/)__pycache__\/[^/]+\.pyc$/;
/** Below a folder of packages, the folders that lead to more of them. */
const HOLDS_PACKAGES = /(^|\/)node_modules\/@[^/]+$|\/lib(\/(python|pypy)[^/]*)?(\/site-packages)?$/;
const PACKAGE = /(^|\/)node_modules\/(@[^/]+\/)?[^.@/][^/]*$|\/site-packages\/[^/]+\.dist-info$/;

export function isMachineCode(root: string, file: RawPath): boolean {
  const [start, descriptor] = [Buffer.alloc(4), fs.openSync(locate(root, file), "r")];
  try {
    fs.readSync(descriptor, start);
  } finally {
    fs.closeSync(descriptor);
  }
  return MACHINE_CODE.has(start.toString("hex"));
}

/**
 * The compiled files among `loose`, which are new in `tree` and were not added to git. A project that does not ignore
 * its build's output would get them into every change whose author ran the tests.
 */
export async function findCompiled(
  repo: Repo,
  root: string,
  { start, tree, loose }: { start: Map<RawPath, FileVersion>; tree: string; loose: RawPath[] },
): Promise<RawPath[]> {
  const found: RawPath[] = [];
  await walk(root, loose, (file, stats) => {
    if (stats.isFile() && (BYTECODE.test(file) || isMachineCode(root, file))) found.push(file);
    return false;
  });
  if (found.length === 0) return [];
  const after = await readEntries(repo, tree);
  // One that was only moved or copied is the project's own.
  const known = new Set<string | undefined>([...start.values()].map(({ id }) => id));
  return found.filter((file) => !known.has(after.get(file)?.id)).sort();
}

/** The packages that were not copied in. It reads only the top of each folder of them. */
export async function findNewPackages(root: string, { dependencies }: Contents, stamps: Stamps): Promise<RawPath[]> {
  const tops = new Set(dependencies);
  const packages: RawPath[] = [];
  await walk(root, tops, (file) => {
    if (tops.has(file)) return true;
    if (PACKAGE.test(file) && !stamps.has(file)) packages.push(file);
    return !PACKAGE.test(file) && HOLDS_PACKAGES.test(file);
  });
  return packages.sort();
}

/** What differs inside submodules from how they were filled, apart from what they ignore. */
export async function findInnerChanges(root: string, inner: Set<RawPath>, contents: Contents): Promise<RawPath[]> {
  const copied = new Map(contents.files);
  const dependencies = new Set(contents.dependencies);
  const isInstalled = (file: RawPath): boolean => NODE_MODULES.test(file) || isWithinAny(dependencies, file);
  const inspect = makeInspector(root);
  const changes: RawPath[][] = [];
  for (const folder of inner) {
    const files = new Set([...copied.keys()].filter((file) => file.startsWith(`${folder}/`) && !isInstalled(file)));
    const unreadable = await walk(root, [folder], (file, stats) => {
      if (file.endsWith("/.git") || isInstalled(file) || (file !== folder && inner.has(file))) return false;
      if (!stats.isDirectory()) files.add(file);
      return true;
    });
    changes.push(unreadable, inspect(folder) || isInstalled(folder) ? [] : [folder]);
    const changed = [...files].filter((file) => stampOf(inspect(file)) !== copied.get(file));
    const own = path.join(root, fromRaw(folder));
    if (!statIfPresent(locate(root, `${folder}/.git`))) {
      changes.push(changed);
      continue;
    }
    const input = joinFields(changed.filter((file) => !copied.has(file)).map((file) => `${toRaw(root)}/${file}`));
    const ignored = new Set(await gitFields(["check-ignore", "-z", "--stdin"], { ...inside(own), input, allow: [1] }));
    changes.push(changed.filter((file) => !ignored.has(`${toRaw(root)}/${file}`)));
    const head = contents.inner.find((one) => one.path === folder)?.head;
    if ((await readHead(own, inside(own).env)) !== head) changes.push([folder]);
  }
  return [...new Set(changes.flat())].sort();
}
