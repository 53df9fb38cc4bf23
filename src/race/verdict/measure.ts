// Runs the user's `--minimize` or `--maximize` command on the base and the candidates, one at a time, taking turns.
import { setTimeout as sleep } from "node:timers/promises";
import { redact } from "../../context/redact/index.ts";
import { messageOf } from "../../util/errors.ts";
import { ifAny } from "../../util/lists.ts";
import { oneLine } from "../../util/text.ts";
import type { CommandResult } from "../environment/command.ts";
import { turnsIn } from "../environment/turns.ts";
import type { MeasureProblem } from "../notes.ts";
import type { Live, Stage } from "../record.ts";
import { type RankedRace, RunningRace } from "../running.ts";
import { type OpenWorktree, withWorktree } from "../worktree.ts";
import { type Candidate, noteOn } from "./candidates.ts";
import { spreadOf } from "./figures.ts";
import { listMeasuringEdits } from "./measuring-files.ts";
import { isTimed, readLastNumber, type Series, toMeasures } from "./readings.ts";
import type { Measure } from "./record.ts";

/** Odd, so that the median is a figure that was really seen. */
const ROUNDS = { least: 3, most: 7 };
/** Figures that vary get more rounds while measuring has taken less than this. */
const MORE_ROUNDS_MS = 30_000;
/** Another race's attempts may work for an hour. */
const PATIENCE_MS = 60_000;
const POLL_MS = 250;
const WAITING: Stage[] = ["queued", "waiting to test"];

interface Subject extends Series {
  who: Live["who"];
  commit: string;
  /** If it is kept from round to round. */
  worktree?: OpenWorktree;
  /** Another race was at work during one of its runs. */
  disturbed?: boolean;
}

const varies = (measure: Measure): boolean => measure.timed || spreadOf(measure) > 0;

function isAnotherAtWork(running: RunningRace): boolean {
  const others = [...running.app.registry.races.values()].filter((other) => other !== running);
  const live = others.flatMap((other) => (other instanceof RunningRace ? other.progress.now().live : []));
  return live.some(({ stage }) => !WAITING.includes(stage));
}

async function findFailure(result: CommandResult, limitMs: number): Promise<MeasureProblem | undefined> {
  const { aborted, timedOut, couldNotRun, exitCode, excerpt } = result;
  if (aborted) return { code: "stopped" };
  if (timedOut) return { code: "timed-out", limitMs };
  if (exitCode === 0) return undefined;
  return { code: couldNotRun ? "not-run" : "exited", exitCode, output: oneLine(await redact(excerpt), 300) };
}

/** Gives the subject one more reading, or its `problem`. */
async function read(running: RunningRace, command: string, subject: Subject, opened: OpenWorktree): Promise<void> {
  const timeoutMs = running.setup.commands.testTimeoutMs;
  const signal = running.signalFor(subject.who);
  const onLine = (line: string): void => running.progress.hear(subject.who, line);
  subject.disturbed ||= isAnotherAtWork(running);
  const result = await opened.environment.run(command, { timeoutMs, signal, onLine, apart: true });
  subject.disturbed ||= isAnotherAtWork(running);
  subject.problem = await findFailure(result, timeoutMs);
  if (subject.problem) return;
  const printed = readLastNumber(result.streams ?? { stdout: result.output, stderr: "" });
  subject.readings.push({ printed, seconds: result.durationMs / 1000 });
}

/** Where the command is timed, its first run in a worktree may build, and does not count. */
function discountRun(subject: Subject): void {
  subject.warmUp = subject.readings.pop()?.seconds;
}

