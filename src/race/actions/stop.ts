import type { App } from "../../fork/app.ts";
import { isByHand } from "../../fork/start/admit.ts";
import { Refusal } from "../../util/errors.ts";
import type { Actor } from "../actor.ts";
import type { Located } from "../find.ts";
import type { RaceOutcome } from "./outcome.ts";

/** Stops a race or one attempt. */
export async function stop(app: App, actor: Actor, { race, attempt }: Located): Promise<RaceOutcome> {
  const running = app.registry.races.get(race.id);
  if (!running) return { action: "stop", race, found: race.running ? "elsewhere" : "at rest" };
  const work = attempt === "whole" ? undefined : attempt;
  if (work && !race.attempts[work - 1]) throw new Refusal(`${race.id} has no attempt ${work}.`, "not-found");
  running.stop({ status: "stopped", cause: `it was stopped by ${isByHand(actor) ? "the user" : "its parent"}` }, work);
  if (!work) await running.ended;
  return { action: "stop", race, work, found: "running" };
}
