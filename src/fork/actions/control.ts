// What a tool, a command and the terminal half can all do with a chat's forks.
import forkText from "../../../prompts/fork.md" with { type: "text" };
import { Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { tellParent } from "../finish/deliver.ts";
import { KINDS } from "../kinds.ts";
import { readSpend, type Spend } from "../run/spend.ts";
import { type Invocation, isByHand } from "../start/admit.ts";
import { findOwnFork, readInherited, stopFork, viewsOf } from "../store/family.ts";
import { askerOf } from "../store/record.ts";
import { type ForkView, toView } from "../view.ts";

const say = loadPhrases(forkText);

/** Oldest first. A chat's side chats and folds are the user's own business, not its model's. */
export async function listForks(app: App, invocation: Invocation): Promise<ForkView[]> {
  await readInherited(app, invocation.caller.session.id);
  const forks = await viewsOf(app, invocation.caller.session.id);
  return forks.filter(({ kind }) => KINDS[kind].parentSees || isByHand(invocation));
}

export interface Costs {
  forks: ForkView[];
  /** By the forks of all chats. */
  spent: Spend;
  budgets: Partial<Spend>;
}

/** `id` is a fork's or a race's. */
export async function readCosts(app: App, invocation: Invocation, id?: string): Promise<Costs> {
  const forks = (await listForks(app, invocation)).filter((fork) => !id || fork.id === id || fork.race?.id === id);
  if (id && forks.length === 0)
    throw new Refusal(`"${oneLine(id, 60)}" is not a fork or race of this chat.`, "not-found");
  const { dailyBudgetUsd: daily, weeklyBudgetUsd: weekly } = app.options;
  return { forks, spent: await readSpend(app), budgets: { daily, weekly } };
}

export interface Stopped {
  fork: ForkView;
  wasRunning: boolean;
}

/** Resolves once the fork has ended. */
export async function stopOwnFork(app: App, invocation: Invocation, id: string): Promise<Stopped> {
  const chatID = invocation.caller.session.id;
  const fork = await findOwnFork(app, chatID, id);
  const { race, kind, task } = fork.record;
  const { parentSees, parentHears } = KINDS[kind];
  const cause = `it was stopped by ${isByHand(invocation) ? "the user" : "its parent"}`;
  const stopping = stopFork(app, fork, cause);
  // An attempt may be past its turn, and in its tests.
  if (race?.attempt) app.registry.races.get(race.id)?.stop({ status: "stopped", cause }, race.attempt);
  const wasRunning = await stopping;
  const ended = toView(await findOwnFork(app, chatID, id));
  // A background fork's own result says so, and starts no turn either.
  if (wasRunning && isByHand(invocation) && parentSees && !(parentHears && ended.background))
    tellParent(app, chatID, say("stopped-by-hand", { id, task }));
  return { fork: ended, wasRunning };
}

/** Lets the chat go on without the fork `id`, or without all that it waits for. Returns those that were moved. */
export async function sendToBackground(app: App, chatID: string, id?: string): Promise<ForkView[]> {
  if (app.host.oneShot)
    throw new Refusal("This OpenCode process exits with its turn, so it has no background.", "unsupported");
  if (id) await findOwnFork(app, chatID, id);
  const moved = [...app.registry.runs.values()].filter(
    (run) => (id ? run.watch.id === id : askerOf(run.watch.fork.record) === chatID) && run.moveToBackground(),
  );
  return moved.map(({ watch }) => watch.view());
}
