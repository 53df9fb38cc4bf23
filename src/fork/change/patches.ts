import pLimit from "p-limit";
import { byteLength, headBytes, oneLine, plural } from "../../util/text.ts";
import { readPatch } from "../../workspace/git/diff.ts";
import type { FileChange, Patch, Repo } from "../../workspace/types.ts";

const MOST_FILES = 60;
const CUT = "[the rest of this file's diff is cut]\n";

/** Splits `total` so that small items get all they need, and large ones share the rest equally. */
export function shareFairly(needs: number[], total: number): number[] {
  const shares = needs.map(() => 0);
  const smallestFirst = [...needs.entries()].sort(([, a], [, b]) => a - b);
  let left = total;
  for (const [rank, [index, need]] of smallestFirst.entries()) {
    shares[index] = Math.min(need, Math.floor(left / (needs.length - rank)));
    left -= shares[index];
  }
  return shares;
}

export interface FilePatches {
  files: FileChange[];
  /** For the first files only. */
  patches: string[];
  /** Those of them that `read` rules protect, and those whose patch was too long to read. */
  unreadable: string[];
  cut: string[];
}

/** A shell command can change a file that `read` rules protect. Its diff must not show a model the content. */
export async function readFilePatches(
  repo: Repo,
  [from, to]: [string, string],
  files: FileChange[],
  maxBytes: number,
  mayRead: (path: string) => boolean,
): Promise<FilePatches> {
  const first = files.slice(0, MOST_FILES);
  const unreadable = first.filter(({ path, oldPath = path }) => !mayRead(path) || !mayRead(oldPath));
  const read = await pLimit(4).map(first, async (file): Promise<Patch> => {
    if (!unreadable.includes(file)) return readPatch(repo, from, to, { file, maxBytes: maxBytes * 2 });
    return { text: `[${oneLine(file.path)}: not shown, since the read permission does not allow it]\n`, cut: false };
  });
  return {
    files,
    patches: read.map(({ text, cut }) => (cut ? text + CUT : text)),
    unreadable: unreadable.map(({ path }) => path),
    cut: first.filter((_, index) => read[index]?.cut).map(({ path }) => path),
  };
}

function cutPatch(patch: string, bytes: number, lines: number): string {
  const kept = headBytes(patch, bytes)
    .split("\n", lines + 1)
    .join("\n");
  return kept.length === patch.length ? patch : kept.slice(0, kept.lastIndexOf("\n") + 1) + CUT;
}

/** No one file, such as a lock file, crowds out the others. */
export function fitPatches({ patches }: FilePatches, maxBytes: number, maxLines = Infinity): string[] {
  const bytes = shareFairly(patches.map(byteLength), maxBytes);
  const lines = shareFairly(
    patches.map((patch) => patch.split("\n").length),
    maxLines,
  );
  return patches.map((patch, index) => cutPatch(patch, bytes[index] ?? 0, lines[index] ?? 0));
}

export function joinPatches(found: FilePatches, maxBytes: number, maxLines = Infinity): string {
  const omitted = found.files.length - found.patches.length;
  const shown = fitPatches(found, maxBytes, maxLines);
  return shown.join("") + (omitted > 0 ? `[${plural(omitted, "more file")} not shown]\n` : "");
}
