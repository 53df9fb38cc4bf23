// One attempt, from an empty worktree to saved work.
import path from "node:path";
import environmentText from "../../prompts/environment.md" with { type: "text" };
import type { FileRead } from "../context/files/index.ts";
import { redact } from "../context/redact/index.ts";
import type { ForkReport } from "../fork/finish/report.ts";
import { launch, type Opening, spawnFork } from "../fork/start/launch.ts";
import type { Brief } from "../fork/start/start.ts";
import { sumUsage } from "../fork/view.ts";
import type { Turn } from "../host/host.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { present } from "../util/lists.ts";
import { movePaths } from "../util/move-paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { formatDuration, headBytes, listSome, oneLine } from "../util/text.ts";
import { findMarkers } from "../workspace/index.ts";
import type { Worktree, WorktreeRequest } from "../workspace/pool/types.ts";
import { describeChange } from "./change.ts";
import { PORT_COUNT } from "./environment/ports.ts";
import { type Attempt, isSingle, newAttempt, titleWork } from "./record.ts";
import type { RunningRace } from "./running.ts";
import { type OpenWorktree, withWorktree } from "./worktree.ts";

const say = loadPhrases(environmentText);
const STORED_SUMMARY_BYTES = 24_000;

export interface AttemptPlan {
  number: number;
  /** What its worktree starts from, and for a follow-up which worktree that must be. */
  from: Pick<WorktreeRequest, "commit" | "root" | "revisions">;
  /** Makes or readies the session, once the worktree is. */
  open(running: RunningRace, worktree: Worktree): Promise<Opening & { turn: Turn }>;
}

/** For an attempt that has no session yet. */
export function openNew(number: number, { plan }: Brief, task: string, turn: Turn): AttemptPlan["open"] {
  return async ({ app, caller, repo, race, id, background }, { root, directory }) => {
    const title = isSingle(race) ? "Isolated fork" : titleWork(race, number);
    const worktree = { root, userRoot: repo.root };
    const extra = { race: { id, attempt: number, kind: race.kind }, worktree, background };
    const own = { title, task, ceiling: caller.rules, directory, extra };
    return { fork: await spawnFork(app, caller, { ...plan, ...own, kind: "attempt" }), turn };
  };
}

function describeSurroundings(
  { repo, race, setup, text }: RunningRace,
  { worktree, environment }: OpenWorktree,
): string {
  const { test: command, testTimeoutMs, goal } = setup.commands;
  const { port, sandbox } = environment;
  const limit = formatDuration(testTimeoutMs);
  const lines = present([
    say("worktree", { directory: worktree.directory, userRoot: repo.root }),
    sandbox && say(sandbox, { userRoot: repo.root }),
    say("ports", { first: port, last: port + PORT_COUNT - 1 }),
    command && say(race.kind === "split" ? "graded-together" : "graded", { command, limit }),
    goal && say("measured", goal),
    worktree.leftOut.length > 0 && say("left-out", { files: oneLine(listSome(worktree.leftOut, 20), 1000) }),
    ...worktree.warnings.map((warning) => oneLine(text.note(warning), 600)),
  ]);
  return escapeTags(lines.join("\n"));
}

/** Points a turn at the attempt's own worktree. What attempts share must be the same bytes, so its paths are relative. */
export function fitTurn(running: RunningRace, { shared, ...turn }: Turn, opened: OpenWorktree): Turn {
  const { root: userRoot, prefix } = running.repo;
  const move = ({ hidden = [], reads = [] }: Partial<Turn>, root: string): { hidden: string[]; reads: FileRead[] } => ({
    hidden: hidden.map((text) => movePaths(text, userRoot, root)),
    // The content of files stays as it is.
    reads: reads.map(({ input, output, ...read }) => {
      const filePath = movePaths(input.filePath, userRoot, root);
      return { ...read, input: { ...input, filePath }, output: output.replace(input.filePath, () => filePath) };
    }),
  });
  const { root } = opened.worktree;
  const own = { ...move(turn, root), text: movePaths(turn.text, userRoot, root) };
  own.hidden.push(describeSurroundings(running, opened));
  const up = path.relative(path.join(userRoot, prefix), userRoot) || ".";
  return { ...turn, ...own, shared: shared && move(shared, up) };
}

/** In case of a crash. It is stored again at the end, and a failure then is reported. */
const storeEarly = (running: RunningRace, attempt: Attempt): Promise<void> => running.put(attempt).catch(() => {});

/** Fills in `attempt` as it goes, so that a failure leaves what is known. */
async function converse(
  running: RunningRace,
  attempt: Attempt,
  plan: AttemptPlan,
  opened: OpenWorktree,
): Promise<void> {
  const { number } = attempt;
  const run = await launch(running.app, {
    ...running.account(attempt),
    kind: "attempt",
    invocation: { caller: running.caller, signal: running.signalFor(number) },
    task: running.race.task,
    async open() {
      const opening = await plan.open(running, opened.worktree);
      return { ...opening, turn: fitTurn(running, opening.turn, opened) };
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
  attempt.notes.push(...saved.warnings);
  if (saved.incomplete) throw new Refusal(running.text.note(saved.incomplete), "failed");
  attempt.awaitsSave = undefined;
  const unsettled = toSettle.length > 0 ? await findMarkers(repo, saved.commit, toSettle) : [];
  if (unsettled.length > 0) throw new Refusal(`it left conflict markers in ${listSome(unsettled, 10)}`, "conflict");
}

/**
 * Takes an attempt as far as saved work, and returns it without a verdict. Whatever goes wrong ends this attempt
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
  const work = async (opened: OpenWorktree): Promise<void> => {
    attempt.notes.push(...opened.worktree.warnings);
    if (running.setup.commands.setup) {
      running.progress.set(number, "setting up");
      await opened.setUp();
      await opened.worktree.markSetUp();
    }
    if (!mayGoOn()) return;
    await converse(running, attempt, plan, opened);
    began = true;
    await save(running, attempt, opened);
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
