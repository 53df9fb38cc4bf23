// What `fork_session` does once its arguments are accepted. It loads on first use.
import resultText from "../../prompts/results.md" with { type: "text" };
import { type Invocation, permit } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import { findOwnFork } from "../fork/family.ts";
import { followUpFork, steer } from "../fork/follow-up.ts";
import { KINDS } from "../fork/kinds.ts";
import { formatReport, formatRunning } from "../fork/report.ts";
import type { Run } from "../fork/run.ts";
import { type ForkRequest, startFork } from "../fork/start.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import type { ForkInput } from "./fork-session.ts";

const say = loadPhrases(resultText);

async function answer(run: Run, { background }: ForkRequest): Promise<string> {
  return background ? formatRunning(run.watch.id, say("running"), run.notes) : formatReport(await run.finished);
}

export async function followUp(app: App, id: string, input: ForkInput, invocation: Invocation): Promise<string> {
  const fork = await findOwnFork(app, invocation.caller.session.id, id);
  if (!KINDS[fork.record.kind].followUps) throw new Refusal(`${id} is not a fork that takes follow-ups.`);
  if (fork.record.race) {
    const run = app.registry.runs.get(id);
    if (run) await permit(invocation, "fork_session");
    const steered = run && (await steer(app, invocation.caller, run, input));
    if (steered) return formatRunning(id, say("steered"), steered);
    return (await import("./isolate.ts")).runIsolated(app, input, invocation, fork);
  }
  if (input.isolate) throw new Refusal(`${id} works in the user's tree. Start a new fork to isolate the work.`);
  const { run, steered } = await followUpFork(app, invocation, fork, input);
  return steered ? formatRunning(id, say("steered"), steered) : answer(run, input);
}

export async function runFork(app: App, input: ForkInput, invocation: Invocation): Promise<string> {
  if (input.resume) return followUp(app, input.resume, input, invocation);
  if (input.isolate) return (await import("./isolate.ts")).runIsolated(app, input, invocation);
  return answer(await startFork(app, invocation, input), input);
}
