// The graded runs: the base's and each attempt's, again in quiet where a rival could have decided them.
import { placeOn } from "../change.ts";
import { isFinished, type WorkID, workOf } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { testCommit } from "./test-run.ts";

const NOTICE_MS = 30_000;

/** The user hears at once if it does not pass, while there is still money to save. */
export async function gradeBase(running: RunningRace, quiet = false): Promise<void> {
  const { app, setup, signal, text } = running;
  if (!setup.commands.test) return;
  const baseTest = await testCommit(running, { who: "base", commit: setup.snapshot, quiet });
  if (baseTest && baseTest.result !== "passed" && !quiet && !signal.aborted)
    app.host.notify({ level: "warning", durationMs: NOTICE_MS, ...text.baseWarning(running.race, baseTest) });
  await running.set({ baseTest });
}

/** Tests an attempt's saved change on top of the round's snapshot. */
export async function gradeAttempt(running: RunningRace, number: WorkID, quiet = false): Promise<void> {
  const { repo, race, setup } = running;
  const attempt = workOf(race, number);
  if (!attempt || !isFinished(attempt)) return;
  const { commit, conflicts } = await placeOn(repo, race, number, setup.snapshot);
  if (conflicts.length > 0) return void (await running.setOn(number, { conflicts, test: undefined }));
  const test = await testCommit(running, { who: number, commit, quiet, detail: quiet ? "again, in quiet" : undefined });
  if (!test && !attempt.test && !attempt.conflicts) return;
  await running.setOn(number, { conflicts: undefined, test });
  if (test) running.progress.rest(number, test.result === "passed" ? "tests pass" : "tests fail");
}

/** Once no attempt is at work. A disturbed pass is run again too: a rival's server may have answered for it. */
export async function regradeInQuiet(running: RunningRace): Promise<void> {
  if (running.race.baseTest?.disturbed && !running.signal.aborted) await gradeBase(running, true);
  for (const { number, test } of running.race.attempts)
    if (test?.disturbed && !running.signalFor(number).aborted) await gradeAttempt(running, number, true);
}
