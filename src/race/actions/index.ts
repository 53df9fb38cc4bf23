// The actions on forks and races by name, as `fork_control`, `/forks` and the terminal half call them.

import type { App } from "../../fork/app.ts";
import type { Invocation } from "../../fork/start/admit.ts";
import { Refusal } from "../../util/errors.ts";
import { announceEnd, awaitResult, formatFor, reportLater } from "../announce.ts";
import { type CheckRequest, checkRace } from "../check.ts";
import { isRaceID, type Located, locate, type Target } from "../find.ts";
import { type RefineRequest, refineRace } from "../refine.ts";
import { formatEvidence } from "../result.ts";
import type { StartedRace } from "../round.ts";
import { type ApplyRequest, applyPick, undoPick } from "./apply.ts";
import { branchAttempt } from "./branch.ts";
import { checkOutAttempt } from "./checkout.ts";
import { showDiff } from "./diff.ts";
import { discard } from "./discard.ts";
import { type Audience, listAll, listCosts } from "./list.ts";
import { isByHand, reportAction } from "./outcome.ts";
import { stop } from "./stop.ts";

export interface ActionRequest extends Target, ApplyRequest, CheckRequest, RefineRequest {
  against?: number;
  name?: string;
}

interface Call {
  app: App;
  invocation: Invocation;
  request: ActionRequest;
  sessionID: string;
  audience: Audience;
  find(): Promise<Located>;
}

interface Action {
  /** What it reads of a request, besides `id`. */
  takes: (keyof ActionRequest)[];
  run(call: Call): Promise<string>;
}

async function list({ app, request, sessionID, audience, find }: Call): Promise<string> {
  if (!request.id || !isRaceID(request.id)) return listAll(app, sessionID, audience);
  const { race } = await find();
  return audience === "user" ? formatEvidence(race) : formatFor(sessionID, race);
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
  cost: { takes: [], run: ({ app, sessionID, audience, request }) => listCosts(app, sessionID, audience, request.id) },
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

export function isAction(name: string): name is ActionName {
  return Object.hasOwn(ACTIONS, name);
}

/** Runs under the calling chat's permissions. An argument that the action does not use is refused, not dropped. */
export async function act(app: App, invocation: Invocation, name: ActionName, request: ActionRequest): Promise<string> {
  const { takes, run }: Action = ACTIONS[name];
  const given = Object.entries(request).flatMap(([key, value]) => (value === undefined ? [] : [key]));
  const unused = given.filter((key) => !["id", ...takes].includes(key));
  if (unused.length > 0) throw new Refusal(`Nothing was done: the ${name} action does not use ${unused.join(" or ")}.`);
  const sessionID = invocation.caller.session.id;
  const find = (): Promise<Located> => locate(app, sessionID, request);
  return run({ app, invocation, request, sessionID, audience: isByHand(invocation) ? "user" : "model", find });
}
