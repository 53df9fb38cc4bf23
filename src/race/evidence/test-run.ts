// One run of the user's tests, on a commit and nothing else.
import { existsSync } from "node:fs";
import path from "node:path";
import { redact } from "../../context/redact/index.ts";
import { messageOf } from "../../util/errors.ts";
import { ifAny } from "../../util/lists.ts";
import { escapeTags } from "../../util/tags.ts";
import { tailBytes } from "../../util/text.ts";
import { turnsIn } from "../environment/turns.ts";
import { type Live, notRun, type TestRun, workOf } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { type OpenWorktree, SetupFailure, withWorktree } from "../worktree.ts";
import { listHints } from "./hints.ts";

const OUTPUT_BYTES = 3000;

interface Trial extends Pick<Live, "who" | "detail"> {
  commit: string;
  /** Waits for other worktrees to fall idle, and runs alone. */
  quiet?: boolean;
  /** In place of the race's time limit. */
  timeoutMs?: number;
  /** Runs on the worktree before the setup does. */
  tamper?(root: string): void;
}

/** For a model. It is indented, so that no line of it can pass for one of ours. */
export const quoteOutput = (output: string): string =>
  `<test_output>\n${escapeTags(output).replace(/^/gm, "  ")}\n</test_output>`;

async function runTests(running: RunningRace, trial: Trial, command: string, opened: OpenWorktree): Promise<TestRun> {
  const { commands } = running.setup;
  const { who, detail, timeoutMs = commands.testTimeoutMs } = trial;
  const { root, leftOut } = opened.worktree;
  const attempt = who === "base" ? undefined : workOf(running.race, who);
  const isThere = (file: string): boolean => existsSync(path.join(root, file));
  const missing = attempt?.ignored?.paths.filter((file) => !isThere(file));
  const finish = (run: TestRun): TestRun => {
    const test = { ...run, rebuilt: missing?.filter(isThere), disturbed: opened.wasDisturbed() || undefined };
    return { ...test, hints: ifAny(listHints(test, { commands, leftOut, isThere, attempt })) };
  };
  trial.tamper?.(root);
  if (commands.setup) running.progress.set(who, "setting up", detail);
  try {
    await opened.setUp();
  } catch (error) {
    if (!(error instanceof SetupFailure)) throw error;
    const { exitCode, message: output } = error;
    // It worked when the attempt began, so the change broke it. A setup that builds the code is part of the test.
    return finish(who === "base" ? notRun(output) : { result: "failed", exitCode, output });
  }
  running.progress.set(who, "testing", detail);
  const { exitCode, timedOut, aborted, couldNotRun, durationMs, ...said } = await opened.run(command, timeoutMs);
  if (aborted) return notRun("it was stopped");
  const result = timedOut ? "timed_out" : couldNotRun ? "not_run" : exitCode === 0 ? "passed" : "failed";
  const output = tailBytes((await redact(said.output)).trim(), OUTPUT_BYTES);
  const excerpt = result === "passed" ? undefined : (await redact(said.excerpt)).trim();
  return finish({ result, exitCode, output, excerpt, durationMs });
}

/** Takes a turn, then a fresh worktree. Undefined when the race has no test command. Never rejects. */
export async function testCommit(running: RunningRace, trial: Trial): Promise<TestRun | undefined> {
  const { app, repo, progress } = running;
  const { who, commit, detail, quiet } = trial;
  const { test: command, testRefusal } = running.setup.commands;
  if (!command) return testRefusal ? notRun(testRefusal) : undefined;
  const [signal, turns] = [running.signalFor(who), turnsIn(app, repo)];
  progress.set(who, "waiting to test", detail);
  if (quiet) await turns.untilQuiet(signal);
  const leave = await turns.take(quiet ? 1 : app.options.race.testConcurrency, signal);
  try {
    if (!leave) return notRun("it was stopped");
    progress.set(who, "preparing", detail);
    const request = { attempt: who, commit, scratch: true } as const;
    return await withWorktree(running, request, (opened) => runTests(running, trial, command, opened));
  } catch (error) {
    return notRun(messageOf(error));
  } finally {
    leave?.();
    progress.rest(who);
  }
}