async function playRounds(running: RunningRace, command: string, subjects: Subject[]): Promise<void> {
  const { app, setup, progress } = running;
  // A worktree that is kept builds once. But what two setups leave running may want the same port, and no more
  // worktrees are filled than attempts may work in.
  const keepsWorktrees = !setup.commands.setup && subjects.length <= app.options.race.maxConcurrent + 1;
  const over = Promise.withResolvers<void>();
  const closings: Promise<void>[] = [];

  async function takeTurn(subject: Subject): Promise<void> {
    if (running.signalFor(subject.who).aborted) {
      subject.problem = { code: "stopped" };
      return;
    }
    const request = { attempt: subject.who, commit: subject.commit, scratch: true } as const;
    if (keepsWorktrees) {
      subject.worktree ??= await new Promise<OpenWorktree>((resolve, reject) => {
        const hold = (opened: OpenWorktree): Promise<void> => {
          resolve(opened);
          return over.promise;
        };
        closings.push(withWorktree(running, request, hold).catch(reject));
      });
      return read(running, command, subject, subject.worktree);
    }
    await withWorktree(running, request, async (opened) => {
      await opened.setUp();
      await read(running, command, subject, opened);
      if (subject.problem || subject.readings.at(-1)?.printed) return;
      discountRun(subject);
      await read(running, command, subject, opened);
      if (subject.readings.at(-1)?.printed) subject.problem ??= { code: "sometimes-prints" };
    });
  }
  async function playRound(round: number): Promise<void> {
    progress.phase = `measuring, round ${round}`;
    for (const subject of subjects.filter(({ problem }) => !problem)) {
      progress.set(subject.who, "measuring", `round ${round}`);
      await takeTurn(subject).catch((error: unknown) => {
        subject.problem = { code: "failed", message: oneLine(messageOf(error), 500) };
      });
      progress.rest(subject.who);
    }
  }

  const deadline = Date.now() + MORE_ROUNDS_MS;
  const wantsMore = (): boolean =>
    Date.now() < deadline && toMeasures(subjects).some((measure) => measure.figures.length > 0 && varies(measure));
  try {
    await playRound(1);
    if (keepsWorktrees && isTimed(subjects)) {
      subjects.forEach(discountRun);
      await playRound(1);
    }
    for (let round = 2; round <= ROUNDS.least || (round < ROUNDS.most && wantsMore()); round += 2) {
      await playRound(round);
      await playRound(round + 1);
    }
  } finally {
    over.resolve();
    await Promise.all(closings);
  }
}

/** Stores the figures of the base and of the candidates that can win, and notes which of them edit what measures them. */
export async function measureCandidates(running: RankedRace, all: Candidate[]): Promise<void> {
  const { app, repo, setup, signal } = running;
  const { goal } = running.race;
  const candidates = all.filter(({ canWin }) => canWin);
  if (!goal || candidates.length === 0) return;
  const subjects: Subject[] = [{ who: "base", commit: setup.snapshot, readings: [] }];
  for (const { number, commit } of candidates) subjects.push({ who: number, commit, readings: [] });
  const deadline = Date.now() + PATIENCE_MS;
  while (isAnotherAtWork(running) && Date.now() < deadline && !signal.aborted) {
    running.progress.phase = "waiting for another race, to measure in quiet";
    await sleep(POLL_MS);
  }
  // One turn for all of it, so that no test run comes between two rounds.
  const leave = await turnsIn(app, repo).take(1, signal);
  await playRounds(running, goal.command, subjects).finally(leave);
  const [baseMeasure, ...measures] = toMeasures(subjects);
  // A figure that every round agrees on, such as a size, owes nothing to the load.
  const disturbed = (subjects.some((subject) => subject.disturbed) && measures.some(varies)) || undefined;
  const edits: string[][] = [];
  for (const { commit } of candidates) edits.push(await listMeasuringEdits(repo, goal.command, setup.snapshot, commit));
  await running.update((record) => {
    record.baseMeasure = baseMeasure;
    for (const [at, candidate] of candidates.entries()) {
      const measure = measures[at] && { ...measures[at], disturbed };
      noteOn(record, candidate, { measure, editsMeasure: ifAny(edits[at]) });
    }
  });
}
