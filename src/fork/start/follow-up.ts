// A further message to a fork, sent by its parent or typed into its session. It steers a run under way, or starts another.

import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { PromptStart } from "../../host/extension.ts";
import type { Turn } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import { type Rule, staysWithin, stricter } from "../../host/rules.ts";
import type { Caller, ModelRef } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { tellOfEditsSince } from "../change/finish.ts";
import { tellParent } from "../finish/deliver.ts";
import { followAgent } from "../guard/confine.ts";
import { KINDS } from "../kinds.ts";
import type { ForkNote } from "../notes.ts";
import type { Run } from "../run/run.ts";
import { assertNotElsewhere, findOwnFork, toFork } from "../store/family.ts";
import type { Ancestor } from "../store/lineage.ts";
import type { Fork } from "../store/record.ts";
import { fitToWorktree, pointAtWorktree } from "../worktree.ts";
import { admit, type Invocation, pickModel } from "./admit.ts";
import { fitAttachments, preloadFiles } from "./briefing.ts";
import { assertWithinBudget, controlsOf, launch, type Opening, originOf } from "./launch.ts";
import { isReadOnly, rulesUnder } from "./rules.ts";
import type { ForkRequest } from "./start.ts";

const say = loadPhrases(forkText);
const MOST_ORIGINS = 20;

/** The parent's model would otherwise take the fork's next result for an answer to its own words. */
function tellOfMessage(app: App, chatID: string, { session, record }: Fork, text: string): void {
  if (!KINDS[record.kind].parentSees) return;
  tellParent(app, chatID, say("steered-by-hand", { id: session.id, task: record.task, text: oneLine(text, 2000) }));
}

async function compose(
  app: App,
  fork: Fork,
  request: ForkRequest,
  { rules, model, lead = [] }: { rules: Rule[]; model: ModelRef; lead?: string[] },
): Promise<{ turn: Turn; notes: ForkNote[] }> {
  const [{ reads, ...files }, { attachments, ...attached }] = await Promise.all([
    preloadFiles(app, request, rules, { fork }),
    fitAttachments(app, request, model),
  ]);
  const hidden = [...lead, ...files.hidden, ...attached.hidden];
  const turn = { agent: fork.record.agent, model, text: request.prompt, hidden, reads, attachments };
  return { turn, notes: [...files.notes, ...attached.notes] };
}

/** Returns notes on what was not passed, or undefined if it is too late to steer. */
export async function steer(app: App, caller: Caller, run: Run, request: ForkRequest): Promise<ForkNote[] | undefined> {
  const { id, fork, seen } = run.watch;
  const { ceiling, model, worktree } = fork.record;
  // The host reads a session's rules once a turn, so they cannot be tightened under a running fork.
  if (!staysWithin(ceiling, caller.rules)) throw new Refusal(say("steer-too-wide", { id }), "denied");
  const { turn, notes } = await compose(app, fork, request, {
    rules: stricter(caller.rules, fork.session.rules),
    model,
  });
  if (!run.conversation.steer({ ...turn, text: pointAtWorktree(turn.text, worktree) })) return undefined;
  run.watch.note(`steered: ${oneLine(request.prompt, 500)}`);
  if (!caller.request) {
    seen.userWords.push({ kind: "message", text: request.prompt });
    tellOfMessage(app, caller.session.id, fork, request.prompt);
  }
  return request.model === undefined || request.model === modelName(model) ? notes : [...notes, { code: "model-kept" }];
}

/** One that ended in the queue was never told its task, which a follow-up takes for granted. */
async function assertBegun({ host }: App, { session, record }: Fork): Promise<void> {
  if (record.usage.tokens > 0 || ["done", "blocked"].includes(record.status)) return;
  for await (const _ of host.transcript(session.id)) return;
  throw new Refusal(say("never-started", { id: session.id }), "conflict");
}

/** Puts an ended fork under the stricter of its first ceiling and its parent's rules now, and returns those. */
async function confineAgain(app: App, caller: Caller, fork: Fork): Promise<Rule[]> {
  const { record, session } = fork;
  assertNotElsewhere(fork);
  const own = await rulesUnder(app, stricter(record.ceiling, caller.rules), record.agent);
  const rules = await fitToWorktree(app.host, own, record.worktree);
  if (JSON.stringify(rules) !== JSON.stringify(session.rules.slice(-rules.length)))
    await app.host.restrict(session.id, rules);
  return rules;
}

