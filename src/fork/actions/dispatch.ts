// Starts whatever a request comes to: a fork in the user's tree, an isolated one, a split, opinions or a follow-up.

import { messageOf, Refusal } from "../../util/errors.ts";
import type { App } from "../app.ts";
import type { ForkReport } from "../finish/report.ts";
import { KINDS } from "../kinds.ts";
import type { ForkNote } from "../notes.ts";
import { loadRaces, type RaceAnswer } from "../races.ts";
import type { Run } from "../run/run.ts";
import { admit, assertModelExists, type Invocation, permit, pickModel } from "../start/admit.ts";
import { followUpFork, steer } from "../start/follow-up.ts";
import { assertWithinBudget } from "../start/launch.ts";
import { type ForkRequest, prepareBriefs, startFork } from "../start/start.ts";
import { assertNotElsewhere, findOwnFork } from "../store/family.ts";
import type { Fork } from "../store/record.ts";

const MOST_MODELS = 8;

export interface ForkWish extends ForkRequest {
  isolate?: boolean;
  split?: boolean;
  parts?: string[];
  resume?: string;
}

export type ForkOutcome =
  | { type: "ended"; report: ForkReport }
  /** It was `started` in the background, the user `moved` it there, or the message `steered` a run under way. */
  | { type: "running"; fork: Fork; how: "started" | "moved" | "steered"; notes: ForkNote[] };

export interface Opinion {
  model: string;
  outcome: ForkOutcome | { type: "not-started"; cause: string };
}

export type Dispatched = ForkOutcome | { type: "opinions"; opinions: Opinion[] } | ({ type: "race" } & RaceAnswer);

/** What the call that started `run` returns: its report, unless it is in the background or gets sent there. */
export async function awaitFork(run: Run): Promise<ForkOutcome> {
  const { fork } = run.watch;
  if (fork.record.background) return { type: "running", fork, how: "started", notes: run.notes };
  const report = await run.wait();
  return report ? { type: "ended", report } : { type: "running", fork, how: "moved", notes: [] };
}

async function findFollowable(app: App, chatID: string, id: string): Promise<Fork> {
  const fork = await findOwnFork(app, chatID, id);
  if (!KINDS[fork.record.kind].followUps) throw new Refusal(`${id} is not a fork that takes follow-ups.`, "invalid");
  assertNotElsewhere(fork);
  return fork;
}

/** Throws what a follow-up would be refused with, so that the user need not type it first. */
export async function assertFollowable(app: App, chatID: string, id: string): Promise<void> {
  const fork = await findFollowable(app, chatID, id);
  if (app.registry.runs.has(id)) return;
  assertWithinBudget(app, fork);
  if (fork.record.race) await (await loadRaces(app)).checkFollowUp(app, chatID, fork);
}

async function followUp(app: App, invocation: Invocation, id: string, wish: ForkWish): Promise<Dispatched> {
  const { caller } = invocation;
  if (wish.parts)
    throw new Refusal("A follow-up goes to one fork, so resume and parts cannot be given together.", "invalid");
  const fork = await findFollowable(app, caller.session.id, id);
  const { race, agent } = fork.record;
  if (wish.agent && wish.agent !== agent)
    throw new Refusal(`${id} runs as ${agent}, and a fork keeps its agent. Start a new fork for another.`, "invalid");
  if (!race) {
    if (wish.isolate)
      throw new Refusal(`${id} works in the user's tree. Start a new fork to isolate the work.`, "invalid");
    const { run, steered } = await followUpFork(app, invocation, fork, wish);
    return steered ? { type: "running", fork, how: "steered", notes: steered } : awaitFork(run);
  }
  const run = app.registry.runs.get(id);
  if (run) await permit(invocation, "fork_session");
  const notes = run && (await steer(app, caller, run, wish));
  if (notes) return { type: "running", fork, how: "steered", notes };
  return { type: "race", ...(await (await loadRaces(app)).followUp(app, invocation, fork, wish)) };
}

/** The models of a request for opinions, each once. Undefined unless it names several. */
export async function readModels(app: App, wish: Partial<ForkWish>): Promise<string[] | undefined> {
  if (!wish.model?.includes(",")) return undefined;
  const models = [...new Set(wish.model.split(",").map((name) => name.trim()))];
  if (models.includes(""))
    throw new Refusal("A model is missing from the list. Write it as provider/model,provider/model.", "invalid");
  if (models.length < 2) throw new Refusal("A second opinion needs different models.", "invalid");
  if (models.length > MOST_MODELS)
    throw new Refusal(`A second opinion takes at most ${MOST_MODELS} models.`, "over-limit");
  if (wish.resume) throw new Refusal("A follow-up goes to one fork, so it takes one model.", "invalid");
  if (wish.isolate || wish.split || wish.parts)
    throw new Refusal("Several models give read-only opinions. To have each make the change, start a race.", "invalid");
  await Promise.all(models.map((name) => assertModelExists(app, name)));
  return models;
}

/** One question, put to a read-only fork on each of several models. */
async function askForOpinions(app: App, invocation: Invocation, wish: ForkWish, models: string[]): Promise<Opinion[]> {
  const { caller, signal } = invocation;
  const task = wish.title || wish.prompt;
  // All must be told the same, and only the chat's own provider is given its live context.
  const isElsewhere = models.some((name) => pickModel(caller.model, name).providerID !== caller.model.providerID);
  const notFullBecause = isElsewhere ? "a model is of another provider" : undefined;
  const request = { ...wish, readOnly: true, notFullBecause };
  const briefer = await prepareBriefs(app, caller, request, signal);
  // The user is asked once, for all of them.
  await admit(app, invocation, { permission: "fork_session", task: `${task} (${models.join(", ")})`, models });

  const ask = async (model: string): Promise<Opinion["outcome"]> => {
    const progress = (line: string): void => invocation.progress?.(`${model}: ${line}`);
    const own = { ...request, model, title: `${model}: ${task}` };
    return awaitFork(await startFork(app, { ...invocation, typed: true, progress }, own, briefer));
  };
  const failed = (error: unknown): Opinion["outcome"] => ({ type: "not-started", cause: messageOf(error) });
  return Promise.all(models.map(async (model) => ({ model, outcome: await ask(model).catch(failed) })));
}

export async function dispatchFork(app: App, invocation: Invocation, wish: ForkWish): Promise<Dispatched> {
  const models = await readModels(app, wish);
  if (models) return { type: "opinions", opinions: await askForOpinions(app, invocation, wish, models) };
  if (wish.resume) return followUp(app, invocation, wish.resume, wish);
  if (!wish.isolate && !wish.parts) return awaitFork(await startFork(app, invocation, wish));
  return { type: "race", ...(await (await loadRaces(app)).start(app, invocation, wish)) };
}
