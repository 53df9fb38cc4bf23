import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { reopen } from "../fork/start/follow-up.ts";
import { assertWithinBudget } from "../fork/start/launch.ts";
import type { ForkRequest } from "../fork/start/start.ts";
import type { Fork } from "../fork/store/record.ts";
import { Refusal } from "../util/errors.ts";
import { admitLaterRound } from "./again.ts";
import type { AttemptPlan } from "./attempt.ts";
import { assertAtRest, type Located, locate, titleAttempt } from "./find.ts";
import { hasMoved, moveOnto } from "./ground.ts";
import { WHOLE } from "./record.ts";
import { conduct, playRound, type StartedRace } from "./round.ts";

const RETRY = "Send the follow-up";

/** Throws the reason why an attempt at rest cannot be followed up now. */
export async function locateFollowUp(app: App, sessionID: string, fork: Fork): Promise<Located & { commit: string }> {
  const { id = "", attempt = 0 } = fork.record.race ?? {};
  const located = await locate(app, sessionID, { id, attempt });
  const { race } = located;
  const commit = race.commits[attempt];
  const title = titleAttempt(race, attempt);
  assertAtRest(app, race, RETRY);
  if (!commit) throw new Refusal(`${title} of ${id} has no saved work to restore.`);
  const isIn = (applied: number): boolean =>
    applied === attempt || (applied === WHOLE && !!race.split?.merged.includes(attempt));
  if (race.applies.some((apply) => isIn(apply.attempt)))
    throw new Refusal(`${title} is applied. Undo it first, or refine it from the tree as it is now.`);
  assertWithinBudget(app, fork);
  return { ...located, commit };
}

/** Restores an attempt's saved work in the folder its session belongs to, and runs it again there. */
export async function followUpAttempt(
  app: App,
  invocation: Invocation,
  fork: Fork,
  request: ForkRequest,
): Promise<StartedRace> {
  const { caller } = invocation;
  const { commit, ...located } = await locateFollowUp(app, caller.session.id, fork);
  const { prompt: task, model, background } = request;
  const round = { permission: "fork_session", task, models: [model], retry: RETRY, background };
  const { setup, now } = await admitLaterRound(app, invocation, located, round);
  const { repo, race } = setup;
  const plan: AttemptPlan = {
    number: located.attempt ?? 0,
    from: { commit, root: fork.record.worktree?.root },
    open: () => reopen(app, caller, fork, request),
  };
  // Its rivals were tested on the race's base, unless a check or a refine has moved the race on.
  const isMovedOn = race.checkedOn !== undefined;
  const ground = isMovedOn ? now.commit : race.base;
  const withheld = [...new Set([...(race.withheld ?? []), ...now.withheld])];
  return conduct(app, { ...setup, ground, withheld }, async (running) => {
    const testBase = isMovedOn && (await hasMoved(repo, race, now));
    if (testBase) await moveOnto(running, now);
    await playRound(running, { plans: [plan], testBase, userTree: now.commit });
  });
}
