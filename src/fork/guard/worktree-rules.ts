import { existsSync } from "node:fs";
import path from "node:path";
import type { Host } from "../../host/host.ts";
import { ALLOW_ALL, type Rule, stricter } from "../../host/rules.ts";
import { covers, intersect, matches } from "../../host/wildcards.ts";
import { movePaths } from "../../util/move-paths.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import type { WorktreeRoots } from "../worktree.ts";
import { LOADED_ANYWHERE, listLoadedPaths } from "./loaded-files.ts";

/** As macOS and Windows compare names. */
const foldCase = (name: string): string => name.normalize("NFC").toUpperCase().toLowerCase();

/** Edit patterns for what OpenCode loads or runs in a worktree. `host` may be the user's directory's, or the worktree's. */
export function findLoadedPatterns(host: Host, { root, userRoot }: WorktreeRoots): string[] {
  const directory = path.join(root, path.relative(host.root, host.directory));
  const named = listLoadedPaths(root, directory, userRoot)
    .map((file) => host.permissionPath(path.join(host.root, file.replace(/\*\*\/|[[{].*/g, "*"))))
    .flatMap((file) => [file, `${file}.*`, `${file}/*`])
    .filter((pattern) => !LOADED_ANYWHERE.some((wide) => covers(wide, pattern)));
  return [...new Set([...LOADED_ANYWHERE, ...named].flatMap((pattern) => [pattern, foldCase(pattern)]))];
}

const asksToEdit = ({ action, permission }: Rule): boolean => action === "ask" && matches(permission, "edit");

/** The rules that let through the edits that `rule` asks about, except those to `loaded` files. */
function letEditsThrough(rule: Rule, loaded: string[]): Rule[] {
  if (loaded.some((pattern) => covers(pattern, rule.pattern))) return [];
  const overlaps = loaded.map((pattern) => intersect(rule.pattern, pattern));
  if (overlaps.includes(undefined)) return [];
  return [
    { permission: "edit", pattern: rule.pattern, action: "allow" },
    ...overlaps.flatMap((patterns = []) =>
      patterns.map((pattern): Rule => ({ permission: "edit", pattern, action: "ask" })),
    ),
  ];
}

/**
 * In its own worktree an attempt edits without asking, since the apply asks instead. That is too late for what OpenCode
 * loads or runs, which keeps its rule. Denials hold, under the worktree's path too, and file tools reach neither the
 * user's tree nor anything else outside.
 */
export function confineRules(host: Host, rules: Rule[], worktree: WorktreeRoots): Rule[] {
  const { root, userRoot } = worktree;
  const moved = rules.flatMap((rule) => {
    // A `*` may stand for nothing, so a path may begin right after one.
    const pattern = rule.pattern.replace(/[^*]+/g, (piece) => movePaths(piece, userRoot, root));
    return pattern === rule.pattern ? [rule] : [rule, { ...rule, pattern }];
  });
  const loaded = moved.some(asksToEdit) ? findLoadedPatterns(host, worktree) : [];
  const unasked = moved.flatMap((rule) => (asksToEdit(rule) ? [rule, ...letEditsThrough(rule, loaded)] : [rule]));
  return stricter(unasked, [
    ALLOW_ALL,
    ...host.outsidePatterns.map((pattern): Rule => ({ permission: "edit", pattern, action: "deny" })),
    { permission: "external_directory", pattern: `${userRoot}/*`, action: "deny" },
  ]);
}

/**
 * Inherited context invites paths in the user's tree, and a tracked symlink can lead there too. A folder beside the tree
 * is linked beside the worktree, and gets its real path, which is the one that the rules know.
 */
export function redirect(file: string, directory: string, { root, userRoot }: WorktreeRoots): string {
  const given = path.resolve(directory, file);
  const target = resolveLinks(given);
  if (isInside(root, target)) return file;
  if (isInside(userRoot, target)) return path.join(root, path.relative(userRoot, target));
  return isInside(path.dirname(root), given) && !isInside(root, given) ? target : file;
}

/** Rules go by name, so a `loaded` file that is reached through a link, or in other letter case, is given its own. */
export function nameLoadedFile(host: Host, file: string, { root }: WorktreeRoots, loaded: string[]): string {
  const given = path.resolve(host.directory, file);
  const target = resolveLinks(given);
  if (!isInside(root, target)) return file;
  const ignoresCase = existsSync(path.join(root, ".GIT"));
  const folded = ignoresCase ? [path.join(root, foldCase(path.relative(root, target)))] : [];
  const isLoaded = (name: string): boolean => loaded.some((pattern) => matches(pattern, host.permissionPath(name)));
  return isLoaded(given) ? file : ([target, ...folded].find(isLoaded) ?? file);
}
