// Races as the core calls them: each action by name, and its outcome as text.
import type { CommandEvent } from "../commands/events.ts";
import { USAGE } from "../commands/forks.ts";
import { prepareRace, readRequest } from "../commands/race.ts";
import { announceEnd, answerCall, beginRace, formatFor, reportLater, toActor } from "../commands/race-result.ts";
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { tellParent } from "../fork/finish/deliver.ts";
import { type ActionRequest, type Answer, type Races, refuseUnused } from "../fork/races.ts";
import { type Invocation, isByHand } from "../fork/start/admit.ts";
import type { Span } from "../fork/store/chat-notes.ts";
import type { ForkView } from "../fork/view.ts";
import { formatFact } from "../format/model/fork.ts";
import { formatEvidence, formatOutcome } from "../format/model/race.ts";
import { describeExpired } from "../format/people/race-notes.ts";
import { describeLasting, describeOutcome, describeRatings, describeRow } from "../format/people/race-outcome.ts";
import { applyWork, branchWork, undoWork } from "../race/actions/apply.ts";
import { checkOutAttempt } from "../race/actions/checkout.ts";
import { diffWork } from "../race/actions/diff.ts";
import { cleanUp, discard, measureDisk, stop } from "../race/actions/discard.ts";
import type { RaceOutcome, RaceRequest } from "../race/actions/outcome.ts";
import type { Actor } from "../race/actor.ts";
import { publishChange } from "../race/events.ts";
import { followHostUndo, type Located, locate, surveyWorkspace } from "../race/find.ts";
import { checkRace, followUpAttempt, locateFollowUp } from "../race/later-rounds.ts";
import { readRatings } from "../race/ratings.ts";
import { type Race, toWorkID, type WorkID } from "../race/record.ts";
import { refineRace } from "../race/refine.ts";
import { RaceState } from "../race/state.ts";
import { Refusal } from "../util/errors.ts";
import { formatBytes, plural } from "../util/text.ts";
import { openRepo, readRace } from "../workspace/index.ts";

const LISTED = 50;
const READING_TIME_MS = 30_000;

type Run = (app: App, actor: Actor, located: Located, request: RaceRequest) => Promise<RaceOutcome>;

/** A round that the user starts by hand leaves the chat at rest. Its model reads the result with its next turn. */
function playing(round: "check" | "refine"): Run {
  return async (app, actor, located, request) => {
    const started = await (round === "check" ? checkRace : refineRace)(app, actor, located, request);
    if (!request.background) return { action: "show", race: await announceEnd(started) };
    reportLater(started, false);
    return { action: "started", race: located.race, round };
  };
}

/** `takes` is what an action reads of a request, besides `id`. */
const ACTIONS = {
  list: { takes: [], run: async (_app, _actor, { race }) => ({ action: "show", race }) },
  stop: { takes: ["attempt"], run: stop },
  undo: { takes: ["attempt"], run: undoWork },
  diff: { takes: ["attempt", "against", "files"], run: diffWork },
  apply: { takes: ["attempt", "files", "keepUserWork", "swap", "confirmed"], run: applyWork },
  checkout: { takes: ["attempt"], run: checkOutAttempt },
  branch: { takes: ["attempt", "name"], run: branchWork },
  check: { takes: ["attempt", "typedTestCommand", "testTimeoutSeconds", "background"], run: playing("check") },
  refine: { takes: ["attempt", "prompt", "background"], run: playing("refine") },
} satisfies Record<string, { takes: (keyof RaceRequest)[]; run: Run }>;

/** A discard finds its own race, which may be damaged. */
export type RaceActionName = keyof typeof ACTIONS | "discard";

const isAction = (name: string): name is RaceActionName => name === "discard" || Object.hasOwn(ACTIONS, name);

function hasChangedSomething(name: RaceActionName, outcome: RaceOutcome): boolean {
  if (outcome.action === "stop") return outcome.found === "running";
  return name !== "list" && !["diff", "conflict", "switched", "started"].includes(outcome.action);
}

/** Runs under the calling chat's permissions. Screens are brought up to date, and so is a model that did not act itself. */
export async function act(app: App, who: Invocation, name: RaceActionName, request: RaceRequest): Promise<RaceOutcome> {
  refuseUnused(name, request, name === "discard" ? ["attempt"] : ACTIONS[name].takes);
  const actor = toActor(who);
  const chatID = actor.caller.session.id;
  const outcome = await (name === "discard"
    ? discard(app, actor, request)
    : ACTIONS[name].run(app, actor, await locate(app, chatID, request), request));
  if (outcome.action === "clean" || !hasChangedSomething(name, outcome)) return outcome;
  publishChange(app, chatID, outcome.action === "discard" ? outcome : outcome.race);
  const { lasting } = app.registry.part(RaceState);
  const text = describeLasting(outcome);
  if (isByHand(actor)) tellParent(app, chatID, formatOutcome(outcome, true).content);
  else if (text) lasting.set(chatID, [...(lasting.get(chatID) ?? []), { time: Date.now(), text }].slice(-LISTED));
  return outcome;
}

