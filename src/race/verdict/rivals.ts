// Runs each passing candidate with the test files of the others, while the time allows.

import { couldNotLoad } from "../../util/excerpt.ts";
import { elide, formatDuration, oneLine } from "../../util/text.ts";
import { overlayFiles, treeOf } from "../../workspace/index.ts";
import { isTestFile } from "../change.ts";
import { testCommit } from "../evidence/test-run.ts";
import type { TestRun } from "../record.ts";
import type { RankedRace } from "../running.ts";
import { type Candidate, isInTheRunning, readEvidence, testOf } from "./candidates.ts";
import { rankCandidates } from "./ranking.ts";
import type { RivalRun } from "./record.ts";

const DETAIL_BYTES = 600;
/** The path of the folder that it ran in would fill half of that. */
const LONG_FOLDER = /\/\S*\/worktrees\/[^\s/]+\/[^\s/]+\//g;
/** One run that hangs must not use up the time of all. */
const HANG = { leastMs: 30_000, timesUsual: 4 };

type Outcome = Pick<RivalRun, "result" | "detail">;

interface Pair {
  candidate: Candidate;
  author: Candidate;
}

const skipped = (detail: string): Outcome => ({ result: "skipped", detail });

const explainCutOff = ({ app, signal }: RankedRace): Outcome =>
  skipped(
    signal.aborted
      ? "the race was stopped"
      : `they did not fit in race.extraTestSeconds (${app.options.race.extraTestSeconds})`,
  );

/** Binary files go along as fixtures, but alone they are no tests: a rebuilt test program, say. */
function listTestFiles({ files }: Candidate): string[] {
  const found = files.filter(({ path, status }) => status !== "deleted" && isTestFile(path));
  return found.every(({ binary }) => binary) ? [] : found.map(({ path }) => path);
}

/** A pair says most when it has run both ways, so the first two meet first, then each of them meets the third. */
function orderPairs<T>(likeliestFirst: T[]): { candidate: T; author: T }[] {
  return likeliestFirst.flatMap((later, place) =>
    likeliestFirst.slice(0, place).flatMap((earlier) => [
      { candidate: earlier, author: later },
      { candidate: later, author: earlier },
    ]),
  );
}

function planPairs(running: RankedRace, candidates: Candidate[]): Pair[] {
  const { order } = rankCandidates(readEvidence(running, candidates));
  return orderPairs(candidates.toSorted((a, b) => order.indexOf(a.number) - order.indexOf(b.number))).filter(
    ({ candidate, author }) => isInTheRunning(running.race, candidate) && listTestFiles(author).length > 0,
  );
}

function readOutcome({ result, output, excerpt, disturbed }: TestRun, limitMs: number): Outcome {
  if (result === "not_run") return skipped(`the tests could not run (${oneLine(output, 150)})`);
  if (disturbed) return skipped("another race's commands ran at the same time");
  if (result === "passed") return { result };
  if (result === "timed_out") return { result: "failed", detail: `timed out after ${formatDuration(limitMs)}` };
  const said = excerpt || output;
  const detail = elide(said.replace(LONG_FOLDER, "…/"), DETAIL_BYTES);
  return { result: couldNotLoad(said) ? "not_loaded" : "failed", detail };
}

async function runPair(running: RankedRace, pair: Pair, commit: string, deadline: number): Promise<Outcome> {
  const { race, setup, signal } = running;
  const { candidate, author } = pair;
  const usualMs = Math.max(...[candidate, author].map((candidate) => testOf(race, candidate)?.durationMs ?? 0));
  const limitMs = Math.min(setup.commands.testTimeoutMs || Infinity, Math.max(HANG.leastMs, HANG.timesUsual * usualMs));
  const leftMs = deadline - Date.now();
  if (leftMs <= (testOf(race, candidate)?.durationMs ?? 0)) return explainCutOff(running);
  const detail = `with the tests of attempt ${author.number}`;
  const timeoutMs = Math.min(limitMs, leftMs);
  const test = await testCommit(running, { who: candidate.number, commit, detail, timeoutMs, quiet: true });
  const isCutOff = !test || signal.aborted || (test.result === "timed_out" && leftMs < limitMs);
  return isCutOff ? explainCutOff(running) : readOutcome(test, limitMs);
}

/** Stores each result as it comes, so that a review that is open shows it. */
export async function runRivalTests(running: RankedRace, candidates: Candidate[]): Promise<void> {
  const { repo, race, app, setup, signal } = running;
  const pairs = setup.commands.test ? planPairs(running, candidates) : [];
  if (pairs.length === 0) return;
  const deadline = Date.now() + app.options.race.extraTestSeconds * 1000;
  // A tree is tested once: attempts often write the same tests, or the same code.
  const known = new Map<string, Outcome>(
    candidates.filter((candidate) => isInTheRunning(race, candidate)).map(({ tree }) => [tree, { result: "passed" }]),
  );
  const findOutcome = async (pair: Pair): Promise<Outcome> => {
    const { candidate, author } = pair;
    if (signal.aborted || Date.now() >= deadline) return explainCutOff(running);
    const paths = listTestFiles(author);
    const commit = await overlayFiles(repo, { onto: candidate.commit, from: author.commit, paths });
    const tree = await treeOf(repo, commit);
    const outcome = known.get(tree) ?? (await runPair(running, pair, commit, deadline));
    if (outcome.result !== "skipped") known.set(tree, outcome);
    return outcome;
  };
  const rivals: RivalRun[] = [];
  for (const pair of pairs) {
    running.progress.setPhase(`running rivals' tests, ${rivals.length + 1} of ${pairs.length}`);
    const outcome = await findOutcome(pair);
    rivals.push({ candidate: pair.candidate.number, author: pair.author.number, ...outcome });
    if (outcome.result !== "skipped" || rivals.length === pairs.length) await running.set({ rivals: [...rivals] });
  }
}
