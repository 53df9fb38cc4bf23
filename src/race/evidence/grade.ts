// The graded runs: the base's and each attempt's, again in quiet where a rival could have decided them.
import { placeOn } from "../change.ts";
import { describeTest } from "../format.ts";
import { attemptOf, isFinished, type TestRun } from "../record.ts";
import type { RunningRace } from "../running.ts";
import { testCommit } from "./test-run.ts";

const NOTICE_MS = 30_000;

function warnOfBase({ app, id }: RunningRace, test: TestRun): void {
  const lines = [
    `Tests before any change: ${describeTest(test)}.${test.disturbed ? " They run again once the attempts are at rest." : ""}`,
    ...(test.excerpt?.split("\n").slice(0, 3) ?? []),
    ...(test.hints ?? []).map((hint) => `hint: ${hint}`),
    `To stop: /forks stop ${id}`,
  ];
  app.host.notify({ title: "Race", level: "warning", message: lines.join("\n"), durationMs: NOTICE_MS });
}

/** The user hears at once if it does not pass, while there is still money to save. */
export async function gradeBase(running: RunningRace, quiet = false): Promise<void> {
  const { commands, ground } = running.setup;
  if (!commands.test) return;
  const baseTest = await testCommit(running, { who: "base", commit: ground, quiet });
  if (baseTest && baseTest.result !== "passed" && !quiet && !running.signal.aborted) warnOfBase(running, baseTest);
  await running.update((record) => void Object.assign(record, { baseTest }));
}

/** Tests an attempt's saved change on top of the race's ground. */
export async function gradeAttempt(running: RunningRace, number: number, quiet = false): Promise<void> {
  const { repo, race, setup } = running;
  const attempt = attemptOf(race, number);
  if (!attempt || !isFinished(attempt)) return;
  const { commit, conflicts } = await placeOn(repo, race, number, setup.ground);
  if (conflicts.length > 0) return void (await running.updateAttempt(number, { conflicts, test: undefined }));
  const test = await testCommit(running, { who: number, commit, quiet, detail: quiet ? "again, in quiet" : undefined });
  if (!test && !attempt.test && !attempt.conflicts) return;
  await running.updateAttempt(number, { conflicts: undefined, test });
  if (test) running.progress.rest(number, test.result === "passed" ? "tests pass" : "tests fail");
}

/** Once no attempt is at work. A disturbed pass is run again too: a rival's server may have answered for it. */
export async function regradeInQuiet(running: RunningRace): Promise<void> {
  if (running.race.baseTest?.disturbed && !running.signal.aborted) await gradeBase(running, true);
  for (const { number, test } of running.race.attempts)
    if (test?.disturbed && !running.signalFor(number).aborted) await gradeAttempt(running, number, true);
}
