// One run of the user's tests, on a commit and nothing else.
import { existsSync } from "node:fs";
import path from "node:path";
import { redact } from "../../context/redact/index.ts";
import { messageOf } from "../../util/errors.ts";
import { tailBytes } from "../../util/text.ts";
import { turnsIn } from "../environment/turns.ts";
import { type Live, type TestRun, workOf } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { type OpenWorktree, SetupFailure, withWorktree } from "../worktree.ts";
import { listHints } from "./hints.ts";

const OUTPUT_BYTES = 3000;

export interface Trial {
  who: Live["who"];
  commit: string;
  /** Which run this is, if not the graded one. */
  detail?: string;
  /** Waits for other folders to fall idle, and runs alone. */
  quiet?: boolean;
}

export const notRun = (why: string): TestRun => ({ result: "not_run", exitCode: null, output: why });

/** Takes a turn, then a fresh folder that holds only the commit. Undefined if it is stopped while it waits. */
export async function withTrialFolder<T>(
  running: RunningRace,
  { who, commit, detail, quiet }: Trial,
  work: (folder: OpenWorktree) => Promise<T>,
): Promise<T | undefined> {
  const { app, repo, progress } = running;
  const signal = running.signalFor(who);
  const turns = turnsIn(app, repo);
  progress.set(who, "waiting to test", detail);
  if (quiet) await turns.untilQuiet(signal);
  const leave = await turns.take(quiet ? 1 : app.options.race.testConcurrency, signal);
  try {
    if (!leave) return undefined;
    progress.set(who, "preparing", detail);
    return await withWorktree(running, { attempt: who, commit, scratch: true }, work);
  } finally {
    leave?.();
    progress.rest(who);
  }
}

export interface TestTrial extends Trial {
  /** In place of the race's time limit. */
  timeoutMs?: number;
  /** Runs on the folder before the setup does. */
  tamper?(root: string): void;
}

async function runTests(
  running: RunningRace,
  trial: TestTrial,
  command: string,
  folder: OpenWorktree,
): Promise<TestRun> {
  const { commands } = running.setup;
  const { who, detail, timeoutMs = commands.testTimeoutMs } = trial;
  const { root, leftOut } = folder.worktree;
  const attempt = who === "base" ? undefined : workOf(running.race, who);
  const isThere = (file: string): boolean => existsSync(path.join(root, file));
  const missing = attempt?.ignored?.paths.filter((file) => !isThere(file));
  const finish = (run: TestRun): TestRun => {
    const test = { ...run, rebuilt: missing?.filter(isThere) };
    const hints = listHints(test, { commands, leftOut, isThere, attempt });
    return { ...test, hints: hints.length > 0 ? hints : undefined, disturbed: folder.wasDisturbed() || undefined };
  };
  trial.tamper?.(root);
  if (commands.setup) running.progress.set(who, "setting up", detail);
  try {
    await folder.setUp();
  } catch (error) {
    if (!(error instanceof SetupFailure)) throw error;
    // It worked when the attempt began, so the change broke it. A setup that builds the code is part of the test.
    if (who !== "base") return finish({ result: "failed", exitCode: error.exitCode, output: error.message });
    return finish(notRun(error.message));
  }
  running.progress.set(who, "testing", detail);
  const { exitCode, timedOut, aborted, couldNotRun, durationMs, ...said } = await folder.run(command, timeoutMs);
  if (aborted) return notRun("it was stopped");
  const result = timedOut ? "timed_out" : couldNotRun ? "not_run" : exitCode === 0 ? "passed" : "failed";
  const output = tailBytes((await redact(said.output)).trim(), OUTPUT_BYTES);
  const excerpt = result === "passed" ? undefined : (await redact(said.excerpt)).trim();
  return finish({ result, exitCode, output, excerpt, durationMs });
}

/** Undefined when the race has no test command. Never rejects. */
export async function testCommit(running: RunningRace, trial: TestTrial): Promise<TestRun | undefined> {
  const { test: command, testRefusal } = running.setup.commands;
  if (!command) return testRefusal ? notRun(testRefusal) : undefined;
  const test = await withTrialFolder(running, trial, (folder) => runTests(running, trial, command, folder)).catch(
    (error: unknown) => notRun(messageOf(error)),
  );
  return test ?? notRun("it was stopped");
}
