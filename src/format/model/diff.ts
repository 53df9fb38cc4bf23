import { DIFF_BYTES } from "../../fork/change/diff.ts";
import { type FilePatches, joinPatches } from "../../fork/change/patches.ts";
import { escapeTags } from "../../util/tags.ts";
import { oneLine, plural } from "../../util/text.ts";
import type { FileChange } from "../../workspace/types.ts";

const DIFF_LINES = 1500;
const LISTED = 100;

function formatFile({ path, oldPath, status, added, removed, binary }: FileChange): string {
  const size = binary ? "binary" : `+${added} -${removed}`;
  return oneLine(`${status} ${oldPath ? `${oldPath} -> ` : ""}${path} (${size})`, 140);
}

/** `notes` go between the list of files and their patches. */
export function formatDiff(title: string, diff: FilePatches, notes: string[] = []): string {
  const { files } = diff;
  if (files.length === 0) return escapeTags([`${title}: no changes`, ...notes].join("\n"));
  const list = files.slice(0, LISTED).map(formatFile);
  if (files.length > LISTED) list.push(`and ${files.length - LISTED} more`);
  const patches = joinPatches(diff, DIFF_BYTES, DIFF_LINES);
  return escapeTags([`${title}: ${plural(files.length, "file")}`, ...list, ...notes, "", patches].join("\n"));
}
