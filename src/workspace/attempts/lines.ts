// The user's work in a file is the hunks of `git diff` from its committed version. This finds those that an attempt
// took away, and puts them back.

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

/** A stub or a short note is there to be replaced. */
const MAX_REPLACEABLE_LINES = 2;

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

/** Blank lines and lone brackets turn up anywhere. */
export function hasText(line: string): boolean {
  return /[\w\x80-\xff]/.test(line);
}

/** How many more times a line occurs in `a` than in `b`. How it ends does not count. */
export function makeSurplus(a: string[], b: string[]): (line: string) => number {
  const counts = new Map<string, number>();
  for (const line of a) counts.set(line.trimEnd(), (counts.get(line.trimEnd()) ?? 0) + 1);
  for (const line of b) counts.set(line.trimEnd(), (counts.get(line.trimEnd()) ?? 0) - 1);
  return (line) => counts.get(line.trimEnd()) ?? 0;
}

/** Whether both cannot be carried out. Two insertions at one place can, one after the other. */
function clashes(a: Hunk, b: Hunk): boolean {
  return a.start < b.end && b.start < a.end;
}

/** Whether the attempt has lines of its own where `mine` was. */
function replaces(theirs: Hunk, mine: Hunk): boolean {
  const isBeside = mine.start === mine.end && (theirs.start === mine.start || theirs.end === mine.start);
  return clashes(mine, theirs) || (isBeside && theirs.lines.length > theirs.end - theirs.start);
}

interface Judgement {
  /** The attempt never saw the user's hunks, so nothing was a mere edit of them. */
  wasReset: boolean;
  isRewrite(lines: string[], replacement: string[]): Promise<boolean>;
}

/** A hunk is taken away if its place is as committed again, or if it is no stub and other text stands in its place. */
async function findTaken(versions: Versions, mine: Hunk[], theirs: Hunk[], judgement: Judgement): Promise<Hunk[]> {
  const dropped = makeSurplus(versions.users, versions.attempts);
  const changed = mine.filter(({ start, end, lines }) =>
    lines.length > 0
      ? lines.some((line) => dropped(line) > 0)
      : versions.committed.slice(start, end).some((line) => dropped(line) < 0),
  );
  if (judgement.wasReset) return changed;
  const reverted = new Set(changed.filter((hunk) => !theirs.some((other) => replaces(other, hunk))));
  const isLost = ({ lines }: Hunk): boolean => {
    const text = lines.filter(hasText);
    return text.filter((line) => dropped(line) > 0).length >= text.length / 2;
  };
  const lost = changed.filter((hunk) => reverted.has(hunk) || isLost(hunk));
  // With one hunk reverted and all the others lost, the whole file was restored, stubs and all.
  if (reverted.size > 0 && lost.length === mine.length) return mine;
  const taken = [...reverted];
  for (const hunk of lost) {
    if (reverted.has(hunk) || hunk.lines.filter(hasText).length <= MAX_REPLACEABLE_LINES) continue;
    const replacement = theirs.flatMap((other) => (replaces(other, hunk) ? other.lines : []));
    if (await judgement.isRewrite(hunk.lines, replacement)) taken.push(hunk);
  }
  return taken;
}

/** The attempt's lines with the hunks that it took away, or the user's if they clash. Undefined if it took none. */
export async function putBackLines(
  versions: Versions,
  mine: Hunk[],
  theirs: Hunk[],
  judgement: Judgement,
): Promise<string[] | undefined> {
  const { committed, users } = versions;
  const taken = await findTaken(versions, mine, theirs, judgement);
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
