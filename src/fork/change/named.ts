// Finds and stamps the files that a call names, so that a change to them is seen with no snapshot.
import { readdirSync, type Stats } from "node:fs";
import path from "node:path";
import { isInside } from "../../util/paths.ts";
import { tryOr } from "../../util/try-or.ts";
import type { TreeSnapshot } from "../../workspace/changes/snapshots.ts";
import { fromRaw, stampOf, statIfPresent } from "../../workspace/files.ts";

/** Past this many named files, a snapshot of the whole tree is quicker. */
export const MOST_NAMED = 100;

/** A name in a command need not be a possible file name. */
export const statOf = (file: string): Stats | undefined => tryOr(undefined, () => statIfPresent(file));

/** Without the project's `.git`: our own store is in there, and grows during every call. */
const listEntries = (root: string, folder: string): string[] =>
  readdirSync(folder).filter((name) => folder !== root || name !== ".git");

/** The files at or below `names`, with their stamps. Undefined if there are too many. */
export function stampFiles(root: string, names: string[], most = MOST_NAMED): Map<string, string> | undefined {
  const stamps = new Map<string, string>();
  const found = new Set(names);
  for (const file of found) {
    const stats = statOf(file);
    if (stats?.isDirectory()) for (const name of listEntries(root, file)) found.add(path.join(file, name));
    else if (stats) stamps.set(file, stampOf(stats));
    if (found.size > most + names.length) return undefined;
  }
  return stamps;
}

/** What is followed by name during a call. */
export interface Watched {
  /** Their files are stored, and `stamps` has those that were there at the start. */
  names: string[];
  stamps: Map<string, string>;
  /** Those for which there is no room, each with its time of change. A folder's covers only its own entries. */
  large: Map<string, number | undefined>;
}

/** For a call that names too many files: those of them that `snapshot` lacks, such as ignored ones, as far as they fit. */
export function watchUnseen(root: string, named: string[], snapshot?: TreeSnapshot): Watched {
  const unseen = snapshot?.unseen.map((name) => path.join(root, fromRaw(name))) ?? [];
  const wanted = named.flatMap((name) => {
    const isSeenFolder = snapshot && statOf(name)?.isDirectory() && !unseen.some((one) => isInside(one, name));
    return isSeenFolder ? unseen.filter((one) => isInside(name, one)) : name;
  });
  const watched: Watched = { names: [], stamps: new Map(), large: new Map() };
  for (const name of new Set(wanted)) {
    const room = MOST_NAMED - watched.stamps.size;
    // A file that the call spells out always fits.
    const stamps = stampFiles(root, [name], named.includes(name) ? Math.max(0, room) : room);
    if (stamps) watched.names.push(name);
    else watched.large.set(name, statOf(name)?.ctimeMs);
    for (const [file, stamp] of stamps ?? []) watched.stamps.set(file, stamp);
  }
  return watched;
}
