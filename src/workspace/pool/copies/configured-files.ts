// The project's files that OpenCode's config names, which a worktree needs even if git ignores them.
import { homedir } from "node:os";
import path from "node:path";
import { parse } from "jsonc-parser";
import { z } from "zod";
import { listConfigFolders, readConfigs } from "../../../host/project-files.ts";
import { isInside } from "../../../util/paths.ts";
import type { Repo } from "../../types.ts";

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

/**
 * The files, folders and globs in the repository that the global or project config names: instructions, skills, local
 * plugins and `{file:…}` values. They are relative to the root.
 */
function listConfiguredPatterns(repo: Repo): string[] {
  const folders = listConfigFolders(repo.root, path.resolve(repo.root, repo.prefix));
  const patterns: string[] = [];
  const add = (bases: string[], names: string[]): void => {
    for (const name of names.filter((one) => !/^\w+:\/\//.test(one))) {
      const expanded = name.replace(/^~(?=\/)/, homedir());
      patterns.push(...bases.map((base) => path.resolve(base, expanded)));
    }
  };
  for (const { folder, text } of readConfigs(folders)) {
    const { instructions, skills, plugin, plugins } = Config.parse(parse(text));
    // OpenCode looks for these in every folder from the opened one up to the root.
    add(folders, [...instructions, ...skills]);
    const inserted = [...text.matchAll(/\{file:([^}]+)\}/g)].flatMap((match) => match[1] ?? []);
    add([folder], [...inserted, ...[...plugin, ...plugins].filter((name) => /^\.\.?\//.test(name))]);
  }
  const inside = patterns.filter((pattern) => pattern !== repo.root && isInside(repo.root, pattern));
  return [...new Set(inside.map((pattern) => path.relative(repo.root, pattern)))];
}

/** The files and folders that those patterns match now. */
export async function findConfiguredFiles(repo: Repo): Promise<string[]> {
  const patterns = listConfiguredPatterns(repo);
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
