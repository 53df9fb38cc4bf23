// What is checked before anything is started or paid for: nesting, the model, budgets and permission.

import forkText from "../../../prompts/fork.md" with { type: "text" };
import { MODEL_NAME, modelName, parseModel } from "../../host/models.ts";
import { evaluate } from "../../host/rules.ts";
import type { Ask, Caller, ModelRef } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { listSome, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import type { ForkNote } from "../notes.ts";
import { admitSpending, type LimitCheck } from "../run/spend.ts";
import { lineageOf } from "../store/lineage.ts";

const say = loadPhrases(forkText);

/** Who wants something done: a tool call, a command or a key in the terminal. */
export interface Invocation {
  caller: Caller;
  /** Absent when the user is acting by hand, and so has answered already. Denials hold all the same. */
  ask?(ask: Ask): Promise<void>;
  /** The call carries out a command that the user typed. */
  typed?: boolean;
  signal?: AbortSignal;
  progress?(line: string): void;
}

export const isByHand = ({ ask }: Pick<Invocation, "ask">): boolean => ask === undefined;

export interface Application {
  permission?: string;
  /** Shown if the user is asked. */
  task: string;
  /** Each must exist. */
  models: (string | undefined)[];
}

export interface Admission {
  /** The daily and weekly budgets, which go on counting while forks run. */
  spending: LimitCheck;
  notes: ForkNote[];
}

export async function assertMayFork(app: App, sessionID: string): Promise<void> {
  const { fork, depth } = await lineageOf(app, sessionID);
  if (fork) throw new Refusal(say("no-nesting"), "denied");
  const limit = await app.host.depthLimit(sessionID);
  if (depth >= limit) throw new Refusal(say("too-deep", { limit }), "denied");
}

export async function assertModelExists({ host }: App, name: string): Promise<void> {
  if (!MODEL_NAME.test(name))
    throw new Refusal(`"${oneLine(name)}" is not a model: expected "provider/model".`, "invalid");
  const names = (await host.models()).map(modelName);
  if (names.includes(name)) return;
  const siblings = names.filter((other) => other.startsWith(`${parseModel(name).providerID}/`));
  const offered = listSome(siblings.length > 0 ? siblings : names, 12);
  throw new Refusal(
    `Model "${oneLine(name)}" is unknown, or its provider is not connected. Available: ${offered}.`,
    "not-found",
  );
}

/** `current` itself, variant and all, unless `name` is another model. */
export function pickModel(current: ModelRef, name?: string): ModelRef {
  return name === undefined || name === modelName(current) ? current : parseModel(name);
}

/** What the user typed is not asked about again, but a denial holds. */
export async function permit({ caller, ask, typed }: Invocation, permission: string, task?: string): Promise<void> {
  const action = evaluate(caller.rules, permission, "*");
  if (action === "deny") throw new Refusal(`The ${permission} permission is denied in this chat.`, "denied");
  if (action !== "ask" || typed) return;
  const title = task && `${permission === "fork_race" ? "Start a race" : "Start a fork"}: ${task}`;
  await ask?.({ permission, patterns: ["*"], title, details: task ? { task } : {} });
}

/** The user is asked last, once the request is known to be sound. */
export async function admit(app: App, invocation: Invocation, application: Application): Promise<Admission> {
  const { permission, task, models } = application;
  const { session, model } = invocation.caller;
  await app.registry.once(invocation.caller, "depth", () => assertMayFork(app, session.id));
  const named = models.filter((name): name is string => name !== undefined && name !== modelName(model));
  const [admission] = await Promise.all([admitSpending(app), ...named.map((name) => assertModelExists(app, name))]);
  if (permission) await permit(invocation, permission, oneLine(task));
  return admission;
}
