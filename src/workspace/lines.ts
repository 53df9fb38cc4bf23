// Tells, line by line, an attempt that edited the user's uncommitted lines from one that dropped them.

/** Replaces lines `start` to `end` of the committed file, counted from 0 and without `end`. */
export interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** One file's lines, each with its line break. */
export interface Versions {
  committed: string[];
  users: string[];
  attempts: string[];
}

/** A stub or a one-line note is there to be replaced. Longer text that leaves no trace was not edited, but lost. */
const REWRITE = { minLines: 3, maxWordsKept: 0.25 };
/** Shorter text may turn up elsewhere by chance. */
const MIN_MOVED_CHARACTERS = 20;

export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Reads the hunk headers of a diff without context, whose new side is `lines`. */
export function parseHunks(patch: string, lines: string[]): Hunk[] {
  return [...patch.matchAll(/^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/gm)].map((match) => {
    const [from = 0, removed = 1, to = 0, added = 1] = match.slice(1).map((figure) => Number(figure ?? 1));
    const start = removed === 0 ? from : from - 1;
    return { start, end: start + removed, lines: added === 0 ? [] : lines.slice(to - 1, to - 1 + added) };
  });
}

const isTelling = (line: string): boolean => /[\w\x80-\xff]/.test(line);

/** How many more times a line occurs in `a` than in `b`. How it ends does not count. */
function makeSurplus(a: string[], b: string[]): (line: string) => number {
  const counts = new Map<string, number>();
  for (const line of a) counts.set(line.trimEnd(), (counts.get(line.trimEnd()) ?? 0) + 1);
  for (const line of b) counts.set(line.trimEnd(), (counts.get(line.trimEnd()) ?? 0) - 1);
  return (line) => counts.get(line.trimEnd()) ?? 0;
}

/** The share of the user's own lines that the attempt's version still has. */
export function measureKept({ committed, users, attempts }: Versions): number {
  const [added, dropped] = [makeSurplus(users, committed), makeSurplus(users, attempts)];
  const own = users.filter((line) => isTelling(line) && added(line) > 0);
  return own.length === 0 ? 1 : own.filter((line) => dropped(line) <= 0).length / own.length;
}

/** A quick test that clears most files: every line that the user added is still there, and none they removed is back. */
export function keepsAllLines({ committed, users, attempts }: Versions): boolean {
  const [added, dropped] = [makeSurplus(users, committed), makeSurplus(users, attempts)];
  return [...users, ...committed].every((line) => added(line) * dropped(line) <= 0);
}

/** Whether the user's own lines that this file has lost are all among `elsewhere`, as after a refactoring. */
export function hasMoved({ committed, users, attempts }: Versions, elsewhere: ReadonlySet<string>): boolean {
  const [added, dropped] = [makeSurplus(users, committed), makeSurplus(users, attempts)];
  const lost = users
    .filter((line) => isTelling(line) && added(line) > 0 && dropped(line) > 0)
    .map((line) => line.trim());
  return lost.join("").length >= MIN_MOVED_CHARACTERS && lost.every((line) => elsewhere.has(line));
}

function isRewritten(lines: string[], replacement: string[]): boolean {
  const listWords = (some: string[]): Set<string> => new Set(some.join("").match(/[\w\x80-\xff]+/g));
  const words = listWords(lines);
  const kept = words.intersection(listWords(replacement));
  return lines.filter(isTelling).length >= REWRITE.minLines && kept.size < words.size * REWRITE.maxWordsKept;
}

const isInsertion = ({ start, end }: Hunk): boolean => start === end;

/** Whether both cannot be carried out. Two insertions at one place can, one after the other. */
function clashes(a: Hunk, b: Hunk): boolean {
  return a.start < b.end && b.start < a.end;
}

/** Whether `theirs` may be an edit of what `mine` wrote. */
function touches(mine: Hunk, theirs: Hunk): boolean {
  if (clashes(mine, theirs)) return true;
  const isBeside = isInsertion(mine) && (theirs.start === mine.start || theirs.end === mine.start);
  return isBeside && theirs.lines.length > theirs.end - theirs.start;
}

/**
 * The attempt's lines with those of the user's hunks that it dropped, or undefined if it dropped none. Where that
 * cannot be done, the user's lines. `hasLeft` says that the attempt threw its base away, so nothing was a mere edit.
 */
export function putBackLines(versions: Versions, mine: Hunk[], theirs: Hunk[], hasLeft: boolean): string[] | undefined {
  const { committed, users, attempts } = versions;
  const dropped = makeSurplus(users, attempts);
  const lost = mine.filter(({ start, end, lines }) => {
    const all = lines.length > 0 ? lines : committed.slice(start, end);
    const sample = all.some(isTelling) ? all.filter(isTelling) : all;
    const undone = sample.filter((line) => (lines.length > 0 ? dropped(line) > 0 : dropped(line) < 0)).length;
    // The attempt may have written some of the same lines itself.
    return undone >= (hasLeft ? 1 : sample.length / 2);
  });
  const findEdits = (hunk: Hunk): Hunk[] => theirs.filter((other) => touches(hunk, other));
  const isReverted = (hunk: Hunk): boolean => findEdits(hunk).length === 0;
  const isRestored = hasLeft || (lost.length === mine.length && lost.some(isReverted));
  const taken = lost.filter(
    (hunk) =>
      isRestored ||
      isReverted(hunk) ||
      isRewritten(
        hunk.lines,
        findEdits(hunk).flatMap(({ lines }) => lines),
      ),
  );
  if (taken.length === 0) return undefined;
  if (committed.length === 0 || taken.some((hunk) => theirs.some((other) => clashes(hunk, other)))) return users;
  const parts: string[][] = [];
  let at = 0;
  for (const { start, end, lines } of [...taken, ...theirs].sort((a, b) => a.start - b.start || a.end - b.end)) {
    parts.push(committed.slice(at, start), lines);
    at = end;
  }
  const merged = [...parts, committed.slice(at)].flat();
  return merged.map((line, number) => (line.endsWith("\n") || number === merged.length - 1 ? line : `${line}\n`));
}
