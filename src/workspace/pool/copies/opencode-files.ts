// What OpenCode loads or runs from a project: its config, plugins, tools, instructions and skills.
import { homedir } from "node:os";
import path from "node:path";
import { z } from "zod";
import { isInside, toPosix } from "../../../util/paths.ts";
import { escapeRegExp } from "../../../util/text.ts";
import { listParents, readIfPresent } from "../../files.ts";
import type { Repo } from "../../types.ts";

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

/** By name alone. `listConfiguredPatterns` gives what the config adds. */
export function isLoadedByOpenCode(file: string): boolean {
  return LOADED.test(file) && !AGENT_WORKTREES.test(file);
}

const Strings = z.array(z.unknown()).transform((values) => values.flat().filter((value) => typeof value === "string"));

/** OpenCode reports a config that is wrong. Here it only names no files. */
const Config = z
  .object({
    instructions: Strings.catch([]),
    plugin: Strings.catch([]),
    plugins: Strings.catch([]),
    skills: z.union([Strings, z.object({ paths: Strings }).transform(({ paths }) => paths)]).catch([]),
  })
  .catch({ instructions: [], plugin: [], plugins: [], skills: [] });

/** The global config, and that of each of `folders`, outermost first. */
export function readConfigs(folders: string[]): { folder: string; text: string }[] {
  const { XDG_CONFIG_HOME, OPENCODE_CONFIG, OPENCODE_CONFIG_DIR, OPENCODE_CONFIG_CONTENT } = process.env;
  const global = path.join(XDG_CONFIG_HOME || path.join(homedir(), ".config"), "opencode");
  const homes = [...folders, homedir()].map((folder) => path.join(folder, ".opencode"));
  const files = [global, ...folders, ...homes, OPENCODE_CONFIG_DIR]
    .flatMap((folder) => (folder ? [path.join(folder, "opencode.json"), path.join(folder, "opencode.jsonc")] : []))
    .concat(path.join(global, "config.json"), OPENCODE_CONFIG || []);
  const read = (file: string): string => {
    try {
      return readIfPresent(file) ?? "";
    } catch {
      return "";
    }
  };
  return files
    .map((file) => ({ folder: path.dirname(file), text: read(file) }))
    .concat({ folder: folders.at(-1) ?? "", text: OPENCODE_CONFIG_CONTENT ?? "" })
    .filter(({ text }) => text);
}

/**
 * The files, folders and globs in the repository that the global or project config names: instructions, skills, local
 * plugins and `{file:…}` values. They are relative to the root.
 */
export async function listConfiguredPatterns(repo: Repo): Promise<string[]> {
  const prefixes = repo.prefix ? ["", ...listParents(repo.prefix), repo.prefix] : [""];
  const folders = prefixes.map((prefix) => path.join(repo.root, prefix));
  const patterns: string[] = [];
  const add = (bases: string[], names: string[]): void => {
    for (const name of names.filter((one) => !/^\w+:\/\//.test(one))) {
      const expanded = name.replace(/^~(?=\/)/, homedir());
      patterns.push(...bases.map((base) => path.resolve(base, expanded)));
    }
  };
  for (const { folder, text } of readConfigs(folders)) {
    const { parse } = await import("jsonc-parser");
    const { instructions, skills, plugin, plugins } = Config.parse(parse(text));
    // OpenCode looks for these in every folder from the opened one up to the root.
    add(folders, [...instructions, ...skills]);
    const inserted = [...text.matchAll(/\{file:([^}]+)\}/g)].flatMap((match) => match[1] ?? []);
    add([folder], [...inserted, ...[...plugin, ...plugins].filter((name) => /^\.\.?\//.test(name))]);
  }
  const inside = patterns.filter((pattern) => pattern !== repo.root && isInside(repo.root, pattern));
  return [...new Set(inside.map((pattern) => toPosix(path.relative(repo.root, pattern))))];
}

/** The files and folders that those patterns match now. */
export async function findConfiguredFiles(repo: Repo): Promise<string[]> {
  const patterns = await listConfiguredPatterns(repo);
  const globs = patterns.filter((pattern) => /[*?[{]/.test(pattern));
  if (globs.length === 0) return patterns;
  const { default: glob } = await import("fast-glob");
  const matches = await glob(globs, {
    cwd: repo.root,
    dot: true,
    onlyFiles: false,
    followSymbolicLinks: false,
    suppressErrors: true,
    ignore: ["**/{node_modules,.git,site-packages}/**", "**/.claude/worktrees/**"],
  });
  return [...patterns, ...matches];
}
