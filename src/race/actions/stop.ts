import type { App } from "../../fork/app.ts";
import { findOwnFork, stopFork, stopForkByHand } from "../../fork/store/family.ts";
import { Refusal } from "../../util/errors.ts";
import { isRaceID, locate, type Target, titleAttempt } from "../find.ts";
import { type Actor, isByHand, reportAction } from "./outcome.ts";

async function stopOne(app: App, actor: Actor, id: string, cause: string): Promise<string> {
  const chatID = actor.caller.session.id;
  const fork = await findOwnFork(app, chatID, id);
  const { race } = fork.record;
  const stopping = isByHand(actor) ? stopForkByHand(app, chatID, fork) : stopFork(app, fork, cause);
  // An attempt may be past its turn, and in its tests.
  if (race?.attempt) app.registry.races.get(race.id)?.stop({ status: "stopped", cause }, race.attempt);
  const stopped = await stopping;
  const { status } = (await findOwnFork(app, chatID, id)).record;
  return `task_id: ${id}\nstatus: ${status}\n${stopped ? `cause: ${cause}` : "It was not running."}`;
}

/** Stops a fork, a race or one attempt. */
export async function stop(app: App, actor: Actor, { id, attempt }: Target): Promise<string> {
  if (!id) throw new Refusal("Give the task_id or race_id to stop.");
  const cause = `it was stopped by ${isByHand(actor) ? "the user" : "its parent"}`;
  if (!isRaceID(id)) return stopOne(app, actor, id, cause);
  const { race } = await locate(app, actor.caller.session.id, { id });
  const running = app.registry.races.get(id);
  if (!running)
    return race.running ? `${id} is running in another OpenCode process. Stop it there.` : `${id} is not running.`;
  if (attempt !== undefined && !race.attempts[attempt - 1]) throw new Refusal(`${id} has no attempt ${attempt}.`);
  running.stop({ status: "stopped", cause }, attempt);
  if (attempt === undefined) await running.ended;
  const done = attempt === undefined ? `Stopped ${id}.` : `${titleAttempt(race, attempt)} of ${id} is stopping.`;
  return reportAction(app, actor, id, [`${done} Its work so far is kept.`]);
}
