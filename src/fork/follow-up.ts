// A further message to a fork: it steers one that is running, and starts another run of one that has ended.
import forkText from "../../prompts/fork.md" with { type: "text" };
import type { Turn } from "../host/host.ts";
import { modelName } from "../host/models.ts";
import { staysWithin, stricter } from "../host/rules.ts";
import type { Caller } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { type Invocation, pickModel } from "./admit.ts";
import type { App } from "./app.ts";
import { preloadFiles } from "./briefing.ts";
import { assertNotElsewhere, findOwnFork } from "./family.ts";
import { launch, type Opening } from "./launch.ts";
import type { Fork } from "./record.ts";
import type { Run } from "./run.ts";
import { rulesUnder } from "./spawn.ts";
import { controlsOf, type ForkRequest } from "./start.ts";
import { fitToWorktree, movePaths } from "./worktree-rules.ts";

const say = loadPhrases(forkText);

/** Returns notes on what was not passed, or undefined if it is too late to steer. */
export async function steer(app: App, caller: Caller, run: Run, request: ForkRequest): Promise<string[] | undefined> {
  const { fork } = run.watch;
  // The host reads a session's rules once a turn, so they cannot be tightened under a running fork.
  if (!staysWithin(fork.record.ceiling, caller.rules)) {
    throw new Refusal(
      `${fork.session.id} is running with permissions that this chat no longer has. Stop it first, or wait for it to end.`,
    );
  }
  const rules = stricter(caller.rules, fork.session.rules);
  const { reads, hidden, notes } = await preloadFiles(app, request, rules, { fork });
  if (!run.steer({ text: movePaths(request.prompt, fork.record.worktree), reads, hidden })) return undefined;
  const keepsModel = request.model !== undefined && request.model !== modelName(fork.record.model);
  return [...notes, ...(keepsModel ? [say("model-kept")] : [])];
}

/** Readies an ended fork for another run, under the stricter of its first ceiling and its parent's rules now. */
export async function reopen(
  app: App,
  caller: Caller,
  fork: Fork,
  request: ForkRequest,
): Promise<Opening & { turn: Turn }> {
  const { record, session } = fork;
  assertNotElsewhere(fork);
  const model = pickModel(record.model, request.model);
  const own = await rulesUnder(app, stricter(record.ceiling, caller.rules), record.agent);
  const rules = fitToWorktree(app.host, own, record.worktree);
  const { reads, hidden, notes } = await preloadFiles(app, request, rules, { fork });
  if (JSON.stringify(rules) !== JSON.stringify(session.rules.slice(-rules.length)))
    await app.host.restrict(session.id, rules);
  Object.assign(record, { model, background: request.background === true });
  const turn = { agent: record.agent, model, text: request.prompt, reads, hidden: [say("follow-up"), ...hidden] };
  return { fork, turn, notes };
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
    ...controlsOf(invocation, request),
    kind: record.kind,
    task: request.prompt,
    model: request.model,
    into: { sessionID: session.id, join },
    // It may have ended only just now, so its record is read again.
    open: async () => reopen(app, caller, await findOwnFork(app, record.source, session.id), request),
  });
  return { run, steered };
}
