// Races as the core calls them: each action by name, and its outcome as text.
import type { CommandEvent } from "../commands/events.ts";
import { USAGE } from "../commands/forks.ts";
import { readRequest } from "../commands/race-words.ts";
import type { App } from "../fork/app.ts";
import { type Races, refuseUnused } from "../fork/races.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { type ApplyRequest, applyPick, undoPick } from "../race/actions/apply.ts";
import { branchAttempt } from "../race/actions/branch.ts";
import { checkOutAttempt } from "../race/actions/checkout.ts";
import { showDiff } from "../race/actions/diff.ts";
import { cleanUp, discard } from "../race/actions/discard.ts";
import { listRaces } from "../race/actions/list.ts";
import { isByHand, reportAction } from "../race/actions/outcome.ts";
import { stop } from "../race/actions/stop.ts";
import { announceEnd, answerCall, awaitResult, formatFor, reportLater } from "../race/announce.ts";
import { type CheckRequest, checkRace } from "../race/check.ts";
import { type Located, locate, type Target } from "../race/find.ts";
import { followUpAttempt, locateFollowUp } from "../race/follow-up.ts";
import { readRatings } from "../race/outcomes.ts";
import { type RefineRequest, refineRace } from "../race/refine.ts";
import { formatEvidence } from "../race/result.ts";
import type { StartedRace } from "../race/round.ts";
import { startRace } from "../race/start.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

export interface ActionRequest extends Target, ApplyRequest, CheckRequest, RefineRequest {
  against?: number;
  name?: string;
}

interface Call {
  app: App;
  invocation: Invocation;
  request: ActionRequest;
  sessionID: string;
  find(): Promise<Located>;
}

interface Action {
  /** What it reads of a request, besides `id`. */
  takes: (keyof ActionRequest)[];
  run(call: Call): Promise<string>;
}

async function list({ invocation, sessionID, find }: Call): Promise<string> {
  const { race } = await find();
  return isByHand(invocation) ? formatEvidence(race) : formatFor(sessionID, race);
}

/** A round that the user starts by hand leaves the chat at rest. Its model reads the result with its next turn. */
async function seeThrough({ app, invocation, sessionID }: Call, started: StartedRace, doing: string): Promise<string> {
  if (!isByHand(invocation)) return awaitResult(app, invocation.caller, started);
  if (!started.background) {
    const evidence = formatEvidence(await announceEnd(app, sessionID, started));
    return reportAction(app, invocation, started.id, evidence.split("\n"));
  }
  reportLater(app, invocation.caller, started, false);
  return `${doing} ${started.id}.`;
}

async function undo({ app, invocation, request, find }: Call): Promise<string> {
  const located = await find();
  const { applied } = located.race;
  if (request.attempt !== undefined && applied !== undefined && request.attempt !== applied)
    throw new Refusal(`An undo takes back the latest apply, which is of attempt ${applied}, not ${request.attempt}.`);
  return undoPick(app, invocation, located);
}

const ACTIONS = {
  list: { takes: [], run: list },
  stop: { takes: ["attempt"], run: ({ app, invocation, request }) => stop(app, invocation, request) },
  discard: { takes: ["attempt"], run: ({ app, invocation, request }) => discard(app, invocation, request) },
  undo: { takes: ["attempt"], run: undo },
  diff: {
    takes: ["attempt", "against", "files"],
    run: async ({ app, invocation, request, find }) => showDiff(app, invocation.caller, await find(), request),
  },
  apply: {
    takes: ["attempt", "files", "keepUserWork", "swap", "confirmed"],
    run: async ({ app, invocation, request, find }) => applyPick(app, invocation, await find(), request),
  },
  checkout: {
    takes: ["attempt"],
    run: async ({ app, invocation, find }) => checkOutAttempt(app, invocation, await find()),
  },
  branch: {
    takes: ["attempt", "name"],
    run: async ({ app, invocation, request, find }) => branchAttempt(app, invocation, await find(), request.name),
  },
  check: {
    takes: ["attempt", "typedTestCommand", "testTimeoutSeconds", "background"],
    run: async (call) =>
      seeThrough(call, await checkRace(call.app, call.invocation, await call.find(), call.request), "Checking"),
  },
  refine: {
    takes: ["attempt", "prompt", "background"],
    run: async (call) =>
      seeThrough(call, await refineRace(call.app, call.invocation, await call.find(), call.request), "Refining"),
  },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;

function isAction(name: string): name is ActionName {
  return Object.hasOwn(ACTIONS, name);
}

/** Runs under the calling chat's permissions. An argument that the action does not use is refused, not dropped. */
export async function act(app: App, invocation: Invocation, name: ActionName, request: ActionRequest): Promise<string> {
  const { takes, run }: Action = ACTIONS[name];
  refuseUnused(name, request, takes);
  const sessionID = invocation.caller.session.id;
  const find = (): Promise<Located> => locate(app, sessionID, request);
  return run({ app, invocation, request, sessionID, find });
}

async function listRatings(): Promise<string> {
  const lines = (await readRatings()).map(
    ({ model, rating, wins, losses }) => `${Math.round(rating)} ${oneLine(model)} (${wins} won, ${losses} lost)`,
  );
  return lines.join("\n") || "No ratings yet. They come from your picks in races run with --models.";
}

async function command(app: App, source: string, word: string, text: string): Promise<string | undefined> {
  const { host } = app;
  if (!text && word === "ratings") return listRatings();
  if (!text && word === "clean") return cleanUp(app);
  if (!isAction(word) && word !== "review" && word !== "open") throw new Refusal(`Usage: ${USAGE}`, "invalid");
  const request: ActionRequest = readRequest(word, text);
  if (word === "review" || word === "open") {
    const { race, attempt } = await locate(app, source, request);
    if (!(await host.ui.isPresent())) return formatEvidence(race);
    return void host.ui.emit({ type: "show", view: "review", source, raceId: race.id, attempt } satisfies CommandEvent);
  }
  // With no screen to follow it on, the reply waits for the result.
  if (word === "check" || word === "refine") request.background = await host.ui.isPresent();
  return act(app, { caller: await host.caller(source) }, word, request);
}

async function answer(
  app: App,
  { caller }: Invocation,
  started: StartedRace,
  single: boolean,
): ReturnType<Races["start"]> {
  const content = await answerCall(app, caller, started, single);
  const id = single && started.background ? (await started.started)?.session.id : undefined;
  return { content, running: started.background && (id || !single) ? { raceId: started.id, id } : undefined };
}

export const races: Races = {
  async start(app, invocation, wish) {
    const { parts } = wish;
    const form = parts ? "split" : "isolated";
    const started = await startRace(app, invocation, { ...wish, form, count: parts?.length ?? 1, approaches: parts });
    return answer(app, invocation, started, !parts);
  },
  followUp: async (app, invocation, fork, wish) =>
    answer(app, invocation, await followUpAttempt(app, invocation, fork, wish), true),
  checkFollowUp: locateFollowUp,
  act: async (app, invocation, name, request) => ({ content: await act(app, invocation, name, request) }),
  command,
  list: listRaces,
};
