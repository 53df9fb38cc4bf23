// One round of a race: attempts work, their changes are tested, and the race is judged or merged.
// A start, a follow-up, a refine and a check are all rounds.
import pLimit from "p-limit";
import type { App } from "../fork/app.ts";
import type { Fork } from "../fork/store/record.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { listSome } from "../util/text.ts";
import { listChangesSince, setRaceRunning } from "../workspace/index.ts";
import { type AttemptPlan, runAttempt } from "./attempt.ts";
import { gradeAttempt, gradeBase, regradeInQuiet } from "./evidence/grade.ts";
import { checkReach } from "./evidence/reach.ts";
import { loadRace, titleAttempt } from "./find.ts";
import { protectionFor, TREE_CHANGED } from "./ground.ts";
import { type Attempt, attemptOf, isFinished, type Race } from "./record.ts";
import { type RaceSetup, RunningRace } from "./running.ts";
import { testTogether } from "./split/together.ts";
import { putAttempt } from "./store.ts";
import { weighEvidence } from "./verdict/weigh.ts";

export interface Round {
  plans: AttemptPlan[];
  /** Attempts at rest that are tested again. By default: all, if the base is, since evidence must share one ground. */
  retest?: number[];
  testBase: boolean;
  /** A snapshot of the user's tree as the round begins. */
  userTree: string;
}

export interface StartedRace {
  id: string;
  task: string;
  background: boolean;
  /** The round began the race. */
  isFirst: boolean;
  wasStopped(): boolean;
  /** Resolves with the first fork that it starts, if any. */
  started: Promise<Fork | undefined>;
  finished: Promise<Race>;
}

const isUnchanged = (before: Attempt, after: Attempt): boolean =>
  before.status === "done" && after.status === "done" && before.change?.tree === after.change?.tree;

/** False if it left the attempt's change as it was, so that its tests and verdict stand. */
async function work(running: RunningRace, plan: AttemptPlan): Promise<boolean> {
  const earlier = attemptOf(running.race, plan.number) as Attempt;
  const { attempt, began } = await runAttempt(running, earlier, plan);
  // The earlier result still stands.
  if (earlier.sessionID && !began)
    throw new Refusal(`${titleAttempt(running.race, plan.number)} was not continued: ${attempt.cause}`);
  const unchanged = isUnchanged(earlier, attempt);
  await running
    .update((record) => putAttempt(record, unchanged ? { ...earlier, ...attempt } : attempt))
    .catch((error: unknown) => {
      // On a full disk, its cause says where its work is.
      throw new Error([messageOf(error), attempt.cause].filter(Boolean).join(". "));
    });
  return !unchanged;
}

async function noteOutsideChanges(running: RunningRace, since: string): Promise<void> {
  const { app, repo, caller } = running;
  const changed = await listChangesSince(repo, since, protectionFor(app, repo, caller));
  if (changed.length === 0) return;
  const how = running.setup.commands.sandbox ? "" : ", by their hand or by an attempt's shell command";
  await running.update((record) => {
    record.notes.push(`${TREE_CHANGED}${how}: ${listSome(changed, 10)}`);
  });
}

async function conclude(running: RunningRace): Promise<void> {
  const { split, attempts } = running.race;
  if (split) return testTogether(running);
  await regradeInQuiet(running);
  return running.race.isolated && attempts.length === 1 ? checkReach(running, 1) : weighEvidence(running);
}

export async function playRound(running: RunningRace, round: Round): Promise<void> {
  const { plans, testBase, userTree } = round;
  const { split, attempts } = running.race;
  const atRest = attempts
    .filter(isFinished)
    .map(({ number }) => number)
    .filter((number) => !plans.some((plan) => plan.number === number));
  const retest = round.retest ?? (testBase && !split ? atRest : []);
  const limit = pLimit(running.app.options.race.maxConcurrent);
  // A split's parts are tested together. Each of them alone would cost a run, and say less.
  const workAndGrade = async (plan: AttemptPlan): Promise<boolean> => {
    running.progress.set(plan.number, "queued");
    const changed = await limit(work, running, plan);
    if ((changed || testBase) && !split) await gradeAttempt(running, plan.number);
    return changed;
  };
  const jobs = [
    ...(testBase ? [gradeBase(running).then(() => true)] : []),
    ...retest.map((number) => gradeAttempt(running, number).then(() => true)),
    ...plans.map(workAndGrade),
  ];
  // Everything must be at rest before a failure is reported.
  await Promise.allSettled(jobs);
  const changes = await Promise.all(jobs);
  if (plans.length > 0) await noteOutsideChanges(running, userTree);
  if (plans.length === 0 || changes.includes(true)) await conclude(running);
}

/** Holds the race for the length of `play`, against this process and others. */
export function conduct(app: App, setup: RaceSetup, play: (running: RunningRace) => Promise<void>): StartedRace {
  const running = new RunningRace(app, setup);
  const { id, repo } = running;
  const startedAt = Date.now();
  // A race is created as running.
  const isFirst = setup.race.running;
  const finish = async (): Promise<Race> => {
    try {
      if (!isFirst) await setRaceRunning(repo, id, true);
      await play(running).catch(async (error: unknown) => {
        // The first failure is the one to report. A race that is not let go of here is settled when it is next read.
        await setRaceRunning(repo, id, false).catch(() => {});
        throw error;
      });
      await running.update((record) => {
        record.elapsedMs += Date.now() - startedAt;
      });
      await setRaceRunning(repo, id, false);
    } catch (error) {
      if (error instanceof Refusal && !isFirst) throw error;
      throw new Refusal(`Race ${id} broke off: ${messageOf(error)}. What was saved can be reviewed with /forks.`);
    } finally {
      running.end();
    }
    return loadRace(app, repo, id);
  };
  const { background, race } = setup;
  const wasStopped = (): boolean => running.signal.aborted;
  return { id, task: race.task, background, isFirst, wasStopped, started: running.started, finished: finish() };
}
