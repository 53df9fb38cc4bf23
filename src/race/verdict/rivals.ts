// Runs each passing candidate with the test files of the others, while the time allows.
import { couldNotLoad } from "../../util/excerpt.ts";
import { elide, formatDuration, oneLine } from "../../util/text.ts";
import { overlayFiles, treeOf } from "../../workspace/index.ts";
import { isTestFile } from "../change.ts";
import { testCommit } from "../evidence/test-run.ts";
import type { TestRun } from "../record.ts";
import type { RankedRace } from "../running.ts";
import { type Candidate, readEvidence } from "./candidates.ts";
import { rankCandidates } from "./ranking.ts";
import type { RivalRun } from "./record.ts";

const DETAIL_BYTES = 600;
/** The path of the worktree that it ran in would fill half of that. */
const WORKTREE_PATH = /\/\S*\/worktrees\/[^\s/]+\/[^\s/]+\//g;
/** One run that hangs must not use up the time of all. */
const HANG = { leastMs: 30_000, timesUsual: 4 };

type Outcome = Pick<RivalRun, "result" | "detail">;
type Pair = [candidate: Candidate, author: Candidate];

const skipped = (detail: string): Outcome => ({ result: "skipped", detail });
const durationOf = ({ test }: Candidate): number => test?.durationMs ?? 0;

/** Binary files go along as fixtures, but alone they are no tests: a rebuilt test program, say. */
function listTestFiles({ diff }: Candidate): string[] {
  const found = diff.files.filter(({ path, status }) => status !== "deleted" && isTestFile(path));
  return found.every(({ binary }) => binary) ? [] : found.map(({ path }) => path);
}

/** A pair says most when it has run both ways, so the likeliest two meet first, then each of them meets the third. */
function planPairs(running: RankedRace, candidates: Candidate[]): Pair[] {
  const { order } = rankCandidates(readEvidence(running, candidates));
  const ranked = candidates.toSorted((a, b) => order.indexOf(a.number) - order.indexOf(b.number));
  const pairs: Pair[] = [];
  for (const [place, later] of ranked.entries())
    for (const earlier of ranked.slice(0, place)) pairs.push([earlier, later], [later, earlier]);
  return pairs.filter(([candidate, author]) => candidate.canWin && listTestFiles(author).length > 0);
}

function readOutcome({ result, output, excerpt, disturbed }: TestRun, limitMs: number): Outcome {
  if (result === "not_run") return skipped(`the tests could not run (${oneLine(output, 150)})`);
  if (disturbed) return skipped("another race's commands ran at the same time");
  if (result === "passed") return { result };
  if (result === "timed_out") return { result: "failed", detail: `timed out after ${formatDuration(limitMs)}` };
  const said = excerpt || output;
  const detail = elide(said.replace(WORKTREE_PATH, "…/"), DETAIL_BYTES);
  return { result: couldNotLoad(said) ? "not_loaded" : "failed", detail };
}

/** Undefined if the deadline or a stop cuts it off. `known` has the outcome of each tree that has been tested. */
async function runPair(
  running: RankedRace,
  [candidate, author]: Pair,
  deadline: number,
  known: Map<string, Outcome>,
): Promise<Outcome | undefined> {
  const { repo, setup, signal } = running;
  if (signal.aborted || Date.now() >= deadline) return undefined;
  const paths = listTestFiles(author);
  const commit = await overlayFiles(repo, { onto: candidate.commit, from: author.commit, paths });
  const tree = await treeOf(repo, commit);
  const leftMs = deadline - Date.now();
  if (known.has(tree) || leftMs <= durationOf(candidate)) return known.get(tree);
  const usualMs = Math.max(durationOf(candidate), durationOf(author));
  const limitMs = Math.min(setup.commands.testTimeoutMs || Infinity, Math.max(HANG.leastMs, HANG.timesUsual * usualMs));
  const detail = `with the tests of attempt ${author.number}`;
  const timeoutMs = Math.min(limitMs, leftMs);
  const test = await testCommit(running, { who: candidate.number, commit, detail, timeoutMs, quiet: true });
  if (!test || signal.aborted || (test.result === "timed_out" && leftMs < limitMs)) return undefined;
  const outcome = readOutcome(test, limitMs);
  if (outcome.result !== "skipped") known.set(tree, outcome);
  return outcome;
}

/** Stores each result as it comes, so that a review that is open shows it. */
export async function runRivalTests(running: RankedRace, candidates: Candidate[]): Promise<void> {
  const { app, setup, signal, progress } = running;
  const { extraTestSeconds } = app.options.race;
  const pairs = setup.commands.test ? planPairs(running, candidates) : [];
  const deadline = Date.now() + extraTestSeconds * 1000;
  const noTime = `they did not fit in race.extraTestSeconds (${extraTestSeconds})`;
  // Attempts often write the same tests, or the same code.
  const known = new Map<string, Outcome>();
  for (const { tree, canWin } of candidates) if (canWin) known.set(tree, { result: "passed" });
  const rivals: RivalRun[] = [];
  for (const pair of pairs) {
    progress.phase = `running rivals' tests, ${rivals.length + 1} of ${pairs.length}`;
    const found = await runPair(running, pair, deadline, known);
    const outcome = found ?? skipped(signal.aborted ? "the race was stopped" : noTime);
    rivals.push({ candidate: pair[0].number, author: pair[1].number, ...outcome });
    if (outcome.result !== "skipped" || rivals.length === pairs.length) await running.set({ rivals: [...rivals] });
  }
}
