// Points the absolute paths in launchers and import hooks at the worktree. Text here is raw: one character a byte.

import { existsSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { replaceRoots } from "../../../util/move-paths.ts";
import { resolveLinks } from "../../../util/paths.ts";
import { quoteShell } from "../../../util/shell.ts";
import { fromRaw, listParents, type RawPath, toRaw } from "../../files.ts";

/** Absolute folders, and where in a worktree each is found. "" is its root. */
export type Moves = Map<string, RawPath>;

/** The shortest limit among the kernels in use. */
const MAX_SHEBANG = 127;
/** These name the interpreter that a virtualenv was made from, which is not copied. */
const BASE_INTERPRETER = /^(home|executable|base-[\w-]+) *=/;

export interface Relocation {
  userRoot: string;
  root: string;
  moves: Moves;
}

/** The other paths to the user's tree that `text` uses. They may have installed through a link to it. */
function findAliases(text: string, userRoot: string): string[] {
  const paths = text.match(/(?<=(?<![\w.$})~-])\/)[^/\s"'][^\s"'`:;,()]{0,4096}/g) ?? [];
  return [...new Set(paths.flatMap((one) => listParents(`${one}/`)))]
    .map((folder) => fromRaw(`/${folder}`))
    .filter((folder) => !folder.startsWith(`${userRoot}/`) && existsSync(folder) && resolveLinks(folder) === userRoot);
}

export function relocate({ userRoot, root, moves }: Relocation, file: RawPath, text: string): string {
  const name = path.posix.basename(file);
  const spell = name === "direct_url.json" ? (folder: string): string => pathToFileURL(folder).pathname : toRaw;
  const targets = new Map(findAliases(text, userRoot).map((alias) => [spell(alias), spell(root)]));
  for (const [from, to] of moves) targets.set(spell(from), spell(path.join(root, fromRaw(to))));
  const isShell = /^activate(\.(csh|fish))?$/.test(name);
  const moveLine = (line: string, number: number): string => {
    if (name === "pyvenv.cfg" && BASE_INTERPRETER.test(line)) return line;
    const moved = replaceRoots(line, [...targets.keys()], (from, at) => {
      const to = targets.get(from) ?? from;
      const isBare = isShell && /[= ]/.test(line[at - 1] ?? "");
      return isBare ? quoteShell(to) : to;
    });
    return number === 0 && moved !== line ? repairShebang(moved) : moved;
  };
  return text.split("\n").map(moveLine).join("\n");
}

/** A shebang cannot be long or hold a space. This start is a command to the shell, and a mere string to Python. */
function repairShebang(line: string): string {
  const [, interpreter, flags] = /^#!(\/.*\/(?:python|pypy)[\w.]*)( .*)?$/.exec(line) ?? [];
  if (!interpreter || (line.length <= MAX_SHEBANG && !interpreter.includes(" "))) return line;
  return `#!/bin/sh\n'''exec' "${interpreter.replace(/["$`\\]/g, "\\$&")}"${flags ?? ""} "$0" "$@"\n' '''`;
}
