// What holds a fork and its subagents to their parent's limits, checked as each prompt and tool call begins.
import forkText from "../../prompts/fork.md" with { type: "text" };
import type { PromptStart, ToolStart } from "../host/extension.ts";
import type { Host } from "../host/host.ts";
import { stricter } from "../host/rules.ts";
import type { Caller } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import type { App } from "./app.ts";
import type { Opening } from "./launch.ts";
import { type Lineage, lineageOf } from "./lineage.ts";
import { type Fork, readRecord, withTrueStatus } from "./record.ts";
import type { Run } from "./run.ts";
import { rulesUnder } from "./spawn.ts";
import { findLoadedPatterns, fitToWorktree, nameLoadedFile, redirect } from "./worktree-rules.ts";

const say = loadPhrases(forkText);

type Ancestor = NonNullable<Lineage["fork"]>;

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
  await host.restrict(sessionID, await fitToWorktree(host, rules, fork?.worktree));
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
  const fork = { session, record: { ...withTrueStatus(record), agent, model, background: false } };
  await (await import("./follow-up.ts")).confineAgain(app, caller, fork);
  return { fork };
}

/** Starts a run for a typed message. Undefined if another message got there first, and started one. */
async function startTypedRun(app: App, prompt: PromptStart, { kind, source }: Ancestor): Promise<Run | undefined> {
  const [caller, { launch }] = await Promise.all([app.host.caller(source), import("./launch.ts")]);
  let isOwn = true;
  const join = async ({ conversation }: Run): Promise<boolean> => {
    isOwn = conversation.isOver;
    return !isOwn;
  };
  const open = (): Promise<Opening> => reopenForUser(app, caller, prompt);
  const into = { sessionID: prompt.sessionID, join };
  const run = await launch(app, { kind, invocation: { caller }, task: "", into, open });
  return isOwn ? run : undefined;
}

async function waitForTurn({ host }: App, { watch, conversation }: Run): Promise<void> {
  if (watch.queued) host.notify({ level: "info", message: "This fork is queued. Your message goes out as it starts." });
  while (conversation.paused) await conversation.paused;
}

/**
 * A user can type into a fork's session. That turn is watched, limited and recorded like any other.
 * It never waits for a run that is in a turn: the two messages may have been taken for each other.
 */
async function adoptTurn(app: App, prompt: PromptStart, fork: Ancestor): Promise<Guarded> {
  const running = app.registry.runs.get(fork.id);
  const adopted = !running || running.conversation.isOver;
  const run = adopted ? await startTypedRun(app, prompt, fork) : running;
  if (!run) return adoptTurn(app, prompt, fork);
  const { watch, conversation } = run;
  await waitForTurn(app, run);
  if (watch.halted) throw new Refusal(`This message was not sent: ${watch.halted.cause}.`);
  if (!adopted && !conversation.join(prompt.model)) return adoptTurn(app, prompt, fork);
  if (!adopted) await followAgent(app, watch.fork, prompt.agent);
  const text = prompt.text ?? "";
  if (!adopted) watch.note(`steered: ${oneLine(text, 500)}`);
  (await import("./follow-up.ts")).tellOfMessage(app, fork.source, watch.fork, text);
  return { run, adopted };
}

/** A fork's rules override its agent's, so they are worked out again when a user switches the agent in mid-run. */
async function followAgent(app: App, { session, record }: Fork, agent: string): Promise<void> {
  if (record.agent === agent) return;
  const { rules = record.ceiling } = (await app.host.session(session.id)) ?? {};
  const own = await rulesUnder(app, rules, agent);
  await app.host.restrict(session.id, await fitToWorktree(app.host, own, record.worktree));
  record.agent = agent;
}

/** Returns the run that the prompt belongs to, if it is addressed to a fork. */
export async function guardPrompt(app: App, prompt: PromptStart): Promise<Guarded | undefined> {
  const lineage = await readLineage(app.host, prompt.sessionID);
  if (!lineage.fork) return undefined;
  const { id, worktree } = lineage.fork;
  const run = app.registry.runs.get(id);
  if (id === prompt.sessionID)
    return run?.conversation.claim() ? { run, adopted: false } : adoptTurn(app, prompt, lineage.fork);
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
  if (!worktree) return;
  const loaded = await findLoadedPatterns(host, worktree);
  rewritePaths((file) => nameLoadedFile(host, redirect(file, host.directory, worktree), worktree, loaded));
}
