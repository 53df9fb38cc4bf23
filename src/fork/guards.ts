// What holds a fork and its subagents to their parent's limits, checked as each prompt and tool call begins.
import forkText from "../../prompts/fork.md" with { type: "text" };
import type { PromptStart, ToolStart } from "../host/extension.ts";
import type { Host } from "../host/host.ts";
import { stricter } from "../host/rules.ts";
import type { Caller } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import type { App } from "./app.ts";
import type { Opening } from "./launch.ts";
import { type Lineage, lineageOf } from "./lineage.ts";
import { type Fork, readRecord, withTrueStatus } from "./record.ts";
import type { Run } from "./run.ts";
import { rulesUnder } from "./spawn.ts";
import { fitToWorktree, redirect } from "./worktree-rules.ts";

const say = loadPhrases(forkText);

interface Guarded {
  run: Run;
  /** The user began it, by typing into the fork's session. */
  adopted: boolean;
}

/** The host passes a subagent its parent's denials alone: no asks, and nothing of the parent agent's. */
async function confineSubagent(
  { host }: App,
  { sessionID, agent }: PromptStart,
  { parentID = "", fork }: Lineage,
): Promise<void> {
  const [session, parent, agentRules] = await Promise.all([
    host.session(sessionID),
    host.session(parentID),
    host.agentRules(agent),
  ]);
  if (!session || !parent || !agentRules) throw new Refusal("The rules of this subagent's fork could not be read.");
  const rules = stricter(parent.rules, [...agentRules, ...host.ownRules(session, parent)]);
  await host.restrict(sessionID, fitToWorktree(host, rules, fork?.worktree));
}

async function readLineage(host: Host, sessionID: string): Promise<Lineage> {
  const lineage = await lineageOf(host, sessionID);
  if (lineage.unreadable) throw new Refusal(lineage.unreadable);
  return lineage;
}

async function reopenForUser(app: App, caller: Caller, { sessionID, agent, model }: PromptStart): Promise<Opening> {
  const session = await app.host.session(sessionID);
  const record = session && readRecord(session);
  if (!session || !record) throw new Refusal("This fork's record could not be read.");
  if (record.worktree) {
    throw new Refusal("This attempt has ended, and its folder may be another's now. Send it a follow-up from /forks.");
  }
  const fork = { session, record: { ...withTrueStatus(record), agent, model } };
  const { reopen } = await import("./follow-up.ts");
  return { ...(await reopen(app, caller, fork, { prompt: "" })), turn: undefined };
}

/** A user can type into a fork's session. That turn is watched, limited and recorded like any other. */
async function adoptTurn(
  app: App,
  prompt: PromptStart,
  { kind, source }: NonNullable<Lineage["fork"]>,
): Promise<Guarded> {
  const { sessionID, agent, model } = prompt;
  const [caller, { launch }] = await Promise.all([app.host.caller(source), import("./launch.ts")]);
  let adopted = true;
  const join = async (running: Run): Promise<boolean> => {
    await running.started;
    adopted = !running.join(model);
    if (!adopted) await followAgent(app, running.watch.fork, agent);
    return !adopted;
  };
  const open = (): Promise<Opening> => reopenForUser(app, caller, prompt);
  const run = await launch(app, { kind, invocation: { caller }, task: "", into: { sessionID, join }, open });
  await run.started;
  if (adopted && run.watch.halted) throw new Refusal(`This message was not sent: ${run.watch.halted.cause}.`);
  return { run, adopted };
}

/** A fork's rules override its agent's, so they are worked out again when a user switches the agent in mid-run. */
async function followAgent(app: App, { session, record }: Fork, agent: string): Promise<void> {
  if (record.agent === agent) return;
  const { rules = record.ceiling } = (await app.host.session(session.id)) ?? {};
  await app.host.restrict(session.id, fitToWorktree(app.host, await rulesUnder(app, rules, agent), record.worktree));
  record.agent = agent;
}

/** Returns the run that the prompt belongs to, if it is addressed to a fork. */
export async function guardPrompt(app: App, prompt: PromptStart): Promise<Guarded | undefined> {
  const lineage = await readLineage(app.host, prompt.sessionID);
  if (!lineage.fork) return undefined;
  const { id, worktree } = lineage.fork;
  const run = app.registry.runs.get(id);
  if (id === prompt.sessionID) return run?.claim() ? { run, adopted: false } : adoptTurn(app, prompt, lineage.fork);
  if (worktree && !run) throw new Refusal("This attempt has ended, and its folder may be another's now.");
  // A subagent from an earlier run is not announced again.
  run?.watch.include(prompt.sessionID);
  return void (await confineSubagent(app, prompt, lineage));
}

/** A host may wake a session with no prompt, as after a restart. Nothing would watch or limit that turn of a fork's. */
export async function guardStep({ host, registry }: App, sessionID: string): Promise<void> {
  const { fork } = await readLineage(host, sessionID);
  const watch = fork && registry.runs.get(fork.id)?.watch;
  if (fork && (!watch || watch.halted)) throw new Refusal("This fork has ended. Send it a follow-up to go on.");
}

export async function guardTool({ host }: App, call: ToolStart): Promise<void> {
  const { sessionID, delegation, escapes, rewritePaths } = call;
  const { fork, depth } = await readLineage(host, sessionID);
  // The host's own limit is raised by one, for forks alone.
  const limit = delegation && !fork ? await host.depthLimit(sessionID) : Number.POSITIVE_INFINITY;
  if (depth >= limit) throw new Refusal(say("depth-limit", { limit }));
  if (!fork) return;
  if (escapes) throw new Refusal(say("no-escape"));
  if (delegation?.resumes) {
    const target = await lineageOf(host, delegation.resumes);
    const exists = target.parentID !== undefined || (await host.session(delegation.resumes)) !== undefined;
    if (exists && target.parentID !== sessionID) throw new Refusal(say("foreign-session"));
  }
  const { worktree } = fork;
  if (worktree) rewritePaths((file) => redirect(file, host.directory, worktree));
}
