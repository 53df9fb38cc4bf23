import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { Refusal } from "../util/errors.ts";
import { admitLaterRound, type LaterRound } from "./again.ts";
import { type Located, pickSaved } from "./find.ts";
import { moveOnto } from "./ground.ts";
import { WHOLE } from "./record.ts";
import { conduct, playRound, type StartedRace } from "./round.ts";

export type CheckRequest = Pick<LaterRound, "typedTestCommand" | "testTimeoutSeconds" | "background">;

/** Tests the race again on top of the user's tree as it is now, and judges it again. No attempt's model runs. */
export async function checkRace(
  app: App,
  invocation: Invocation,
  located: Located,
  request: CheckRequest,
): Promise<StartedRace> {
  const { race, attempt } = located;
  const { judgeModel, select } = app.options.race;
  const isJudged = !race.split && select !== "manual" && race.attempts.length > 1;
  const models = isJudged ? [judgeModel] : [];
  const part = race.split && attempt !== undefined ? pickSaved(race, attempt).number : WHOLE;
  if (attempt !== undefined && !race.split && race.attempts.length > 1)
    throw new Refusal(
      `A check tests every attempt of ${race.id}, so that they can be compared. Give its race_id alone.`,
    );
  const round = { ...request, task: race.task, models, retry: "Check it" };
  const { setup, now } = await admitLaterRound(app, invocation, located, round);
  return conduct(app, setup, async (running) => {
    const { test, testRefusal } = setup.commands;
    if (testRefusal) throw new Refusal(`Nothing was checked: ${testRefusal}.`);
    await moveOnto(running, now);
    await running.update((record) => {
      record.testCommand = test;
      record.testTimeoutSeconds = request.testTimeoutSeconds ?? record.testTimeoutSeconds;
      // What a check finds replaces all that was known, also if it is stopped half way.
      for (const one of [...record.attempts, ...(record.split?.whole ? [record.split.whole] : [])])
        one.test = undefined;
    });
    const retest = part === WHOLE ? undefined : [part];
    await playRound(running, { plans: [], retest, testBase: true, userTree: now.commit });
  });
}
