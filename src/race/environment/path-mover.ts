// Finds the paths in a variable's value that lead into the user's tree, and points them into the worktree.

import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { PATH_START } from "../../util/move-paths.ts";
import { dataDirectory, isInside, resolveLinks } from "../../util/paths.ts";
import { tryOr } from "../../util/try-or.ts";
import { homeDirectory, inWorktree, type Layout } from "./layout.ts";

const START = new RegExp(`${PATH_START}/(?!/)`, "gu");
const BOUNDARY = /[\s:;,="')\]?]|$/g;
const LONGEST_NAME = 255;
/** These hold the user's own build of the project, which an attempt must never run in place of its own. */
const BUILD_OUTPUT =
  /^[._]?(bin|build.*|cmake-build.*|bazel-.*|dist.*|install|lib|obj|out|output|prefix|target|zig-out)$/i;

const isAbsentOrEmpty = (file: string): boolean => tryOr(!existsSync(file), () => readdirSync(file).length === 0);

function isProgram(file: string): boolean {
  const stats = statSync(file);
  return stats.isFile() && (stats.mode & 0o111) !== 0;
}

export class PathMover {
  /** Folders of the user's tree that hold programs and are not in the worktree. Paths into them stay as they are. */
  readonly toolchains = new Set<string>();
  private readonly data = resolveLinks(dataDirectory());
  private readonly treeHoldsHome: boolean;

  constructor(
    private readonly trees: Pick<Layout, "userRoot" | "root" | "directory">,
    env: NodeJS.ProcessEnv,
  ) {
    this.treeHoldsHome = isInside(trees.userRoot, homeDirectory());
    for (const [name, value = ""] of Object.entries(env)) {
      const isPath = name === "PATH";
      for (const entry of isPath ? value.split(path.delimiter) : [value]) {
        if (!path.isAbsolute(entry) || !existsSync(entry)) continue;
        const holdsPrograms =
          isPath || name.endsWith("_HOME") || isProgram(entry) || existsSync(path.join(entry, "bin"));
        if (holdsPrograms) this.noteToolchain(resolveLinks(entry));
      }
    }
  }

  private isUsers(file: string): boolean {
    return isInside(this.trees.userRoot, file) && !isInside(this.data, file) && !isInside(this.trees.root, file);
  }

  private noteToolchain(file: string): void {
    if (!this.isUsers(file)) return;
    let folder = this.trees.userRoot;
    const names = path.relative(folder, file).split(path.sep);
    for (const [at, name] of names.entries()) {
      folder = path.join(folder, name);
      if (!isAbsentOrEmpty(inWorktree(this.trees, folder))) continue;
      // `.cargo/bin` is a toolchain, beside a `.cargo/config.toml` that is tracked.
      const isOutput = BUILD_OUTPUT.test(name) && !(name === "bin" && names[at - 1]?.startsWith("."));
      if (!isOutput && statSync(folder).isDirectory()) this.toolchains.add(folder);
      return;
    }
  }

  private shouldMove(file: string): boolean {
    if (!this.isUsers(file) || [...this.toolchains].some((folder) => isInside(folder, file))) return false;
    // Nearly every path leads into the home folder, and most of it is not the project.
    return !this.treeHoldsHome || existsSync(inWorktree(this.trees, file));
  }

  /** Follows the path at `start` name by name until it is in the user's tree. Names may hold spaces or colons. */
  private findEntrance(value: string, start: number): { end: number; real: string } | undefined {
    for (let at = start + 1; at < value.length; ) {
      const rest = value.slice(at, at + LONGEST_NAME + 1);
      const name = rest.slice(0, rest.search(/\/|$/));
      const ends = [...name.matchAll(BOUNDARY)].map(({ index }) => at + index);
      const end = ends.findLast((candidate) => existsSync(value.slice(start, candidate)));
      if (end === undefined) return undefined;
      const real = realpathSync(value.slice(start, end));
      if (isInside(this.trees.userRoot, real)) return { end, real };
      if (end < at + name.length) return undefined;
      at = end + 1;
    }
    return undefined;
  }

  private moveAbsolute(value: string): string {
    let moved = "";
    let done = 0;
    for (const { index } of value.matchAll(START)) {
      const found = index >= done ? this.findEntrance(value, index) : undefined;
      if (!found) continue;
      const rest = value.slice(found.end);
      if (!this.shouldMove(path.join(found.real, rest.slice(0, rest.search(BOUNDARY))))) continue;
      moved += value.slice(done, index) + inWorktree(this.trees, found.real);
      done = found.end;
    }
    return moved + value.slice(done);
  }

  /** A relative path that climbs out of the worktree would lead nowhere, so it is spelled out from the user's folder. */
  private anchor(entry: string): string {
    if (!/^(\.\/)?\.\.(\/|$)/.test(entry)) return entry;
    const { userRoot, root, directory } = this.trees;
    if (isInside(root, path.resolve(directory, entry))) return entry;
    const absolute = path.resolve(userRoot, path.relative(root, directory), entry);
    return existsSync(absolute) ? absolute : entry;
  }

  move(value: string): string {
    const entries = value.split(path.delimiter).map((entry) => this.anchor(entry));
    return this.moveAbsolute(entries.join(path.delimiter));
  }
}
