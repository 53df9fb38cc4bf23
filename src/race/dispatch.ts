// Starts whatever a request for one fork comes to: a fork in the user's tree, an isolated one, a split or a follow-up.
import resultText from "../../prompts/results.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { formatReport, formatRunning } from "../fork/finish/report.ts";
import { KINDS } from "../fork/kinds.ts";
import type { Run } from "../fork/run/run.ts";
import { type Invocation, permit } from "../fork/start/admit.ts";
import { followUpFork, steer } from "../fork/start/follow-up.ts";
import { assertWithinBudget } from "../fork/start/launch.ts";
import { type ForkRequest, startFork } from "../fork/start/start.ts";
import { assertNotElsewhere, findOwnFork } from "../fork/store/family.ts";
import type { Fork } from "../fork/store/record.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";

const say = loadPhrases(resultText);

export interface ForkWish extends ForkRequest {
  isolate?: boolean;
  parts?: string[];
  resume?: string;
}

async function answer(run: Run, { background }: ForkRequest): Promise<string> {
  return background ? formatRunning(run.watch.id, say("running"), run.notes) : formatReport(await run.finished);
}

async function findFollowable(app: App, sessionID: string, id: string): Promise<Fork> {
  const fork = await findOwnFork(app, sessionID, id);
  if (!KINDS[fork.record.kind].followUps) throw new Refusal(`${id} is not a fork that takes follow-ups.`);
  assertNotElsewhere(fork);
  return fork;
}

/** Throws what a follow-up would be refused with, so that the user need not type it first. */
export async function assertFollowable(app: App, sessionID: string, id: string): Promise<void> {
  const fork = await findFollowable(app, sessionID, id);
  if (app.registry.runs.has(id)) return;
  assertWithinBudget(app, fork);
  if (fork.record.race) await (await import("./follow-up.ts")).locateFollowUp(app, sessionID, fork);
}

async function followUp(app: App, invocation: Invocation, id: string, wish: ForkWish): Promise<string> {
  const { caller } = invocation;
  const fork = await findFollowable(app, caller.session.id, id);
  if (!fork.record.race) {
    if (wish.isolate) throw new Refusal(`${id} works in the user's tree. Start a new fork to isolate the work.`);
    const { run, steered } = await followUpFork(app, invocation, fork, wish);
    return steered ? formatRunning(id, say("steered"), steered) : answer(run, wish);
  }
  const run = app.registry.runs.get(id);
  if (run) await permit(invocation, "fork_session");
  const steered = run && (await steer(app, caller, run, wish));
  if (steered) return formatRunning(id, say("steered"), steered);
  const [{ followUpAttempt }, { answerCall }] = await Promise.all([import("./follow-up.ts"), import("./announce.ts")]);
  return answerCall(app, caller, await followUpAttempt(app, invocation, fork, wish), true);
}

/** Returns what the parent is told. The code for races loads only if it is needed. */
export async function dispatchFork(app: App, invocation: Invocation, wish: ForkWish): Promise<string> {
  const { resume, isolate, parts } = wish;
  if (resume && parts) throw new Refusal("A follow-up goes to one fork, so resume and parts cannot be given together.");
  if (resume) return followUp(app, invocation, resume, wish);
  if (!isolate && !parts) return answer(await startFork(app, invocation, wish), wish);
  const [{ startRace }, { answerCall }] = await Promise.all([import("./start.ts"), import("./announce.ts")]);
  const form = parts ? "split" : "isolated";
  const started = await startRace(app, invocation, { ...wish, form, count: parts?.length ?? 1, approaches: parts });
  return answerCall(app, invocation.caller, started, !parts);
}