/** Readies an ended fork for another run. */
export async function reopen(
  app: App,
  caller: Caller,
  fork: Fork,
  request: ForkRequest,
): Promise<Opening & { turn: Turn }> {
  const { record } = fork;
  await assertBegun(app, fork);
  const model = pickModel(record.model, request.model);
  const rules = await confineAgain(app, caller, fork);
  const limits = isReadOnly(rules) ? [say("read-only-follow-up")] : [];
  const settings = { rules, model, lead: [say("follow-up"), ...limits, ...(await tellOfEditsSince(app, fork))] };
  const assignment = await compose(app, fork, request, settings);
  const origins = [...(record.origins ?? []), originOf(caller)].slice(-MOST_ORIGINS);
  Object.assign(record, { model, origins, background: request.background === true });
  assertWithinBudget(app, fork);
  if (!caller.request) tellOfMessage(app, caller.session.id, fork, request.prompt);
  // An attempt's files are its own, and whoever opens one adds to its turn.
  return { fork, ...assignment, refresh: record.worktree ? undefined : () => compose(app, fork, request, settings) };
}

/** For a fork in the user's tree. `steered` is set, to notes, if the message joined a run under way. */
export async function followUpFork(
  app: App,
  invocation: Invocation,
  { session, record }: Fork,
  request: ForkRequest,
): Promise<{ run: Run; steered?: ForkNote[] }> {
  const { caller } = invocation;
  const { kind, source } = record;
  const task = request.title || request.prompt;
  // The user may be asked, which must hold up no other message.
  const admission = await admit(app, invocation, { permission: KINDS[kind].permission, task, models: [request.model] });
  return app.registry.messages.run(session.id, async () => {
    const running = app.registry.runs.get(session.id);
    const steered = running && (await steer(app, caller, running, request));
    if (steered) return { run: running, steered };
    await running?.finished;
    // It may have ended only just now, so its record is read again.
    const open = async (): Promise<Opening> => reopen(app, caller, await findOwnFork(app, source, session.id), request);
    const run = await launch(app, { ...controlsOf(app, invocation, request.background), kind, task, admission, open });
    if (!caller.request) run.watch.seen.userWords.push({ kind: "message", text: request.prompt });
    return { run };
  });
}

async function reopenForUser(app: App, caller: Caller, { sessionID, agent, model }: PromptStart): Promise<Opening> {
  const session = await app.host.session(sessionID);
  const fork = session && toFork(session);
  if (!fork) throw new Refusal("This fork's record could not be read.", "unreadable");
  const advice = "Send it a follow-up from /forks.";
  if (fork.record.worktree)
    throw new Refusal(`This attempt has ended, and its worktree may be another's now. ${advice}`, "conflict");
  Object.assign(fork.record, { agent, model, background: false });
  await confineAgain(app, caller, fork);
  return { fork };
}

/** Undefined if another message got there first, and started a run. */
async function startTypedRun(app: App, prompt: PromptStart, { id, kind, source }: Ancestor): Promise<Run | undefined> {
  const caller = await app.host.caller(source);
  return app.registry.messages.run(id, async () => {
    const running = app.registry.runs.get(id);
    if (running && !running.conversation.isOver) return undefined;
    await running?.finished;
    return launch(app, { kind, invocation: { caller }, task: "", open: () => reopenForUser(app, caller, prompt) });
  });
}

/**
 * A user can type into a fork's session. That turn is watched, limited and recorded like any other: `adopted` says that
 * it began the run. It never waits for a run that is in a turn, as the two messages may have been taken for each other.
 */
export async function adoptTurn(
  app: App,
  prompt: PromptStart,
  fork: Ancestor,
): Promise<{ run: Run; adopted: boolean }> {
  const { text = "" } = prompt;
  const running = app.registry.runs.get(fork.id);
  const adopted = !running || running.conversation.isOver;
  const run = adopted ? await startTypedRun(app, prompt, fork) : running;
  if (!run) return adoptTurn(app, prompt, fork);
  const { watch, conversation } = run;
  if (watch.queued)
    app.host.notify({ level: "info", message: "This fork is queued. Your message goes out as it starts." });
  while (conversation.pause) await conversation.pause.promise;
  if (watch.halted) throw new Refusal(`This message was not sent: ${watch.halted.cause}.`, "conflict");
  if (!adopted) {
    if (!conversation.join(prompt.model)) return adoptTurn(app, prompt, fork);
    await followAgent(app, watch.fork, prompt.agent);
    watch.note(`steered: ${oneLine(text, 500)}`);
  }
  watch.seen.userWords.push({ kind: "message", text });
  tellOfMessage(app, fork.source, watch.fork, text);
  return { run, adopted };
}
