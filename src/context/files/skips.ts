// The limits on preloaded files, and how what was left out is told.
import text from "../../../prompts/files.md" with { type: "text" };
import { loadPhrases } from "../../util/prompts.ts";
import { listSome, oneLine } from "../../util/text.ts";

const say = loadPhrases(text);
const NAMED = 20;

/** The first three are the host's own limits on one Read. `characters` is for one line. */
export const LIMITS = { lines: 2000, characters: 2000, fileKb: 50, files: 50, totalKb: 200 };

type BadName = "missing" | "no-match" | "bad-glob" | "bad-range" | "past-end";
type Refused = "outside" | "denied" | "special" | "binary" | "unknown-encoding" | "unreadable";
type OverLimit = "too-deep" | "file-limit" | "byte-limit" | "reference-limit";
type Cut = "cut-bytes" | "cut-lines" | "cut-long-lines" | "cut-listing";
/** Each is a section of prompts/files.md. */
export type SkipReason = BadName | Refused | OverLimit | Cut | "guessed-encoding";

/** Something left out, loaded only in part, or perhaps decoded wrongly. */
export interface Skip {
  name: string;
  reason: SkipReason;
  /** Set when this stands for that many, such as the rest of a glob's matches. */
  count?: number;
  encoding?: string;
}

/** A file's name must not be able to open or close a tag of the message around it. */
const showName = (name: string): string => oneLine(name, 160).replaceAll("<", "‹").replaceAll(">", "›");

function describeOne({ name, reason, count }: Skip): string {
  return say(count ? "group" : "one", { name: showName(name), reason: say(reason, LIMITS), count: count ?? 1 });
}

/** For the fork and the parent alike: the first twenty by name, then counts by reason. Empty when there are none. */
export function describeSkips(all: readonly Skip[]): string {
  const skips = all.filter(({ encoding }) => !encoding);
  const counts = new Map<SkipReason, number>();
  for (const { reason, count = 1 } of skips.slice(NAMED)) counts.set(reason, (counts.get(reason) ?? 0) + count);
  const rest = [...counts].map(([reason, count]) => say("more", { count, reason: say(reason, LIMITS) }));
  const guessed = all.flatMap(({ name, encoding }) => (encoding ? [`${showName(name)} (${encoding})`] : []));
  return [
    ...(skips.length > 0 ? [say("heading"), ...skips.slice(0, NAMED).map(describeOne), ...rest] : []),
    ...(guessed.length > 0 ? [say("guessed-encoding", { names: listSome(guessed, NAMED) })] : []),
  ].join("\n");
}
