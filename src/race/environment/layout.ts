// Where an environment's files are. Loaded as OpenCode starts, so it imports little.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { dataDirectory, resolveLinks } from "../../util/paths.ts";
import { tryOr } from "../../util/try-or.ts";

/** What an environment's variables are made from. It also travels as JSON, to print-variables.ts. */
export interface Layout {
  userRoot: string;
  /** The worktree, which stands for `userRoot`. */
  root: string;
  /** The opened folder, in the worktree. */
  directory: string;
  /** Holds our scripts, and the `ownFolders`. */
  folder: string;
  temporary: string;
  attempt: number | string;
  port: number;
  composeProject: string;
}

type OwnFolder = "hook" | "build" | "installs" | "bin" | "npmrc" | "layers" | "poetry";

/** Of these, a sandboxed command can write all that are in `build`. */
export function ownFolders({ folder }: Pick<Layout, "folder">): Record<OwnFolder, string> {
  const installs = path.join(folder, "build", "installs");
  return {
    hook: path.join(folder, "python"),
    build: path.join(folder, "build"),
    installs,
    bin: path.join(installs, "bin"),
    npmrc: path.join(installs, "npmrc"),
    layers: path.join(installs, "python"),
    poetry: path.join(installs, "poetry"),
  };
}

/** Where a path in the user's tree is in the worktree. */
export function inWorktree({ userRoot, root }: Pick<Layout, "userRoot" | "root">, file: string): string {
  return path.join(root, path.relative(userRoot, file));
}

/** As commands will see it: Bun's own answer is fixed at start-up. */
export function homeDirectory(): string {
  return resolveLinks(process.env.HOME || homedir());
}

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

export function environmentsDirectory(): string {
  return path.join(resolveLinks(dataDirectory()), "environments");
}

/** Holds the files of the environment that is open in `directory`, and is absent while none is. */
export function openFolderOf(directory: string): string {
  return path.join(environmentsDirectory(), "open", shortHash(resolveLinks(directory)));
}

/** By PATH as it is now, which Bun's own default is not. */
export const which = (name: string): string | null => Bun.which(name, { PATH: process.env.PATH ?? "" });

/** For another tool's files. */
export const readOrEmpty = (file: string): string => tryOr("", () => readFileSync(file, "utf8"));
export const listNames = (folder: string): string[] => tryOr([], () => readdirSync(folder));
