// Where case is ignored, git goes on listing a file by the name that it had, and both names answer.
import { fromRaw, isDue, listFolder, type RawPath, rest } from "../files.ts";

/** Equal for names that such a file system takes for one. */
export function foldName(file: RawPath): string {
  return fromRaw(file).normalize().toLowerCase();
}

/** The files, each in the case that it has on disk. One that is not there stays as it is. */
export async function spellAsOnDisk(root: string, files: Iterable<RawPath>): Promise<Set<RawPath>> {
  const folders = new Map<RawPath, RawPath[]>();
  const present = new Set<RawPath>();
  const byFoldedName = new Map<RawPath, Map<string, RawPath>>();
  const read = (folder: RawPath): RawPath[] => {
    try {
      return listFolder(root, folder);
    } catch {
      return [];
    }
  };
  const spell = (file: RawPath): RawPath => {
    if (present.has(file)) return file;
    const slash = file.lastIndexOf("/");
    const folder = slash < 0 ? "" : spell(file.slice(0, slash));
    if (!folders.has(folder)) {
      folders.set(folder, read(folder));
      for (const child of folders.get(folder) ?? []) present.add(child);
    }
    const listed = folder + file.slice(Math.max(0, slash));
    if (present.has(listed)) return listed;
    const names = byFoldedName.get(folder) ?? new Map(folders.get(folder)?.map((child) => [foldName(child), child]));
    byFoldedName.set(folder, names);
    const found = names.get(foldName(listed)) ?? listed;
    // How accents are composed is git's business, by `core.precomposeUnicode`.
    return fromRaw(found).normalize() === fromRaw(listed).normalize() ? listed : found;
  };
  const spelled = new Set<RawPath>();
  for (const file of files) {
    spelled.add(spell(file));
    if (isDue()) await rest();
  }
  return spelled;
}
