// How the end of a round reaches the user and the parent.
import { randomUUID } from "node:crypto";
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { deliverLater, owe } from "../fork/finish/deliver.ts";
import type { Answer, RaceAnswer } from "../fork/races.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { INTERRUPTED_CAUSE } from "../fork/store/record.ts";
import { formatFact, formatRunning } from "../format/model/fork.ts";
import { formatRace, RACE_TEXT, say } from "../format/model/race.ts";
import { describeTotal, KIND_TITLES } from "../format/people/race.ts";
import type { Actor } from "../race/actor.ts";
import { publishChange, publishRace } from "../race/events.ts";
import { hasWork, type Race, verdictOf, workOf } from "../race/record.ts";
import type { StartedRace } from "../race/round.ts";
import { type RaceWish, startRace } from "../race/start.ts";
import { messageOf } from "../util/errors.ts";
import { escapeTags } from "../util/tags.ts";
import { oneLine } from "../util/text.ts";

export const toActor = (invocation: Invocation): Actor => ({ ...invocation, text: RACE_TEXT });

export function beginRace(app: App, invocation: Invocation, request: RaceWish): Promise<StartedRace> {
  return startRace(app, toActor(invocation), request);
}

/** Another chat's race may go to another provider. Version 1 stored some of its text as it was. */
export async function formatFor(sessionID: string, race: Race): Promise<Answer> {
  const answer = formatRace(race);
  return race.source === sessionID ? answer : { ...answer, content: await redact(answer.content) };
}

/** Resolves with the race once it has ended, and the user has been told. */
export async function announceEnd({ running, finished }: StartedRace): Promise<Race> {
  const { app, source, id: raceId } = running;
  const race = await finished.catch((error: unknown) => {
    publishChange(app, source, running);
    throw error;
  });
  const reviewable = race.attempts.some(hasWork);
  const level = reviewable && !verdictOf(race).decision?.noneGood ? "success" : "warning";
  app.host.notify({ title: KIND_TITLES[race.kind], level, message: describeTotal(race) });
  publishRace(app, { type: "race-ended", source, raceId, reviewable });
  return race;
}

/** The result reaches the chat once, also after a crash. With `wake` the chat's model answers it. */
export function reportLater(started: StartedRace, wake: boolean): void {
  const { app, source, caller, firstFork, signal, isFirst } = started.running;
  const { id, task, kind } = started.running.race;
  const origin = { source, request: caller.request };
  const key = `${id}:${randomUUID()}`;
  const lead = say("delivery", { kind: KIND_TITLES[kind].toLowerCase(), task: escapeTags(task) });
  const deliver = async (race: Race): Promise<void> => {
    const { content, details } = await formatFor(source, race);
    const line = `${KIND_TITLES[kind]} ended: ${oneLine(task, 60)} (${describeTotal(race)})`;
    // An undo of the turn that started it will not take back what it applied between turns.
    const applied = isFirst && race.applies[0] ? workOf(race, race.applies[0].work) : undefined;
    const recipient = { ...origin, fork: await firstFork.promise, changed: applied?.change?.firstFiles };
    const text = `${lead}\n\n${content}`;
    deliverLater(app, recipient, { key, text, details, line, wake: wake && !signal.aborted });
  };
  const fail = (error: unknown): void => {
    const message = messageOf(error);
    app.host.notify({ level: "error", message, durationMs: 20_000 });
    const text = `${lead}\n\nrace_id: ${id}\nstatus: failed\n${formatFact(`cause: ${message}`)}`;
    deliverLater(app, origin, { key, text, line: oneLine(`${id} failed: ${message}`), wake });
  };
  // This stands if OpenCode ends first.
  const text = say("interrupted", { id, task: escapeTags(task), cause: INTERRUPTED_CAUSE });
  const details = { reports: [{ id, task, facts: ["status: interrupted"] }] };
  owe(app, origin, { key, text, details, line: `${id} was interrupted: ${oneLine(task, 80)}`, wake: false });
  announceEnd(started).then(deliver).catch(fail);
}

/** What the call that started a round returns. One with a `single` fork names it, so that it can be steered. */
export async function answerCall(started: StartedRace, single: boolean): Promise<RaceAnswer> {
  const { id: raceId, source, race, background, firstFork } = started.running;
  const id = background && single ? (await firstFork.promise)?.session.id : undefined;
  if (!background || (single && !id)) return formatFor(source, await announceEnd(started));
  reportLater(started, true);
  return {
    content: `race_id: ${raceId}\n${id ? formatRunning(id, say("running")) : `status: running\n\n${say("running")}`}`,
    details: { reports: [{ id: raceId, task: race.task, facts: ["status: running"] }] },
    running: { raceId, id },
  };
}
