// Where case is ignored, git goes on listing a file by the name that it had, and both names answer.
import { tryOr } from "../../util/try-or.ts";
import { fromRaw, isDue, listFolder, type RawPath, rest } from "../files.ts";

/** Equal for names that such a file system takes for one. */
export function foldName(file: RawPath): string {
  return fromRaw(file).normalize().toLowerCase();
}

/** The files, each in the case that it has on disk. One that is not there stays as it is. */
export async function spellAsOnDisk(root: string, files: Iterable<RawPath>): Promise<Set<RawPath>> {
  const folders = new Map<RawPath, Map<string, RawPath[]>>();
  const spell = (file: RawPath): RawPath => {
    const slash = file.lastIndexOf("/");
    const folder = slash < 0 ? "" : spell(file.slice(0, slash));
    const list = (): RawPath[] => tryOr([], () => listFolder(root, folder));
    if (!folders.has(folder)) folders.set(folder, Map.groupBy(list(), foldName));
    const listed = folder + file.slice(Math.max(0, slash));
    const namesakes = folders.get(folder)?.get(foldName(listed)) ?? [];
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
