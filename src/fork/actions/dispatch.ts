// Starts whatever a request for one fork comes to: a fork in the user's tree, an isolated one, a split or a follow-up.
import { Refusal } from "../../util/errors.ts";
import type { App } from "../app.ts";
import type { ForkReport } from "../finish/report.ts";
import { KINDS } from "../kinds.ts";
import { loadRaces, type RaceAnswer } from "../races.ts";
import type { Run } from "../run/run.ts";
import { type Invocation, permit } from "../start/admit.ts";
import { followUpFork, steer } from "../start/follow-up.ts";
import { assertWithinBudget } from "../start/launch.ts";
import { type ForkRequest, startFork } from "../start/start.ts";
import { assertNotElsewhere, findOwnFork } from "../store/family.ts";
import type { Fork } from "../store/record.ts";

export interface ForkWish extends ForkRequest {
  isolate?: boolean;
  parts?: string[];
  resume?: string;
  agent?: string;
}

export type ForkOutcome =
  | { type: "ended"; report: ForkReport }
  /** It was `started` in the background, the user `moved` it there, or the message `steered` a run under way. */
  | { type: "running"; fork: Fork; how: "started" | "moved" | "steered"; notes: string[] };

export type Dispatched = ForkOutcome | ({ type: "race" } & RaceAnswer);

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

export async function dispatchFork(app: App, invocation: Invocation, wish: ForkWish): Promise<Dispatched> {
  if (wish.resume) return followUp(app, invocation, wish.resume, wish);
  if (!wish.isolate && !wish.parts) return awaitFork(await startFork(app, invocation, wish));
  return { type: "race", ...(await (await loadRaces(app)).start(app, invocation, wish)) };
}
