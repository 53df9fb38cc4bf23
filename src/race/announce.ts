// How the end of a round reaches the user and the parent.
import { randomUUID } from "node:crypto";
import resultText from "../../prompts/results.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { deliverLater, expectResult } from "../fork/finish/deliver.ts";
import { formatFact, formatRunning } from "../fork/finish/report.ts";
import type { Caller } from "../host/types.ts";
import { messageOf } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { publishRace } from "./events.ts";
import { formatTotal } from "./format.ts";
import { attemptOf, hasWork, type Race } from "./record.ts";
import { formatRace } from "./result.ts";
import type { StartedRace } from "./round.ts";

const say = loadPhrases(resultText);

const titleOf = ({ split, isolated }: Race): string => (split ? "Split" : isolated ? "Isolated fork" : "Race");

/** Another chat's race may go to another provider. Version 1 stored some of its text as it was. */
export function formatFor(sessionID: string, race: Race): Promise<string> | string {
  return race.source === sessionID ? formatRace(race) : redact(formatRace(race));
}

/** Resolves with the race once it has ended, and the user has been told. */
export async function announceEnd(app: App, source: string, { id: raceId, finished }: StartedRace): Promise<Race> {
  const race = await finished.catch((error: unknown) => {
    publishRace(app, { type: "race-changed", source, raceId });
    throw error;
  });
  const reviewable = race.attempts.some(hasWork);
  const isGood = reviewable && !race.decision?.noneGood;
  app.host.notify({ title: titleOf(race), level: isGood ? "success" : "warning", message: formatTotal(race) });
  publishRace(app, { type: "race-ended", source, raceId, reviewable });
  return race;
}

export async function awaitResult(app: App, { session }: Caller, started: StartedRace): Promise<string> {
  return formatFor(session.id, await announceEnd(app, session.id, started));
}

/** The result reaches the chat once, also after a crash. With `wake` the chat's model answers it. */
export function reportLater(app: App, caller: Caller, started: StartedRace, wake: boolean): void {
  const { id, task } = started;
  const origin = { source: caller.session.id, request: caller.request };
  const key = `${id}:${randomUUID()}`;
  const lead = say("race-delivery", { task });
  const deliver = async (race: Race): Promise<void> => {
    const text = `${lead}\n\n${await formatFor(origin.source, race)}`;
    const line = `${titleOf(race)} ended: ${oneLine(task, 60)} (${formatTotal(race)})`;
    // An undo of the turn that started it will not take back what it applied between turns.
    const applied = race.applied === undefined || !started.isFirst ? undefined : attemptOf(race, race.applied);
    const recipient = { ...origin, fork: await started.started, changed: applied?.change?.firstFiles };
    deliverLater(app, recipient, { key, text, line, wake: wake && !started.wasStopped() });
  };
  const fail = (error: unknown): void => {
    const message = messageOf(error);
    app.host.notify({ level: "error", message, durationMs: 20_000 });
    const text = `${lead}\n\nrace_id: ${id}\nstatus: failed\n${formatFact(`cause: ${message}`)}`;
    deliverLater(app, origin, { key, text, line: oneLine(`${id} failed: ${message}`), wake });
  };
  expectResult(app, origin, { key, raceId: id, task });
  announceEnd(app, origin.source, started).then(deliver).catch(fail);
}

/** What the call that started a round returns. One with a single fork names it, so that it can be steered. */
export async function answerCall(app: App, caller: Caller, started: StartedRace, single: boolean): Promise<string> {
  if (!started.background) return awaitResult(app, caller, started);
  const fork = single ? await started.started : undefined;
  if (single && !fork) return awaitResult(app, caller, started);
  reportLater(app, caller, started, true);
  const state = fork ? formatRunning(fork.session.id, say("running")) : `status: running\n\n${say("race-running")}`;
  return `race_id: ${started.id}\n${state}`;
}