/** Records follow the files. What no file shows is said. */
async function followUndo(app: App, chatID: string, span: Span | undefined): Promise<void> {
  await followHostUndo(app);
  const lasting = app.registry.part(RaceState).lasting.get(chatID) ?? [];
  const undone = lasting.filter(({ time }) => span && span.from <= time && time <= span.to);
  const message = undone.map(({ text }) => text).join("\n");
  if (message) app.host.notify({ title: "Undo", level: "warning", message, durationMs: READING_TIME_MS });
}

function readNumbers({ attempt, against, ...rest }: ActionRequest): RaceRequest {
  const read = (number: number | undefined): WorkID | undefined => (number === undefined ? number : toWorkID(number));
  return { ...rest, attempt: read(attempt), against: read(against) };
}

async function answer(app: App, invocation: Invocation, name: RaceActionName, request: RaceRequest): Promise<Answer> {
  const outcome = await act(app, invocation, name, request);
  if (outcome.action === "show" && !isByHand(invocation)) return formatFor(invocation.caller.session.id, outcome.race);
  const said = formatOutcome(outcome, isByHand(invocation));
  if (describeOutcome(outcome).level === "error") throw new Refusal(said.content, "conflict");
  return said;
}

async function command(app: App, source: string, word: string, text: string): Promise<string | undefined> {
  const { host } = app;
  if (!text && word === "ratings") return describeRatings(await readRatings());
  if (!text && word === "clean") return describeOutcome(await cleanUp(app)).text;
  if (!isAction(word) && word !== "review" && word !== "open") throw new Refusal(`Usage: ${USAGE}`, "invalid");
  const request = readNumbers(readRequest(word, text));
  if (word === "review" || word === "open") {
    const { race, attempt } = await locate(app, source, request);
    if (!(await host.ui.isPresent())) return formatEvidence(race);
    const row = attempt === "whole" ? undefined : attempt;
    const event: CommandEvent = { type: "show", view: "review", source, raceId: race.id, attempt: row };
    return void host.ui.emit(event);
  }
  // With no screen to follow it on, the reply waits for the result.
  if (word === "check" || word === "refine") request.background = await host.ui.isPresent();
  return (await answer(app, { caller: await host.caller(source) }, word, request)).content;
}

/** Each attempt goes beneath its race, whose record alone says how it ended. */
async function list(app: App, invocation: Invocation, forks: ForkView[]): ReturnType<Races["list"]> {
  const chatID = invocation.caller.session.id;
  const { races, damaged, expired = [] } = await surveyWorkspace(app, chatID);
  const disk = isByHand(invocation) ? await measureDisk(app) : undefined;
  const listAttempts = ({ attempts }: Race): string[] =>
    attempts.flatMap(({ sessionID, status, cause, elapsedMs }) => {
      const fork = forks.find(({ id }) => id === sessionID);
      const ending = status === "running" ? {} : { status, cause, elapsedMs };
      return fork ? `  ${formatFact(app.format.row({ ...fork, ...ending }))}` : [];
    });
  const frees = disk?.freeable ? `; /forks clean frees ${formatBytes(disk.freeable)}` : "";
  const lines = [
    ...races.slice(0, LISTED).flatMap((race) => [formatFact(describeRow(race)), ...listAttempts(race)]),
    ...(races.length > LISTED ? [`(${plural(races.length - LISTED, "earlier race")} not listed)`] : []),
    ...damaged.map(({ id, reason }) => formatFact(`${id} · damaged, and can only be discarded · ${reason}`)),
    ...expired.slice(-LISTED).map(describeExpired).map(formatFact),
    ...(disk?.bytes ? [`disk: ${formatBytes(disk.bytes)}${frees}`] : []),
  ];
  // The races of a chat that this one carries on from were described for another provider.
  const isForeign = !isByHand(invocation) && forks.some(({ source }) => source !== chatID);
  const hasOwn = races.some(({ own }) => own);
  return { lines: isForeign ? await Promise.all(lines.map(redact)) : lines, hasOwn };
}

export const races: Races = {
  async start(app, invocation, wish) {
    const { parts } = wish;
    const request = { ...wish, count: parts?.length ?? 1, approaches: parts };
    return answerCall(await beginRace(app, invocation, { ...request, kind: parts ? "split" : "isolated" }), !parts);
  },
  followUp: async (app, invocation, fork, wish) =>
    answerCall(await followUpAttempt(app, toActor(invocation), fork, wish), true),
  checkFollowUp: locateFollowUp,
  act: (app, invocation, name, request) => answer(app, invocation, name, readNumbers(request)),
  command,
  list,
  followUndo,
  prepare: prepareRace,
  exists: async (app, _chatID, id) =>
    (await readRace(await openRepo(app.host.directory, app.registry), id)) !== undefined,
};
