import text from "../../../prompts/files.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { listSome, oneLine } from "../../util/text.ts";
import { MAX_FILE_BYTES, MAX_FILES, MAX_LINE_LENGTH, MAX_LINES, MAX_TOTAL_BYTES } from "./limits.ts";
import type { Skip, SkipReason } from "./types.ts";

const NAMED = 20;
const phrase = loadPhrases(text);

function explain(reason: SkipReason): string {
  return phrase(reason, {
    files: MAX_FILES,
    lines: MAX_LINES,
    characters: MAX_LINE_LENGTH,
    fileKb: MAX_FILE_BYTES / 1024,
    totalKb: MAX_TOTAL_BYTES / 1024,
  });
}

/** A file's name must not be able to open or close a tag of the message around it. */
function showName(name: string): string {
  return oneLine(name, 160).replaceAll("<", "‹").replaceAll(">", "›");
}

function describeOne({ name, reason, count }: Skip): string {
  const values = { name: showName(name), reason: explain(reason), count: count ?? 1 };
  return phrase(count === undefined ? "one" : "group", values);
}

/** For the fork and the parent alike: the first twenty by name, then counts by reason. Empty when there are none. */
export function describeSkips(all: readonly Skip[]): string {
  const skips = all.filter(({ encoding }) => !encoding);
  const counts = new Map<SkipReason, number>();
  for (const { reason, count = 1 } of skips.slice(NAMED)) counts.set(reason, (counts.get(reason) ?? 0) + count);
  const rest = [...counts].map(([reason, count]) => phrase("more", { count, reason: explain(reason) }));
  const guessed = all.flatMap(({ name, encoding }) => (encoding ? [`${showName(name)} (${encoding})`] : []));
  return [
    ...(skips.length > 0 ? [phrase("heading"), ...skips.slice(0, NAMED).map(describeOne), ...rest] : []),
    ...(guessed.length > 0 ? [phrase("guessed-encoding", { names: listSome(guessed, NAMED) })] : []),
  ].join("\n");
}
