import { redact } from "../context/redact/index.ts";
import type { ForkReport } from "../fork/finish/report.ts";
import { launch, type Opening } from "../fork/start/launch.ts";
import { spawnFork } from "../fork/start/spawn.ts";
import type { Brief } from "../fork/start/start.ts";
import { sumUsage } from "../fork/view.ts";
import type { Turn } from "../host/host.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { headBytes, listSome, oneLine } from "../util/text.ts";
import { findMarkers } from "../workspace/index.ts";
import type { Worktree, WorktreeRequest } from "../workspace/pool/types.ts";
import { fitTurn } from "./attempt-turn.ts";
import { describeChange } from "./change.ts";
import { type Attempt, isSingle, newAttempt, STORED_SUMMARY_BYTES, titleWork } from "./record.ts";
import type { RunningRace } from "./running.ts";
import { putAttempt } from "./store.ts";
import { type OpenWorktree, withWorktree } from "./worktree.ts";

export interface AttemptPlan {
  number: number;
  /** What its folder starts from, and for a follow-up which folder that must be. */
  from: Pick<WorktreeRequest, "commit" | "root" | "revisions">;
  /** Makes or readies the session, once the folder is. */
  open(running: RunningRace, worktree: Worktree): Promise<Opening & { turn: Turn }>;
}

/** For an attempt that has no session yet. `text` is its last user message. */
export function openNew(number: number, brief: Brief, task: string, text: string): AttemptPlan["open"] {
  return async ({ app, caller, repo, race, id, background }, { root, directory }) => {
    const fork = await spawnFork(app, caller, {
      ...brief.plan,
      kind: "attempt",
      title: isSingle(race) ? "Isolated fork" : titleWork(race, number),
      task,
      ceiling: caller.rules,
      directory,
      extra: { race: { id, attempt: number, kind: race.kind }, worktree: { root, userRoot: repo.root }, background },
    });
    return { fork, turn: { ...brief.turn, text } };
  };
}

/** In case of a crash. It is stored again at the end, and a failure then is reported. */
const storeEarly = (running: RunningRace, attempt: Attempt): Promise<void> =>
  running.update((record) => putAttempt(record, attempt)).catch(() => {});

/** Fills in `attempt` as it goes, so that a failure leaves what is known. */
async function converse(
  running: RunningRace,
  attempt: Attempt,
  plan: AttemptPlan,
  folder: OpenWorktree,
): Promise<void> {
  const { number } = attempt;
  const { within, onChange } = running.account(attempt.usage.cost);
  const run = await launch(running.app, {
    within,
    onChange(view) {
      running.progress.set(number, view.queued ? "queued" : "working");
      onChange?.(view);
    },
    kind: "attempt",
    invocation: { caller: running.caller, signal: running.signalFor(number) },
    task: running.race.task,
    async open() {
      const opening = await plan.open(running, folder.worktree);
      return { ...opening, turn: fitTurn(running, opening.turn, folder) };
    },
  });
  const { fork } = run.watch;
  attempt.sessionID = fork.session.id;
  running.progress.set(number, run.watch.queued ? "queued" : "working");
  running.firstFork.resolve(fork);
  const [report] = await Promise.all([run.finished, storeEarly(running, { ...attempt })]);
  const { status, cause, model, providerFailed } = report;
  const usage = sumUsage([attempt.usage, report.usage]);
  Object.assign(attempt, { status, model, providerFailed, usage, elapsedMs: fork.record.elapsedMs });
  attempt.cause = cause && (await redact(cause));
  attempt.summary = headBytes(await redact(report.text), STORED_SUMMARY_BYTES);
  const listFacts = (part: Partial<ForkReport>): Promise<string[]> =>
    Promise.all(running.app.format.facts({ ...report, ...part }).map(redact));
  attempt.notes.push(...(await listFacts({ failedCommands: [] })));
  [attempt.failedCommands] = await listFacts({ changes: undefined, refusals: [], userWords: [], notes: [] });
}

async function save(running: RunningRace, attempt: Attempt, { worktree, environment }: OpenWorktree): Promise<void> {
  const { repo, race, progress } = running;
  const { number, toSettle = [] } = attempt;
  progress.set(number, "saving");
  attempt.change = undefined;
  // After a follow-up, a commit that is found after a crash could be the earlier run's.
  attempt.awaitsSave = (attempt.status === "done" && !(number in race.commits)) || undefined;
  const unsaved = { ...attempt, status: attempt.status === "done" ? "running" : attempt.status };
  // A watcher that it left running must not write into the change.
  await Promise.all([environment.stopProcesses(), storeEarly(running, unsaved)]);
  const saved = await worktree.save();
  attempt.change = await describeChange(repo, { ...race, commits: { [number]: saved.commit } }, number);
  attempt.ignored = saved.ignored;
  attempt.notes.push(...saved.warnings.map((warning) => `warning: ${warning}`));
  if (saved.incomplete) throw new Refusal(saved.incomplete, "failed");
  attempt.awaitsSave = undefined;
  const unsettled = toSettle.length > 0 ? await findMarkers(repo, saved.commit, toSettle) : [];
  if (unsettled.length > 0) throw new Refusal(`it left conflict markers in ${listSome(unsettled, 10)}`, "conflict");
}

/**
 * Takes an attempt from folder to saved work, and returns it without a verdict. Whatever goes wrong ends this attempt
 * alone. `began` is false if it never reached its model.
 */
export async function runAttempt(
  running: RunningRace,
  earlier: Attempt,
  plan: AttemptPlan,
): Promise<{ attempt: Attempt; began: boolean }> {
  const { number, model, approach, refines, wish, toSettle, sessionID, usage, elapsedMs, change, conflicts } = earlier;
  const origin = { approach, refines, wish, toSettle };
  const attempt = newAttempt(number, model, { ...origin, sessionID, usage, elapsedMs, change, conflicts });
  let began = false;
  const mayGoOn = (): boolean => {
    const ending = running.whyStop(running.signalFor(number));
    if (ending) Object.assign(attempt, ending, { cause: `never started: ${ending.cause}` });
    return !ending;
  };
  const work = async (folder: OpenWorktree): Promise<void> => {
    attempt.notes.push(...folder.worktree.warnings.map((warning) => `warning: ${warning}`));
    if (running.setup.commands.setup) {
      running.progress.set(number, "setting up");
      await folder.setUp();
      await folder.worktree.markSetUp();
    }
    if (!mayGoOn()) return;
    await converse(running, attempt, plan, folder);
    began = true;
    await save(running, attempt, folder);
  };
  running.progress.set(number, "preparing");
  if (mayGoOn()) {
    await withWorktree(running, { attempt: number, ...plan.from }, work).catch((error: unknown) => {
      attempt.cause = [attempt.cause, oneLine(messageOf(error), 1000)].filter(Boolean).join("; ");
      attempt.status = "failed";
    });
  }
  running.progress.rest(number, attempt.status);
  return { attempt, began };
}
