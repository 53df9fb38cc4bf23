// A second opinion: one question, put to a read-only fork on each of several models.
import { messageOf, Refusal } from "../../util/errors.ts";
import { awaitFork, type ForkOutcome, type ForkWish } from "../actions/dispatch.ts";
import type { App } from "../app.ts";
import { admit, assertModelExists, type Invocation, pickModel } from "./admit.ts";
import { prepareBriefs, startFork } from "./start.ts";

const MOST_MODELS = 8;

export interface Opinion {
  model: string;
  outcome: ForkOutcome | { type: "not-started"; cause: string };
}

/** The models that a request names, each once. Several must go together with the rest of it. */
export async function readModels(app: App, wish: Omit<ForkWish, "prompt"> & { split?: boolean }): Promise<string[]> {
  if (!wish.model?.includes(",")) return wish.model ? [wish.model] : [];
  const models = [...new Set(wish.model.split(",").map((name) => name.trim()))];
  if (models.includes(""))
    throw new Refusal("A model is missing from the list. Write it with no spaces, or put it in quotes.", "invalid");
  if (models.length < 2) throw new Refusal("A second opinion needs different models.", "invalid");
  if (models.length > MOST_MODELS)
    throw new Refusal(`A second opinion takes at most ${MOST_MODELS} models.`, "over-limit");
  if (wish.resume) throw new Refusal("A follow-up goes to one fork, so it takes one model.", "invalid");
  if (wish.isolate || wish.split || wish.parts)
    throw new Refusal("Several models give read-only opinions. To have each make the change, start a race.", "invalid");
  await Promise.all(models.map((name) => assertModelExists(app, name)));
  return models;
}

export async function askForOpinions(
  app: App,
  invocation: Invocation,
  wish: ForkWish,
  models: string[],
): Promise<Opinion[]> {
  const { caller, signal } = invocation;
  const task = wish.title || wish.prompt;
  // All must be told the same, and only the chat's own provider is given its live context.
  const isElsewhere = models.some((name) => pickModel(caller.model, name).providerID !== caller.model.providerID);
  const request = {
    ...wish,
    readOnly: true,
    notFullBecause: isElsewhere ? "a model is of another provider" : undefined,
  };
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
