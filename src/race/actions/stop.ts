import type { App } from "../../fork/app.ts";
import { Refusal } from "../../util/errors.ts";
import { locate, type Target, titleAttempt } from "../find.ts";
import { type Actor, isByHand, reportAction } from "./outcome.ts";

/** Stops a race or one attempt. */
export async function stop(app: App, actor: Actor, { id = "", attempt }: Target): Promise<string> {
  const cause = `it was stopped by ${isByHand(actor) ? "the user" : "its parent"}`;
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
