// Where case is ignored, git goes on listing a file by the name that it had, and both names answer.
import { tryOr } from "../../util/try-or.ts";
import { fromRaw, isDue, listFolder, type RawPath, rest } from "../files.ts";

/** Equal for names that such a file system takes for one. */
export function foldName(file: RawPath): string {
  return fromRaw(file).normalize().toLowerCase();
}

/** The files, each in the case that it has on disk. One that is not there stays as it is. */
export async function spellAsOnDisk(root: string, files: Iterable<RawPath>): Promise<Set<RawPath>> {
  const folders = new Map<RawPath, { folder: RawPath; names: Map<string, RawPath[]> }>();
  const read = (folder: RawPath): Map<string, RawPath[]> =>
    tryOr(new Map(), () => Map.groupBy(listFolder(root, folder), foldName));
  const spell = (file: RawPath): RawPath => {
    const parent = file.slice(0, Math.max(0, file.lastIndexOf("/")));
    const folder = folders.get(parent)?.folder ?? (parent && spell(parent));
    if (!folders.has(parent)) folders.set(parent, { folder, names: read(folder) });
    const listed = folder + file.slice(parent.length);
    const namesakes = folders.get(parent)?.names.get(foldName(listed)) ?? [];
    // How accents are composed is git's business, by `core.precomposeUnicode`.
    const isAsListed = namesakes.some((name) => fromRaw(name).normalize() === fromRaw(listed).normalize());
    return isAsListed ? listed : (namesakes.at(-1) ?? listed);
  };
  const spelled = new Set<RawPath>();
  for (const file of files) {
    spelled.add(spell(file));
    if (isDue()) await rest();
  }
  return spelled;
}
