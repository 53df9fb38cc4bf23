// A further message to a fork: it steers one that is running, and starts another run of one that has ended.
import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { Turn } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import { type Rule, staysWithin, stricter } from "../../host/rules.ts";
import type { Caller, ModelRef } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { tellParent } from "../finish/deliver.ts";
import { KINDS } from "../kinds.ts";
import type { Steering } from "../run/conversation.ts";
import type { Run } from "../run/run.ts";
import { assertNotElsewhere, findOwnFork } from "../store/family.ts";
import type { Fork } from "../store/record.ts";
import { fitToWorktree, pointAtWorktree } from "../worktree.ts";
import { type Invocation, pickModel } from "./admit.ts";
import { fitAttachments, preloadFiles } from "./briefing.ts";
import { assertWithinBudget, controlsOf, launch, type Opening } from "./launch.ts";
import { rulesUnder } from "./rules.ts";
import { originOf } from "./spawn.ts";
import type { ForkRequest } from "./start.ts";

const say = loadPhrases(forkText);
const MOST_ORIGINS = 20;

/** The parent's model would otherwise take the fork's next result for an answer to its own words. */
export function tellOfMessage(app: App, chatID: string, { session, record }: Fork, text: string): void {
  if (!KINDS[record.kind].parentSees) return;
  tellParent(app, chatID, say("steered-by-hand", { id: session.id, task: record.task, text: oneLine(text, 2000) }));
}

async function compose(
  app: App,
  fork: Fork,
  request: ForkRequest,
  { rules, model }: { rules: Rule[]; model: ModelRef },
): Promise<Required<Steering> & { notes: string[] }> {
  const [files, attached] = await Promise.all([
    preloadFiles(app, request, rules, { fork }),
    fitAttachments(app, request, model),
  ]);
  return {
    text: request.prompt,
    reads: files.reads,
    attachments: attached.attachments,
    hidden: [...files.hidden, ...attached.hidden],
    notes: [...files.notes, ...attached.notes],
  };
}

/** One that ended in the queue was never told its task, which a follow-up takes for granted. */
async function assertBegun({ host }: App, { session, record }: Fork): Promise<void> {
  if (record.usage.tokens > 0 || ["done", "blocked"].includes(record.status)) return;
  for await (const _ of host.transcript(session.id)) return;
  throw new Refusal(say("never-started", { id: session.id }), "conflict");
}

/** Returns notes on what was not passed, or undefined if it is too late to steer. */
export async function steer(app: App, caller: Caller, run: Run, request: ForkRequest): Promise<string[] | undefined> {
  const { fork } = run.watch;
  // The host reads a session's rules once a turn, so they cannot be tightened under a running fork.
  if (!staysWithin(fork.record.ceiling, caller.rules)) {
    throw new Refusal(say("steer-too-wide", { id: fork.session.id }), "denied");
  }
  const rules = stricter(caller.rules, fork.session.rules);
  const { notes, ...message } = await compose(app, fork, request, { rules, model: fork.record.model });
  if (!run.conversation.steer({ ...message, text: pointAtWorktree(message.text, fork.record.worktree) }))
    return undefined;
  run.watch.note(`steered: ${oneLine(request.prompt, 500)}`);
  if (!caller.request) {
    run.watch.seen.userWords.push({ kind: "message", text: request.prompt });
    tellOfMessage(app, caller.session.id, fork, request.prompt);
  }
  const keepsModel = request.model !== undefined && request.model !== modelName(fork.record.model);
  return [...notes, ...(keepsModel ? [say("model-kept")] : [])];
}

/** Puts an ended fork under the stricter of its first ceiling and its parent's rules now, and returns those. */
export async function confineAgain(app: App, caller: Caller, fork: Fork): Promise<Rule[]> {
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
  const assign = async (): Promise<{ turn: Turn; notes: string[] }> => {
    const { notes, hidden, ...message } = await compose(app, fork, request, { rules, model });
    return { turn: { ...message, agent: record.agent, model, hidden: [say("follow-up"), ...hidden] }, notes };
  };
  const assignment = await assign();
  const origins = [...(record.origins ?? []), originOf(caller)].slice(-MOST_ORIGINS);
  Object.assign(record, { model, origins, background: request.background === true });
  assertWithinBudget(app, fork);
  if (!caller.request) tellOfMessage(app, caller.session.id, fork, request.prompt);
  // An attempt's files are its own, and whoever opens one adds to its turn.
  return { fork, ...assignment, refresh: record.worktree ? undefined : assign };
}

/** For a fork in the user's tree. `steered` is set, to notes, if the message joined a run under way. */
export async function followUpFork(
  app: App,
  invocation: Invocation,
  { session, record }: Fork,
  request: ForkRequest,
): Promise<{ run: Run; steered?: string[] }> {
  const { caller } = invocation;
  let steered: string[] | undefined;
  const join = async (running: Run): Promise<boolean> => {
    steered = await steer(app, caller, running, request);
    return steered !== undefined;
  };
  const run = await launch(app, {
    ...controlsOf(app, invocation, request),
    kind: record.kind,
    task: request.title || request.prompt,
    model: request.model,
    into: { sessionID: session.id, join },
    // It may have ended only just now, so its record is read again.
    open: async () => reopen(app, caller, await findOwnFork(app, record.source, session.id), request),
  });
  if (!steered && !caller.request) run.watch.seen.userWords.push({ kind: "message", text: request.prompt });
  return { run, steered };
}
