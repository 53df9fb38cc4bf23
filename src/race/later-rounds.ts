// The rounds after a race's first: how each begins, a check, and a follow-up. A refine has its own file.
import type { App } from "../fork/app.ts";
import { type Application, admit } from "../fork/start/admit.ts";
import { reopen } from "../fork/start/follow-up.ts";
import { assertWithinBudget } from "../fork/start/launch.ts";
import type { ForkRequest } from "../fork/start/start.ts";
import type { Fork } from "../fork/store/record.ts";
import { Refusal } from "../util/errors.ts";
import type { RaceRequest } from "./actions/outcome.ts";
import type { Actor } from "./actor.ts";
import { findTestCommand } from "./evidence/usual-tests.ts";
import { assertAtRest, type Located, loadRace, locate, pickSaved } from "./find.ts";
import { authorizeCommands } from "./permissions.ts";
import { contains, titleWork, verdictOf, wholeOf } from "./record.ts";
import { listJudges, moveOn, type Play, playRound, type StartedRace, startRound } from "./round.ts";
import { snapshotFor } from "./user-tree.ts";

const FOLLOW_UP = "Send the follow-up";

interface LaterRound extends Application, Pick<RaceRequest, "typedTestCommand" | "testTimeoutSeconds" | "background"> {
  /** Completes "… when it has ended". */
  retry: string;
  /** For a race that has none yet. Only a check may bring one, since it tests every attempt. */
  newTestCommand?: string;
  play: Play;
}

/** Admits the round under the calling chat's rules. It stands on the user's tree as that is now. */
export async function startLater(app: App, actor: Actor, located: Located, round: LaterRound): Promise<StartedRace> {
  const { repo, race: asked } = located;
  const { typedTestCommand, newTestCommand, retry, background, play } = round;
  if (app.racesBlocked) throw new Refusal(app.racesBlocked, "invalid");
  assertAtRest(app, asked, retry);
  const admission = await admit(app, actor, round);
  const terms = {
    testCommand: typedTestCommand ?? asked.testCommand ?? newTestCommand,
    testTimeoutSeconds: round.testTimeoutSeconds ?? asked.testTimeoutSeconds,
    goal: verdictOf(asked).goal,
  };
  const { commands } = await authorizeCommands(app, repo, actor, terms, [typedTestCommand]);
  // The user may have taken a while to answer.
  const [race, now] = await Promise.all([loadRace(app, repo, asked.id), snapshotFor(app, repo, actor.caller)]);
  // Nothing is awaited between this and the start, so of two rounds that come together one is refused.
  assertAtRest(app, race, retry);
  const { commit: snapshot, withheld } = now;
  return startRound(app, { repo, race, actor, admission, commands, snapshot, withheld, background }, play);
}

/** Tests the race again on top of the user's tree as it is now, and judges it again. No attempt's model runs. */
export function checkRace(app: App, actor: Actor, located: Located, request: RaceRequest): Promise<StartedRace> {
  const { repo, race, attempt } = located;
  const hasRivals = race.kind !== "split" && race.attempts.length > 1;
  if (attempt !== undefined && hasRivals) {
    const why = `A check tests every attempt of ${race.id}, so that they can be compared.`;
    throw new Refusal(`${why} Give its race_id alone.`, "invalid");
  }
  const part = race.kind === "split" && attempt !== undefined ? pickSaved(race, attempt).number : "whole";
  const play: Play = async (running) => {
    const { test, testRefusal } = running.setup.commands;
    if (testRefusal) throw new Refusal(`Nothing was checked: ${testRefusal}.`, "denied");
    await moveOn(running);
    await running.update((record) => {
      record.testCommand = test;
      record.testTimeoutSeconds = request.testTimeoutSeconds ?? record.testTimeoutSeconds;
      // What a check finds replaces all that was known, also if it is stopped half way.
      for (const work of [...record.attempts, wholeOf(record)]) if (work) work.test = undefined;
    });
    const retest = part === "whole" ? undefined : [part];
    await playRound(running, { plans: [], retest, testBase: true, keepScores: !test });
  };
  const round = { ...request, task: race.task, models: hasRivals ? listJudges(app) : [], retry: "Check it", play };
  return startLater(app, actor, located, { ...round, newTestCommand: findTestCommand(app, repo) });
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
  const play: Play = async (running) => {
    const { race, setup } = running;
    const number = located.attempt;
    // Its rivals were tested on the race's base, unless a check or a refine has moved the race on.
    const isMovedOn = race.checkedOn !== undefined;
    if (!isMovedOn) setup.snapshot = race.base;
    setup.withheld = [...new Set([...(race.withheld ?? []), ...setup.withheld])];
    const from = { commit: race.commits[number] ?? race.base, root: fork.record.worktree?.root };
    const plans = [{ number, from, open: () => reopen(app, actor.caller, fork, request) }];
    await playRound(running, { plans, testBase: isMovedOn && (await moveOn(running)) });
  };
  const round = { permission: "fork_session", task, models: [model], retry: FOLLOW_UP, background, play };
  return startLater(app, actor, located, round);
}
