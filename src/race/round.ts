// One round of a race: attempts work, their changes are tested, and the race is judged or merged.
// A start, a follow-up, a refine and a check are all rounds.
import pLimit from "p-limit";
import type { App } from "../fork/app.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { type Snapshot, setRaceRunning, treeOf } from "../workspace/index.ts";
import { type AttemptPlan, runAttempt } from "./attempt.ts";
import { placeOn } from "./change.ts";
import { gradeAttempt, gradeBase, regradeInQuiet } from "./evidence/grade.ts";
import { checkReach } from "./evidence/reach.ts";
import { loadRace } from "./find.ts";
import { type Attempt, isFinished, isSingle, type Race, titleWork } from "./record.ts";
import { type RaceSetup, RunningRace } from "./running.ts";
import { testTogether } from "./split/together.ts";
import { RaceState } from "./state.ts";
import { putAttempt } from "./store.ts";
import { watchUserTree } from "./user-tree.ts";
import { weighEvidence } from "./verdict/weigh.ts";

const FILES_NAMED = 30;

export interface Round {
  plans: AttemptPlan[];
  /** Attempts at rest that are tested again. By default: all, if the base is, since evidence must share one snapshot. */
  retest?: number[];
  testBase: boolean;
  /** Nothing is learnt that could change what the judge said. */
  keepScores?: boolean;
}

type Play = (running: RunningRace) => Promise<void>;

export interface StartedRace {
  running: RunningRace;
  /** The round began the race. */
  isFirst: boolean;
  finished: Promise<Race>;
}

const isUnchanged = (before: Attempt, after: Attempt): boolean =>
  before.status === "done" && after.status === "done" && before.change?.tree === after.change?.tree;

/** False if it left the attempt's change as it was, so that its tests and verdict stand. */
async function work(running: RunningRace, plan: AttemptPlan): Promise<boolean> {
  const earlier = running.race.attempts[plan.number - 1] as Attempt;
  const { attempt, began } = await runAttempt(running, earlier, plan);
  // The earlier result still stands.
  if (earlier.sessionID && !began)
    throw new Refusal(`${titleWork(running.race, plan.number)} was not continued: ${attempt.cause}`, "failed");
  const unchanged = isUnchanged(earlier, attempt);
  await running
    .update((record) => putAttempt(record, unchanged ? { ...earlier, ...attempt } : attempt))
    .catch((error: unknown) => {
      const { unstored } = running.app.registry.part(RaceState);
      unstored.set(running.id, [...(unstored.get(running.id) ?? []), attempt]);
      // On a full disk, its cause says where its work is.
      throw new Error([messageOf(error), attempt.cause].filter(Boolean).join(". "));
    });
  return !unchanged;
}

async function conclude(running: RunningRace, { keepScores }: Round): Promise<void> {
  if (running.isSplit()) return testTogether(running);
  await regradeInQuiet(running);
  if (isSingle(running.race)) await checkReach(running, 1);
  else if (running.isRanked()) await weighEvidence(running, keepScores);
}

/** Makes `now` the tree that the race stands on, and notes which attempts no longer fit it. False if it was that already. */
export async function moveOnto(running: RunningRace, now: Snapshot): Promise<boolean> {
  const { repo, race } = running;
  const conflicts = new Map<number, string[]>();
  for (const { number } of race.kind === "split" ? [] : race.attempts.filter(isFinished)) {
    const files = (await placeOn(repo, race, number, now.commit)).conflicts;
    if (files.length > 0) conflicts.set(number, files);
  }
  await running.update((record) => {
    record.checkedOn = now.tree;
    // The evidence is no longer stale, but the way back to overwritten text must stay in sight.
    record.treeChanges = record.treeChanges?.filter(({ earlier }) => earlier);
    for (const attempt of record.attempts) attempt.conflicts = conflicts.get(attempt.number);
  });
  return now.tree !== (race.checkedOn ?? (await treeOf(repo, race.base)));
}

export async function playRound(running: RunningRace, round: Round): Promise<void> {
  const { plans, testBase } = round;
  const split = running.race.kind === "split";
  const atRest = running.race.attempts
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
  if (plans.length === 0 || changes.includes(true)) await conclude(running, round);
}

/** Notes what changes in the user's tree while `play` runs. */
async function watching(running: RunningRace, play: Play): Promise<void> {
  const findChange = await watchUserTree(running, running.setup.userTree);
  const noteChange = async (): Promise<void> => {
    const found = await findChange();
    if (!found) return;
    const change = { ...found, files: found.files.slice(0, FILES_NAMED), count: found.files.length };
    await running.set({ treeChanges: [...(running.race.treeChanges ?? []), change] });
  };
  // The first failure is the one to report.
  await play(running).then(noteChange, (error: unknown) => noteChange().finally(() => Promise.reject(error)));
}

/** Holds the race for the length of `play`, against this process and others. */
export function startRound(app: App, setup: RaceSetup, play: Play): StartedRace {
  const running = new RunningRace(app, setup);
  const { id, repo } = running;
  const startedAt = Date.now();
  // A race is created as running.
  const isFirst = setup.race.running;
  const finish = async (): Promise<Race> => {
    try {
      if (!isFirst) await setRaceRunning(repo, id, true);
      await watching(running, play).catch(async (error: unknown) => {
        // A race that is not let go of here is settled when it is next read.
        await setRaceRunning(repo, id, false).catch(() => {});
        throw error;
      });
      await running.set({ elapsedMs: running.race.elapsedMs + Date.now() - startedAt });
      await setRaceRunning(repo, id, false);
    } catch (error) {
      if (error instanceof Refusal && !isFirst) throw error;
      throw new Refusal(`${id} broke off: ${messageOf(error)}. What was saved can be reviewed with /forks.`, "failed");
    } finally {
      running.end();
    }
    return loadRace(app, repo, id);
  };
  return { running, isFirst, finished: finish() };
}
