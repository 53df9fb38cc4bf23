import path from "node:path";
import { isInside, toPosix } from "../../util/paths.ts";
import type { FileChange, Repo } from "../../workspace/index.ts";

export const covers = (name: string, { path: file, oldPath }: Pick<FileChange, "path" | "oldPath">): boolean =>
  [file, oldPath].some((one) => one === name || one?.startsWith(`${name}/`));

/** Names as results give them, from the top of the repository. One may also be absolute, or start where OpenCode did. */
export function toRepoPaths(
  { root, prefix }: Repo,
  names: string[],
  changed: Pick<FileChange, "path" | "oldPath">[],
): string[] {
  const relate = (from: string, name: string): string => {
    const file = path.resolve(root, from, name);
    return isInside(root, file) ? toPosix(path.relative(root, file)) : name;
  };
  return names.map((name) => {
    const readings = [relate("", name), relate(prefix, name), relate(prefix, name.replace(/^@/, ""))];
    return readings.find((reading) => changed.some((file) => covers(reading, file))) ?? name;
  });
}
