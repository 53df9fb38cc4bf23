// The rounds after a race's first: what each does to begin, a check, and a follow-up. A refine has its own file.
import type { App } from "../fork/app.ts";
import { type Application, admit } from "../fork/start/admit.ts";
import { reopen } from "../fork/start/follow-up.ts";
import { assertWithinBudget } from "../fork/start/launch.ts";
import type { ForkRequest } from "../fork/start/start.ts";
import type { Fork } from "../fork/store/record.ts";
import { Refusal } from "../util/errors.ts";
import type { Snapshot } from "../workspace/index.ts";
import type { Actor } from "./actor.ts";
import type { AttemptPlan } from "./attempt.ts";
import { findTestCommand } from "./evidence/usual-tests.ts";
import { assertAtRest, type Located, loadRace, locate, pickSaved } from "./find.ts";
import { authorizeCommands } from "./permissions.ts";
import { contains, titleWork, wholeOf } from "./record.ts";
import { moveOnto, playRound, type StartedRace, startRound } from "./round.ts";
import type { RaceSetup } from "./running.ts";
import type { TypedOptions } from "./start.ts";
import { snapshotFor } from "./user-tree.ts";

const FOLLOW_UP = "Send the follow-up";

export interface CheckRequest extends Pick<TypedOptions, "typedTestCommand" | "testTimeoutSeconds"> {
  background?: boolean;
}

interface LaterRound extends Application, CheckRequest {
  /** Completes "… when it has ended". */
  retry: string;
  /** For a race that has none yet. Only a check may bring one, since it tests every attempt. */
  newTestCommand?: string;
}

/** Admits the round under the calling chat's rules. It stands on the user's tree as that is now. */
export async function admitLaterRound(
  app: App,
  actor: Actor,
  { repo, race: asked }: Located,
  round: LaterRound,
): Promise<{ setup: RaceSetup; now: Snapshot }> {
  const { typedTestCommand, newTestCommand, retry, background = false } = round;
  if (app.racesBlocked) throw new Refusal(app.racesBlocked, "invalid");
  assertAtRest(app, asked, retry);
  const admission = await admit(app, actor, round);
  const terms = {
    testCommand: typedTestCommand ?? asked.testCommand ?? newTestCommand,
    testTimeoutSeconds: round.testTimeoutSeconds ?? asked.testTimeoutSeconds,
    goal: asked.kind === "split" ? undefined : asked.goal,
  };
  const { commands } = await authorizeCommands(app, repo, actor, terms, [typedTestCommand]);
  // The user may have taken a while to answer.
  const [race, now] = await Promise.all([loadRace(app, repo, asked.id), snapshotFor(app, repo, actor.caller)]);
  assertAtRest(app, race, retry);
  const { commit: snapshot, withheld } = now;
  return { setup: { repo, race, actor, admission, commands, snapshot, userTree: snapshot, withheld, background }, now };
}

/** Tests the race again on top of the user's tree as it is now, and judges it again. No attempt's model runs. */
export async function checkRace(app: App, actor: Actor, located: Located, request: CheckRequest): Promise<StartedRace> {
  const { repo, race, attempt } = located;
  const { judgeModel, select } = app.options.race;
  const hasRivals = race.kind !== "split" && race.attempts.length > 1;
  if (attempt !== undefined && hasRivals) {
    const why = `A check tests every attempt of ${race.id}, so that they can be compared.`;
    throw new Refusal(`${why} Give its race_id alone.`, "invalid");
  }
  const part = race.kind === "split" && attempt !== undefined ? pickSaved(race, attempt).number : "whole";
  const { setup, now } = await admitLaterRound(app, actor, located, {
    ...request,
    task: race.task,
    models: hasRivals && select !== "manual" ? [judgeModel] : [],
    retry: "Check it",
    newTestCommand: findTestCommand(app, repo),
  });
  return startRound(app, setup, async (running) => {
    const { test, testRefusal } = setup.commands;
    if (testRefusal) throw new Refusal(`Nothing was checked: ${testRefusal}.`, "denied");
    await moveOnto(running, now);
    await running.update((record) => {
      record.testCommand = test;
      record.testTimeoutSeconds = request.testTimeoutSeconds ?? record.testTimeoutSeconds;
      // What a check finds replaces all that was known, also if it is stopped half way.
      for (const work of [...record.attempts, wholeOf(record)]) if (work) work.test = undefined;
    });
    const retest = part === "whole" ? undefined : [part];
    await playRound(running, { plans: [], retest, testBase: true, keepScores: !test });
  });
}

/** Throws the reason why an attempt at rest cannot be followed up now. */
export async function locateFollowUp(app: App, sessionID: string, fork: Fork): Promise<Located & { attempt: number }> {
  const { id = "", attempt = 1 } = fork.record.race ?? {};
  const { repo, race } = await locate(app, sessionID, { id });
  const title = titleWork(race, attempt);
  assertAtRest(app, race, FOLLOW_UP);
  if (!race.commits[attempt]) throw new Refusal(`${title} of ${id} has no saved work to restore.`, "not-found");
  if (race.applies.some(({ work }) => contains(race, work, attempt)))
    throw new Refusal(`${title} is applied. Undo it first, or refine it from the tree as it is now.`, "conflict");
  assertWithinBudget(app, fork);
  return { repo, race, attempt };
}

/** Restores an attempt's saved work in the worktree that its session belongs to, and runs it again there. */
export async function followUpAttempt(app: App, actor: Actor, fork: Fork, request: ForkRequest): Promise<StartedRace> {
  const located = await locateFollowUp(app, actor.caller.session.id, fork);
  const { prompt: task, model, background } = request;
  const round = { permission: "fork_session", task, models: [model], retry: FOLLOW_UP, background };
  const { setup, now } = await admitLaterRound(app, actor, located, round);
  const { race } = setup;
  const plan: AttemptPlan = {
    number: located.attempt,
    from: { commit: race.commits[located.attempt] ?? race.base, root: fork.record.worktree?.root },
    open: () => reopen(app, actor.caller, fork, request),
  };
  // Its rivals were tested on the race's base, unless a check or a refine has moved the race on.
  const isMovedOn = race.checkedOn !== undefined;
  const snapshot = isMovedOn ? now.commit : race.base;
  const withheld = [...new Set([...(race.withheld ?? []), ...now.withheld])];
  return startRound(app, { ...setup, snapshot, withheld }, async (running) => {
    const testBase = isMovedOn && (await moveOnto(running, now));
    await playRound(running, { plans: [plan], testBase });
  });
}
