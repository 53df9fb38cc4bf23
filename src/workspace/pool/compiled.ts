// A project that does not ignore its build's output would get it into every change whose author ran the tests.
import fs from "node:fs";
import { listSome } from "../../util/text.ts";
import { fromRaw, isDue, locate, type RawPath, rest, statIfPresent } from "../files.ts";
import { editTree, readEntries } from "../git/objects.ts";
import { commitTree } from "../git/store.ts";
import type { Repo } from "../types.ts";

/** The first bytes of ELF and Mach-O programs, libraries and object files. */
const MACHINE_CODE = new Set(["7f454c46", "cffaedfe", "cafebabe"]);
const BYTECODE = /(^|\/)__pycache__\/[^/]+\.pyc$/;

export function isMachineCode(root: string, file: RawPath): boolean {
  const [start, descriptor] = [Buffer.alloc(4), fs.openSync(locate(root, file), "r")];
  try {
    fs.readSync(descriptor, start);
  } finally {
    fs.closeSync(descriptor);
  }
  return MACHINE_CODE.has(start.toString("hex"));
}

interface Work {
  root: string;
  /** The commit that the attempt began from, and the tree of all its files now. */
  start: string;
  tree: string;
  /** The new files that it did not add to git. */
  loose: RawPath[];
}

/** The tree without new compiled files. If there were any, `kept` is a commit that has them, and a warning names it. */
export async function setCompiledAside(
  repo: Repo,
  { root, start, tree, loose }: Work,
): Promise<{ tree: string; kept: string[]; warnings: string[] }> {
  const found: RawPath[] = [];
  for (const file of loose) {
    if (statIfPresent(locate(root, file))?.isFile() && (BYTECODE.test(file) || isMachineCode(root, file)))
      found.push(file);
    if (isDue()) await rest();
  }
  const [before, after] = await Promise.all(
    [start, tree].map((id) => readEntries(repo, found.length > 0 ? id : undefined)),
  );
  // One that was only moved or copied is the project's own.
  const known = new Set<string | undefined>([...(before?.values() ?? [])].map(({ id }) => id));
  const built = found.filter((file) => !known.has(after?.get(file)?.id));
  if (built.length === 0) return { tree, kept: [], warnings: [] };
  const kept = await commitTree(repo, tree, [start], "With compiled files");
  const names = listSome(built.map(fromRaw), 5);
  return {
    tree: await editTree(
      repo,
      tree,
      built.map((file) => [file, undefined]),
    ),
    kept: [kept],
    warnings: [`Compiled files that it did not \`git add\` are not in the diff: ${names}. They are kept in ${kept}.`],
  };
}
