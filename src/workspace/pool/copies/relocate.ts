// Points the absolute paths in launchers and import hooks at the worktree. Text here is raw: one character a byte.

import { realpathSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { replaceRoots } from "../../../util/move-paths.ts";
import { quoteShell } from "../../../util/shell.ts";
import { tryOr } from "../../../util/try-or.ts";
import { fromRaw, listParents, type RawPath, toRaw } from "../../files.ts";

/** Absolute folders, and where in a worktree each is found. "" is its root. */
export type Moves = Map<string, RawPath>;

/** The shortest limit among the kernels in use. */
const MAX_SHEBANG = 127;
/** These name the interpreter that a virtualenv was made from, which is not copied. */
const BASE_INTERPRETER = /^(home|executable|base-[\w-]+) *=/;

export type Relocate = (file: RawPath, text: string) => string;

export function makeRelocator(userRoot: string, moves: Moves, root: string): Relocate {
  const resolved = new Map<string, string | undefined>();
  const resolve = (folder: string): string | undefined => {
    if (!resolved.has(folder))
      resolved.set(
        folder,
        tryOr(undefined, () => realpathSync(folder)),
      );
    return resolved.get(folder);
  };

  /** The user may have installed through a link to their tree. */
  const findAliases = (text: string): [string, RawPath][] =>
    (text.match(/(?<![\w.$})~-])\/[^/\s"'][^\s"'`:;,()]*/g) ?? []).flatMap((token) => {
      for (const prefix of listParents(`${token.slice(1)}/`)) {
        const real = resolve(fromRaw(`/${prefix}`));
        if (real === userRoot) return [[fromRaw(`/${prefix}`), ""] satisfies [string, RawPath]];
        if (!real) break;
      }
      return [];
    });

  return (file, text) => {
    const name = path.posix.basename(file);
    const spell = name === "direct_url.json" ? (folder: string): string => pathToFileURL(folder).pathname : toRaw;
    const targets = new Map(
      [...findAliases(text), ...moves].map(([from, to]) => [spell(from), spell(path.join(root, fromRaw(to)))]),
    );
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
  };
}

/** A shebang cannot be long or hold a space. This start is a command to the shell, and a mere string to Python. */
function repairShebang(line: string): string {
  const [, interpreter, flags] = /^#!(\/.*\/(?:python|pypy)[\w.]*)( .*)?$/.exec(line) ?? [];
  if (!interpreter || (line.length <= MAX_SHEBANG && !interpreter.includes(" "))) return line;
  return `#!/bin/sh\n'''exec' "${interpreter.replace(/["$`\\]/g, "\\$&")}"${flags ?? ""} "$0" "$@"\n' '''`;
}
