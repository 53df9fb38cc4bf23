// What OpenCode loads from a project: its config, plugins, tools, instructions and skills.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { isInside } from "../util/paths.ts";
import { escapeRegExp } from "../util/text.ts";
import { tryOr } from "../util/try-or.ts";

/** At any depth. */
export const OPENCODE_FILES = [
  "opencode.json",
  "opencode.jsonc",
  "AGENTS.md",
  "CLAUDE.md",
  "CLAUDE.local.md",
  "CONTEXT.md",
];
export const OPENCODE_FOLDERS = [".opencode", ".claude", ".agents"];

const anyOf = (names: string[]): string => `(${names.map(escapeRegExp).join("|")})`;
const LOADED = new RegExp(`(^|/)(${anyOf(OPENCODE_FILES)}$|${anyOf(OPENCODE_FOLDERS)}(/|$))`);

/** Other agents keep whole checkouts of the project here. */
export const AGENT_WORKTREES = new RegExp(`(^|/)${anyOf(OPENCODE_FOLDERS)}/worktrees(/|$)`);

/** By name alone. A config can name more. */
export function isLoadedByOpenCode(file: string): boolean {
  return LOADED.test(file) && !AGENT_WORKTREES.test(file);
}

/** From `root` down to `directory`: where OpenCode looks for a project's config. */
export function listConfigFolders(root: string, directory: string): string[] {
  const isBelow = directory !== root && isInside(root, directory);
  return isBelow ? [...listConfigFolders(root, path.dirname(directory)), directory] : [root];
}

/** The global config, and that of each of `folders`, outermost first. */
export function readConfigs(folders: string[]): { folder: string; text: string }[] {
  const { XDG_CONFIG_HOME, OPENCODE_CONFIG, OPENCODE_CONFIG_DIR, OPENCODE_CONFIG_CONTENT } = process.env;
  const global = path.join(XDG_CONFIG_HOME || path.join(homedir(), ".config"), "opencode");
  const homes = [...folders, homedir()].map((folder) => path.join(folder, ".opencode"));
  const files = [global, ...folders, ...homes, OPENCODE_CONFIG_DIR]
    .flatMap((folder) => (folder ? [path.join(folder, "opencode.json"), path.join(folder, "opencode.jsonc")] : []))
    .concat(path.join(global, "config.json"), OPENCODE_CONFIG || []);
  return files
    .map((file) => ({ folder: path.dirname(file), text: tryOr("", () => readFileSync(file, "utf8")) }))
    .concat({ folder: folders.at(-1) ?? "", text: OPENCODE_CONFIG_CONTENT ?? "" })
    .filter(({ text }) => text);
}
