// What OpenCode loads or runs from a project by itself. Writing one of these is as good as running a command.

import { type Dirent, existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { findNamedFiles } from "../../host/named-files.ts";
import { listConfigFolders, OPENCODE_FILES, OPENCODE_FOLDERS } from "../../host/project-files.ts";
import { matches } from "../../host/wildcards.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { oneLine } from "../../util/text.ts";
import { tryOr } from "../../util/try-or.ts";

/** Formatters and language servers come from these, and git runs what its own folder names. */
const PROGRAM_FOLDERS = [".git", "node_modules", "venv", "site-packages", "vendor/bin", ".cargo", ".yarn"];

/** Code that a formatter or language server runs, or settings that can name some. */
const PROGRAM_FILES = [
  ...["tui.json*", "pyvenv.cfg", "bunfig.toml", ".npmrc", ".prettierrc*", ".eslintrc*"],
  ...["prettier", "eslint", "oxlint", "oxfmt", "svelte", "astro"].map((tool) => `${tool}.config.*`),
  ...[".rubocop.yml", ".standard.yml", ".formatter.exs", "mix.exs", "build.rs", "rust-toolchain*", "build.gradle*"],
];

/** Permission patterns that hold in any folder, however the host writes a path. */
export const LOADED_ANYWHERE = [
  ...[...OPENCODE_FILES, ...PROGRAM_FILES, ".git"].map((name) => `*${name}`),
  ...[...OPENCODE_FOLDERS, ...PROGRAM_FOLDERS].map((name) => `*${name}/*`),
];

const NOT_SEARCHED = new Set(["node_modules", "worktrees"]);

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
    ...findNamedFiles(folders).map(({ file }) => file),
    ...folders.flatMap(findLoadedLinks),
    ...formatted.map((folder) => path.join(folder, "package.json")),
  ];
  const toRelative = (file: string): string[] => {
    const top = [root, userRoot].find((one) => isInside(one, file));
    return top ? [path.relative(top, file)] : [];
  };
  const inside = files.flatMap((file) => [file, resolveLinks(file)]).flatMap(toRelative);
  return [...new Set(inside)].filter((file) => !folders.includes(path.join(root, file)));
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
  const configured = findNamedFiles(folders).flatMap(({ file, program }) => (program && isOwn(file) ? [program] : []));
  return [...new Set([...dropped, ...configured])].map((program) => oneLine(program, 80));
}
