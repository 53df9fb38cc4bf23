// What OpenCode loads or runs from a project by itself. Writing one of these is as good as running a command.

import { type Dirent, existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { parse } from "jsonc-parser";
import { listConfigFolders, OPENCODE_FILES, OPENCODE_FOLDERS, readConfigs } from "../../host/project-files.ts";
import { matches } from "../../host/wildcards.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { oneLine } from "../../util/text.ts";
import { tryOr } from "../../util/try-or.ts";

/** Formatters and language servers come from these, and git runs what its own folder names. */
const PROGRAM_FOLDERS = [".git", "node_modules", "venv", "site-packages", "vendor/bin", ".cargo", ".yarn"];

/** Code that a formatter or language server runs, or settings that can name some. */
const PROGRAM_FILES = [
  "tui.json*",
  "pyvenv.cfg",
  "bunfig.toml",
  ".npmrc",
  ".prettierrc*",
  "prettier.config.*",
  ".eslintrc*",
  "eslint.config.*",
  "oxlint.config.*",
  "oxfmt.config.*",
  "svelte.config.*",
  "astro.config.*",
  ".rubocop.yml",
  ".standard.yml",
  ".formatter.exs",
  "mix.exs",
  "build.rs",
  "rust-toolchain*",
  "build.gradle*",
];

/** Permission patterns that hold in any folder, however the host writes a path. */
export const LOADED_ANYWHERE = [
  ...[...OPENCODE_FILES, ...PROGRAM_FILES, ".git"].map((name) => `*${name}`),
  ...[...OPENCODE_FOLDERS, ...PROGRAM_FOLDERS].map((name) => `*${name}/*`),
];

const RUNNING_KEYS = /^(?:mcp|lsp|formatters?)$/;
const LOADING_KEYS = /^(?:plugins?|skills|instructions|shell)$/;
const PACKAGE_MANAGERS = /^(?:npm|npx|pnpm|yarn|bunx?)$/;
const NOT_SEARCHED = new Set(["node_modules", "worktrees"]);

function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

function stringsIn(value: unknown): string[] {
  return typeof value === "string" ? [value] : entriesOf(value).flatMap(([, inner]) => stringsIn(inner));
}

interface Command {
  name: string;
  words: string[];
  cwd: string;
}

/** At any depth, since the two hosts nest them differently. */
function commandsIn(name: string, value: unknown): Command[] {
  const fields = new Map(entriesOf(value));
  const words = stringsIn(fields.get("command")).flatMap((word) => word.split(/[\s=;&|"']+/).concat(word));
  if (words.length === 0) return [...fields].flatMap(([key, inner]) => commandsIn(key, inner));
  const isOff = fields.get("enabled") === false || fields.get("disabled") === true;
  return isOff ? [] : [{ name, words: [...new Set(words)], cwd: stringsIn(fields.get("cwd"))[0] ?? "." }];
}

/** A file that a config names, and what for, if OpenCode runs it. */
interface Named {
  file: string;
  program?: string;
}

function findInCommand(kind: string, { name, words, cwd }: Command, folders: string[]): Named[] {
  const isFile = (word: string, base: string): boolean =>
    /\/|\.\w+$/.test(word) || existsSync(path.resolve(base, word));
  const modules = words.filter((_, at) => words[at - 1] === "-m").map((word) => `./${word.replaceAll(".", "/")}`);
  const scripts = words.some((word) => PACKAGE_MANAGERS.test(word)) ? ["package.json"] : [];
  return folders
    .map((folder) => path.resolve(folder, cwd))
    .flatMap((base) =>
      [...words, ...modules, ...scripts]
        .filter((word) => word !== "" && isFile(word, base))
        .map((word) => ({ file: path.resolve(base, word), program: `${kind} ${name}` })),
    );
}

function findInConfigs(folders: string[]): Named[] {
  return readConfigs(folders).flatMap(({ folder, text }) => {
    const locate = (name: string, program?: string): Named[] =>
      [folder, ...folders].map((base) => ({ file: path.resolve(base, name.replace(/^file:\/\//, "")), program }));
    const named = [...text.matchAll(/\{file:([^}]+)\}|"(file:\/\/[^"]+)"/g)].flatMap((found) =>
      locate(found[1] ?? found[2] ?? ""),
    );
    for (const [key, value] of entriesOf(parse(text))) {
      if (RUNNING_KEYS.test(key))
        named.push(...commandsIn(key, value).flatMap((one) => findInCommand(key, one, folders)));
      if (!LOADING_KEYS.test(key)) continue;
      const isPlugin = key.startsWith("plugin");
      const names = stringsIn(value).filter((name) => !isPlugin || /^(?:\.|\/|file:)/.test(name));
      named.push(...names.flatMap((name) => locate(name, isPlugin ? `plugin ${name}` : undefined)));
    }
    return named;
  });
}

function listFolder(folder: string): Dirent[] {
  return tryOr([], () => readdirSync(folder, { withFileTypes: true })).filter(({ name }) => !NOT_SEARCHED.has(name));
}

const pathOf = ({ parentPath, name }: Dirent): string => path.join(parentPath, name);

function findLinksBelow(folder: string): Dirent[] {
  return listFolder(folder).flatMap((entry) =>
    entry.isSymbolicLink() ? [entry] : entry.isDirectory() ? findLinksBelow(pathOf(entry)) : [],
  );
}

/** Links that OpenCode would follow, to files that may have any name. */
function findLoadedLinks(folder: string): string[] {
  const isLoaded = (name: string): boolean =>
    LOADED_ANYWHERE.some((pattern) => matches(pattern, name) || matches(pattern, `${name}/`));
  return [
    ...listFolder(folder).filter((entry) => entry.isSymbolicLink() && isLoaded(entry.name)),
    ...OPENCODE_FOLDERS.flatMap((name) => findLinksBelow(path.join(folder, name))),
  ].map(pathOf);
}

/**
 * The files, folders and globs under `root`, relative to it, that OpenCode loads because a config or a link leads there.
 * A path under `userRoot` counts as the same path under `root`.
 */
export function listLoadedPaths(root: string, directory: string, userRoot: string): string[] {
  const folders = listConfigFolders(root, directory);
  // Prettier reads its settings, plugins included, from here too.
  const formatted = folders.filter((folder) => existsSync(path.join(folder, "node_modules", "prettier")));
  const files = [
    ...findInConfigs(folders).map(({ file }) => file),
    ...folders.flatMap(findLoadedLinks),
    ...formatted.map((folder) => path.join(folder, "package.json")),
  ];
  const inside = files
    .flatMap((file) => [file, resolveLinks(file)])
    .flatMap(
      (file) => [root, userRoot].filter((top) => isInside(top, file)).map((top) => path.relative(top, file))[0] ?? [],
    )
    .filter((file) => !folders.includes(path.join(root, file)));
  return [...new Set(inside)];
}

/** The project's own code that OpenCode runs, in a few words each. What that imports cannot be traced. */
export function listLoadedPrograms(root: string, directory = root): string[] {
  const folders = listConfigFolders(root, directory);
  const dropped = folders
    .flatMap((folder) => ["plugin", "plugins", "tool", "tools"].map((name) => path.join(folder, ".opencode", name)))
    .flatMap(listFolder)
    .map((entry) => path.relative(root, pathOf(entry)));
  const isOwn = (file: string): boolean =>
    isInside(root, file) && !folders.includes(file) && [file, `${file}.py`].some((one) => existsSync(one));
  const configured = findInConfigs(folders).flatMap(({ file, program }) => (program && isOwn(file) ? [program] : []));
  return [...new Set([...dropped, ...configured])].map((program) => oneLine(program, 80));
}
