// Runs the user's `--minimize` or `--maximize` command on the base and the candidates, one at a time, taking turns.
import { setTimeout as sleep } from "node:timers/promises";
import { redact } from "../../context/redact/index.ts";
import { messageOf } from "../../util/errors.ts";
import { formatDuration, oneLine } from "../../util/text.ts";
import type { CommandResult } from "../environment/command.ts";
import { turnsIn } from "../environment/turns.ts";
import type { Live, Stage } from "../record.ts";
import { type RankedRace, RunningRace } from "../running.ts";
import { type OpenWorktree, withWorktree } from "../worktree.ts";
import { type Candidate, noteOn } from "./candidates.ts";
import { spreadOf } from "./figures.ts";
import { readLastNumber } from "./last-number.ts";
import { listMeasuringEdits } from "./measuring-files.ts";
import { isTimed, type Series, toMeasures } from "./readings.ts";
import type { Goal } from "./record.ts";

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
  folder?: OpenWorktree;
}

function isAnotherAtWork(running: RunningRace): boolean {
  const others = [...running.app.registry.races.values()].filter((other) => other !== running);
  return others.some(
    (other) => other instanceof RunningRace && other.progress.now().live.some(({ stage }) => !WAITING.includes(stage)),
  );
}

async function waitForRest(running: RunningRace): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (isAnotherAtWork(running) && Date.now() < deadline && !running.signal.aborted) {
    running.progress.setPhase("waiting for another race, to measure in quiet");
    await sleep(POLL_MS);
  }
}

async function describeFailure(result: CommandResult, limitMs: number): Promise<string | undefined> {
  const { aborted, timedOut, couldNotRun, exitCode, excerpt } = result;
  if (aborted) return "it was stopped";
  if (timedOut) return `it timed out after ${formatDuration(limitMs)}; --timeout allows more`;
  if (exitCode === 0) return undefined;
  const ending = couldNotRun ? "could not run" : exitCode === null ? "was killed" : `failed with exit ${exitCode}`;
  return [`it ${ending}`, oneLine(await redact(excerpt), 300)].filter(Boolean).join(": ");
}

class Measuring {
  /** Another race was at work during some run. */
  disturbed = false;
  private readonly over = Promise.withResolvers<void>();
  private readonly closings: Promise<void>[] = [];
  /**
   * A folder that is kept builds once. But what two setups leave running may want the same port, and no more folders
   * are filled than attempts may work in.
   */
  private readonly keepsFolders: boolean;

  constructor(
    private readonly running: RunningRace,
    private readonly goal: Goal,
    private readonly subjects: Subject[],
  ) {
    this.keepsFolders = !running.setup.commands.setup && subjects.length <= running.app.options.race.maxConcurrent + 1;
  }

  async playRounds(): Promise<void> {
    const startedAt = Date.now();
    const wantsMore = (): boolean =>
      Date.now() - startedAt < MORE_ROUNDS_MS &&
      toMeasures(this.subjects).some(
        (measure) => measure.figures.length > 0 && (measure.timed || spreadOf(measure) > 0),
      );
    await this.playRound(1);
    if (this.keepsFolders && isTimed(this.subjects)) {
      for (const subject of this.subjects) subject.warmUp = subject.readings.pop()?.seconds;
      await this.playRound(1);
    }
    for (let round = 2; round <= ROUNDS.least || (round < ROUNDS.most && wantsMore()); round += 2) {
      await this.playRound(round);
      await this.playRound(round + 1);
    }
  }

  async closeFolders(): Promise<void> {
    this.over.resolve();
    await Promise.all(this.closings);
  }

  private async playRound(round: number): Promise<void> {
    const { progress } = this.running;
    progress.setPhase(`measuring, round ${round}`);
    for (const subject of this.subjects.filter(({ problem }) => !problem)) {
      progress.set(subject.who, "measuring", `round ${round}`);
      await this.takeTurn(subject).catch((error: unknown) => {
        subject.problem = oneLine(messageOf(error), 500);
      });
      progress.rest(subject.who);
    }
  }

  private async takeTurn(subject: Subject): Promise<void> {
    if (this.running.signalFor(subject.who).aborted) throw new Error("it was stopped");
    const request = { attempt: subject.who, commit: subject.commit, scratch: true } as const;
    if (this.keepsFolders) {
      subject.folder ??= await this.keepFolder(request);
      return this.read(subject, subject.folder);
    }
    await withWorktree(this.running, request, async (folder) => {
      await folder.setUp();
      await this.read(subject, folder);
      if (subject.readings.at(-1)?.printed) return;
      subject.warmUp = subject.readings.pop()?.seconds;
      await this.read(subject, folder);
      if (subject.readings.at(-1)?.printed) throw new Error("it printed a number in only some runs");
    });
  }

  private keepFolder(request: Parameters<typeof withWorktree>[1]): Promise<OpenWorktree> {
    const { promise, resolve, reject } = Promise.withResolvers<OpenWorktree>();
    const keep = (folder: OpenWorktree): Promise<void> => {
      resolve(folder);
      return this.over.promise;
    };
    this.closings.push(withWorktree(this.running, request, keep).catch(reject));
    return promise;
  }

  private async read(subject: Subject, { environment }: OpenWorktree): Promise<void> {
    const { running } = this;
    const timeoutMs = running.setup.commands.testTimeoutMs;
    const signal = running.signalFor(subject.who);
    const onLine = (line: string): void => running.progress.hear(subject.who, line);
    this.disturbed ||= isAnotherAtWork(running);
    const result = await environment.run(this.goal.command, { timeoutMs, signal, onLine, apart: true });
    this.disturbed ||= isAnotherAtWork(running);
    const failure = await describeFailure(result, timeoutMs);
    if (failure) throw new Error(failure);
    const printed = readLastNumber(result.streams ?? { stdout: result.output, stderr: "" });
    subject.readings.push({ printed, seconds: result.durationMs / 1000 });
  }
}

/** Stores the base's figures and those of `candidates`, and notes which of them edit what measures them. */
export async function measureCandidates(running: RankedRace, candidates: Candidate[]): Promise<void> {
  const { repo, setup, signal } = running;
  const { goal } = running.race;
  if (!goal || candidates.length === 0) return;
  const subjects = [{ number: "base" as const, commit: setup.snapshot }, ...candidates].map(
    ({ number, commit }): Subject => ({ who: number, commit, readings: [] }),
  );
  const measuring = new Measuring(running, goal, subjects);
  await waitForRest(running);
  // One turn for all of it, so that no test run comes between two rounds.
  const leave = await turnsIn(running.app, repo).take(1, signal);
  try {
    await measuring.playRounds();
  } finally {
    await measuring.closeFolders().finally(leave);
  }
  const [baseMeasure, ...measures] = toMeasures(subjects);
  // A figure that every round agrees on, such as a size, owes nothing to the load.
  const disturbed = (measuring.disturbed && measures.some((one) => one.timed || spreadOf(one) > 0)) || undefined;
  const edits: string[][] = [];
  for (const { commit } of candidates) edits.push(await listMeasuringEdits(repo, goal.command, setup.snapshot, commit));
  await running.update((record) => {
    record.baseMeasure = baseMeasure;
    for (const [index, candidate] of candidates.entries()) {
      const [measure, files] = [measures[index], edits[index]];
      noteOn(record, candidate, {
        measure: measure && { ...measure, disturbed },
        editsMeasure: files?.length ? files : undefined,
      });
    }
  });
}
