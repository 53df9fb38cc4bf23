import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { isInside, toPosix } from "../../util/paths.ts";
import { listSome, oneLine } from "../../util/text.ts";
import type { FileChange, Repo } from "../../workspace/types.ts";

type Changed = Pick<FileChange, "path" | "oldPath">;

const covers = (name: string, { path: file, oldPath }: Changed): boolean =>
  [file, oldPath].some((one) => name === "." || one === name || one?.startsWith(`${name}/`));

/** Names as results give them, from the top of the repository. One may also be absolute, or start where OpenCode did. */
export function toRepoPaths({ root, prefix }: Repo, names: string[], changed: Changed[]): string[] {
  const relate = (from: string, name: string): string => {
    const file = path.resolve(root, from, name);
    return isInside(root, file) ? toPosix(path.relative(root, file)) || (name && ".") : name;
  };
  return names.map((name) => {
    if (/^[./]+$/.test(name)) return relate(prefix, name);
    // No result writes `./`, so that is the user's own folder first.
    const starts = name.startsWith("./") ? [prefix, ""] : ["", prefix];
    const readings = [...starts.map((from) => relate(from, name)), relate(prefix, name.replace(/^@/, ""))];
    return readings.find((reading) => changed.some((file) => covers(reading, file))) ?? name;
  });
}

/** Those of `changed` that are named. A name that matches none is refused, in a sentence that `title` starts. */
export function pickFiles<File extends Changed>(repo: Repo, given: string[], changed: File[], title: string): File[] {
  const names = toRepoPaths(repo, given, changed);
  const unknown = names.filter((name) => !changed.some((file) => covers(name, file)));
  if (unknown.length === 0) return changed.filter((file) => names.some((name) => covers(name, file)));
  const known = changed.map((file) => file.path);
  const message = `${title} does not change ${listSome(unknown, 10)}. It changes ${listSome(known, 20) || "nothing"}.`;
  throw new Refusal(oneLine(message, 3000), "not-found");
}
