// The user's work in a text file is the hunks of `git diff -U0` from its committed version. An attempt has taken a hunk
// away if its place is as committed again, or if it is no stub and `git diff --word-diff` removes most of its words.
import { storeBlob } from "../git/objects.ts";
import { runGit } from "../git/run.ts";
import { inStore } from "../git/store.ts";
import type { Repo } from "../types.ts";

/** A stub or a short note is there to be replaced. */
const MAX_STUB_LINES = 2;
/** An edit, such as a rename through every line, removes fewer. Other text has a few in common by chance. */
const MOST_WORDS = 0.75;

/** Replaces lines `start` to `end` of the committed file, counted from 0 and without `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** One file's lines, each with its line break, one character a byte. */
export type Lines = Record<"committed" | "users" | "attempts", string[]>;

export interface Comparison {
  repo: Repo;
  /** The attempt's history no longer leads through its base. It never saw the user's hunks, so it edited none. */
  wasReset: boolean;
}

export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Blank lines and lone brackets turn up anywhere. */
const hasText = (line: string): boolean => /[\w\x80-\xff]/.test(line);
const countWords = (lines: string[]): number => lines.join("\n").match(/[a-z0-9\x80-\xff]+/gi)?.length ?? 0;

/** How many more times a line occurs in `a` than in `b`. How it ends does not count. */
function makeSurplus(a: string[], b: string[]): (line: string) => number {
  const counts = new Map<string, number>();
  for (const line of a) counts.set(line.trimEnd(), (counts.get(line.trimEnd()) ?? 0) + 1);
  for (const line of b) counts.set(line.trimEnd(), (counts.get(line.trimEnd()) ?? 0) - 1);
  return (line) => counts.get(line.trimEnd()) ?? 0;
}

/** The lines with text that the user added and the attempt lacks, and whether any line added or removed is undone. */
export function findUndoneLines({ committed, users, attempts }: Lines): { lost: string[]; isAny: boolean } {
  const [added, dropped] = [makeSurplus(users, committed), makeSurplus(users, attempts)];
  const lost = users.filter((line) => hasText(line) && added(line) > 0 && dropped(line) > 0);
  return { lost, isAny: [...users, ...committed].some((line) => added(line) * dropped(line) > 0) };
}

async function diffBlobs(repo: Repo, flags: string[], ids: string[]): Promise<string> {
  return (await runGit(["diff", "--text", ...flags, ...ids], inStore(repo))).stdout.toString("latin1");
}

/** From one blob, or none, to another, which holds `lines`. */
export async function readHunks(repo: Repo, old: string | undefined, id: string, lines: string[]): Promise<Hunk[]> {
  if (!old) return [{ start: 0, end: 0, lines }];
  const patch = await diffBlobs(repo, ["-U0", "--ignore-cr-at-eol"], [old, id]);
  return [...patch.matchAll(/^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/gm)].map((match) => {
    const [from = 0, removed = 1, to = 0, added = 1] = match.slice(1).map((figure) => Number(figure ?? 1));
    const start = removed === 0 ? from : from - 1;
    return { start, end: start + removed, lines: added === 0 ? [] : lines.slice(to - 1, to - 1 + added) };
  });
}

async function countRemovedWords(repo: Repo, from: string[], to: string[]): Promise<number> {
  const ids = await Promise.all([from, to].map((lines) => storeBlob(repo, Buffer.from(lines.join(""), "latin1"))));
  const patch = await diffBlobs(repo, ["--word-diff=porcelain", "--word-diff-regex=[^[:space:][:punct:]]+"], ids);
  return countWords(patch.slice(patch.indexOf("\n@@")).match(/^-[^\n]*/gm) ?? []);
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

async function findTaken(file: Lines, mine: Hunk[], theirs: Hunk[], { repo, wasReset }: Comparison): Promise<Hunk[]> {
  const dropped = makeSurplus(file.users, file.attempts);
  const listGone = (hunk: Hunk): string[] => hunk.lines.filter((line) => dropped(line) > 0);
  const isBack = ({ start, end }: Hunk): boolean => file.committed.slice(start, end).some((line) => dropped(line) < 0);
  const changed = mine.filter((hunk) => (hunk.lines.length > 0 ? listGone(hunk).length > 0 : isBack(hunk)));
  if (wasReset) return changed;
  const isMostOf = (hunk: Hunk, words: number): boolean => words >= countWords(hunk.lines) * MOST_WORDS;
  const taken = changed.filter((hunk) => !theirs.some((other) => replaces(other, hunk)));
  const isHalfGone = (hunk: Hunk): boolean =>
    changed.includes(hunk) && listGone(hunk).filter(hasText).length >= hunk.lines.filter(hasText).length / 2;
  // With one hunk reverted and half of every other gone, the whole file was restored, stubs and all.
  if (taken.length > 0 && mine.every((hunk) => taken.includes(hunk) || isHalfGone(hunk))) return mine;
  const isMuchGone = (hunk: Hunk): boolean => isHalfGone(hunk) || isMostOf(hunk, countWords(listGone(hunk)));
  const replaced = changed.filter((hunk) => !taken.includes(hunk) && isMuchGone(hunk));
  for (const hunk of replaced.filter(({ lines }) => lines.filter(hasText).length > MAX_STUB_LINES)) {
    const replacement = theirs.flatMap((other) => (replaces(other, hunk) ? other.lines : []));
    if (isMostOf(hunk, await countRemovedWords(repo, hunk.lines, replacement))) taken.push(hunk);
  }
  return taken;
}

/**
 * The attempt's lines with the hunks that it took away, or the user's if they clash. Undefined if it took none.
 * Not by git's merge, to which edits of neighbouring lines are a conflict.
 */
export async function putBackLines(
  file: Lines,
  mine: Hunk[],
  theirs: Hunk[],
  comparison: Comparison,
): Promise<string[] | undefined> {
  const { committed, users } = file;
  const taken = await findTaken(file, mine, theirs, comparison);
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
