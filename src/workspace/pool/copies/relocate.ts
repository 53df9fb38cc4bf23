// Points the absolute paths in launchers and import hooks at the copy. Text here is raw: one character a byte.
import { realpathSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { escapeRegExp } from "../../../util/text.ts";
import { fromRaw, listParents, type RawPath, toRaw } from "../../files.ts";

/** Absolute folders, and where in a copy each is found. "" is its root. */
export type Moves = Map<string, RawPath>;

/** The shortest limit among the kernels in use. */
const MAX_SHEBANG = 127;
const NEEDS_QUOTES = /[^\w./@%+=:,\x80-\xff-]/;
/** These name the interpreter that a virtualenv was made from, which is not copied. */
const BASE_INTERPRETER = /^(home|executable|base-[\w-]+) *=/;

export type Relocate = (file: RawPath, text: string) => string;

export function makeRelocator(userRoot: string, moves: Moves, root: string): Relocate {
  const resolved = new Map<string, string | undefined>();
  const resolve = (folder: string): string | undefined => {
    try {
      if (!resolved.has(folder)) resolved.set(folder, realpathSync(folder));
    } catch {
      resolved.set(folder, undefined);
    }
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
    const places = new Map(
      [...findAliases(text), ...moves].map(([from, to]) => [spell(from), spell(path.join(root, fromRaw(to)))]),
    );
    const longestFirst = [...places.keys()].sort((a, b) => b.length - a.length).map(escapeRegExp);
    const pattern = new RegExp(`(?<![\\w.-])(${longestFirst.join("|")})(?![\\w.@+\\x80-\\xff-])`, "g");
    const isShell = /^activate(\.(csh|fish))?$/.test(name);
    const moveLine = (line: string, number: number): string => {
      if (name === "pyvenv.cfg" && BASE_INTERPRETER.test(line)) return line;
      const moved = line.replace(pattern, (from: string, _, at: number) => {
        const to = places.get(from) ?? from;
        const isBare = isShell && /[= ]/.test(line[at - 1] ?? "");
        return isBare && NEEDS_QUOTES.test(to) ? `'${to.replaceAll("'", `'\\''`)}'` : to;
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
