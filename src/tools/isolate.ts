import resultText from "../../prompts/results.md" with { type: "text" };
import type { Invocation } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import { deliverResult } from "../fork/deliver.ts";
import type { Fork } from "../fork/record.ts";
import { formatHeader, formatRunning } from "../fork/report.ts";
import type { ForkRequest } from "../fork/start.ts";
import type { UiEvent } from "../plugin/service.ts";
import { followUpAttempt } from "../race/follow-up.ts";
import { formatRace, formatTotal } from "../race/format.ts";
import { hasChanges, type Race } from "../race/record.ts";
import { type RaceControls, startRace } from "../race/run.ts";
import { messageOf } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";

const say = loadPhrases(resultText);

export function raceControls({ caller, ask, typed, signal, progress = () => {} }: Invocation): RaceControls {
  return { authority: { rules: caller.rules, ask }, typed, signal, progress };
}

/** Tells the user that a race has ended, and returns what its parent is told. */
export function announceRace({ host }: App, race: Race): string {
  const reviewable = race.attempts.some(hasChanges);
  host.notify({
    title: race.isolated ? "Isolated fork" : "Race",
    level: reviewable ? "success" : "warning",
    message: formatTotal(race),
  });
  host.ui.emit({ type: "race-ended", source: race.source, raceId: race.id, reviewable } satisfies UiEvent);
  return formatRace(race);
}

/** The fork's own report is stored already, in case of a crash. The race's, with tests and changes, replaces it. */
async function deliverLater(app: App, fork: Fork, result: Promise<string>): Promise<void> {
  const text = await result.catch(
    (error: unknown) => `${formatHeader({ id: fork.session.id, status: "failed", cause: messageOf(error) })}`,
  );
  const { undelivered } = fork.record;
  if (undelivered)
    await deliverResult(app, { ...fork, record: { ...fork.record, undelivered: { ...undelivered, text } } });
}

/** A race of one, or a follow-up to `attempt`. */
export async function runIsolated(
  app: App,
  request: ForkRequest,
  invocation: Invocation,
  attempt?: Fork,
): Promise<string> {
  const started = Promise.withResolvers<Fork>();
  const detached = request.background && { signal: undefined, progress: () => {} };
  const controls = { ...raceControls(invocation), ...detached, onStarted: started.resolve };
  const { id, finished } = attempt
    ? await followUpAttempt(app, invocation.caller, attempt, request, controls)
    : await startRace(app, invocation.caller, { ...request, count: 1, isolated: true }, controls);
  const result = finished.then((race) => announceRace(app, race));
  const first = await Promise.race([result, ...(request.background ? [started.promise] : [])]);
  if (typeof first === "string") return first;
  void deliverLater(app, first, result);
  return `race_id: ${id}\n${formatRunning(first.session.id, say("running"))}`;
}
