// What lies beside the user's tree is linked beside its worktrees, so that `../shared` leads to the same place.

import fs from "node:fs";
import path from "node:path";
import { isLoadedByOpenCode } from "../../host/project-files.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { runProgram } from "../../util/program.ts";
import { tryOr } from "../../util/try-or.ts";
import { statIfPresent } from "../../workspace/files.ts";
import { homeDirectory, type Layout, listNames } from "./layout.ts";
import { type Mount, readOnly, writable } from "./sandbox.ts";

/** Every link goes through this folder, so that one mount makes them all read-only. */
const GATE = ".siblings";
const MAX_SIBLINGS = 2000;
const SEARCH_MS = 2000;
/** Hidden files, the pool's own names, and manifests of a workspace that would not list the worktree as a member. */
const NOT_LINKED = /^\.|^\d+(\.|$)|\.deleted$|^(go\.work|Cargo\.toml|package\.json|pnpm-workspace\.yaml)$/;

function listSiblings(userRoot: string): string[] {
  return listNames(path.dirname(userRoot))
    .filter((name) => name !== path.basename(userRoot) && !NOT_LINKED.test(name) && !isLoadedByOpenCode(name))
    .slice(0, MAX_SIBLINGS);
}

/** Another environment may have made it already. */
const link = (target: string, file: string): void => tryOr(undefined, () => fs.symlinkSync(target, file));

/** Makes the links, and returns the mounts that keep writes from going through them. */
export function linkSiblings({ userRoot, root, folder }: Layout): Mount[] {
  const [pool, parent, names] = [path.dirname(root), path.dirname(userRoot), listSiblings(userRoot)];
  // Checkouts of all repositories share one folder.
  if (names.length === 0 || !/^\d+$/.test(path.basename(root))) return [];
  const gate = path.join(pool, GATE);
  fs.mkdirSync(gate, { recursive: true });
  link(parent, path.join(gate, "parent"));
  const present = new Set(listNames(pool));
  for (const name of names.filter((one) => !present.has(one))) {
    // Behind the gate, a sibling that is itself a relative link would lead nowhere.
    const isLink = statIfPresent(path.join(parent, name))?.isSymbolicLink();
    link(isLink ? path.join(parent, name) : path.join(GATE, "parent", name), path.join(pool, name));
  }
  // A mount follows a link, so the gate is first covered with one that has a real folder in the link's place.
  fs.mkdirSync(path.join(folder, GATE, "parent"), { recursive: true });
  return [
    readOnly(path.join(folder, GATE), gate),
    readOnly(parent, path.join(gate, "parent")),
    writable(root, path.join(gate, "parent", path.basename(userRoot))),
  ];
}

/**
 * The real paths of the siblings that the project's files or `commands` name as `../name`. A sandbox protects these
 * at their own path too. It cannot protect all: beside `/app` or `~/project` lie caches that builds must write.
 */
export async function findNamedSiblings(userRoot: string, commands: string[]): Promise<string[]> {
  const names = listSiblings(userRoot);
  if (names.length === 0) return [];
  const options = ["--untracked", "--no-color", "--no-line-number", "--no-column", "-zIoE"];
  const search = ["grep", ...options, String.raw`(\.\./)+[^][/[:space:]"'\`,;:)]+`];
  const { stdout } = await runProgram("git", search, { cwd: userRoot, timeoutMs: SEARCH_MS });
  const found = new Set<string>();
  for (const line of new Set(stdout.toString().split("\n"))) {
    const [file = "", mention = ""] = line.split("\0");
    const [name, target] = [path.basename(mention), path.join(userRoot, file, "..", mention)];
    // Most are imports, such as `../lib`, that stay in the tree.
    if (names.includes(name) && !(isInside(userRoot, target) && fs.existsSync(target))) found.add(name);
  }
  const mustStayWritable = [userRoot, homeDirectory(), resolveLinks("/tmp"), "/var", "/dev"];
  return names
    .filter((name) => found.has(name) || commands.some((command) => command.includes(`../${name}`)))
    .map((name) => resolveLinks(path.join(userRoot, "..", name)))
    .filter((sibling) => !mustStayWritable.some((folder) => isInside(sibling, folder)));
}
