// One round of a race: attempts work, their changes are tested, and the race is judged or merged.
// A start, a follow-up, a refine and a check are all rounds.
import pLimit from "p-limit";
import type { App } from "../fork/app.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { ifAny } from "../util/lists.ts";
import { setRaceRunning, treeOf } from "../workspace/index.ts";
import { type AttemptPlan, runAttempt } from "./attempt.ts";
import { placeOn } from "./change.ts";
import { checkReach, gradeAttempt, gradeBase, regradeInQuiet } from "./evidence/grade.ts";
import { loadRace } from "./find.ts";
import { type Attempt, isFinished, isSingle, type Race, titleWork } from "./record.ts";
import { allAtRest, type RaceSetup, RunningRace } from "./running.ts";
import { testTogether } from "./split/together.ts";
import { RaceState } from "./state.ts";
import { watchUserTree } from "./user-tree.ts";
import { weighEvidence } from "./verdict/weigh.ts";

interface Round {
  plans: AttemptPlan[];
  /** Attempts at rest that are tested again. By default: all, if the base is, since evidence must share one snapshot. */
  retest?: number[];
  testBase: boolean;
  /** Nothing is learnt that could change what the judge said. */
  keepScores?: boolean;
}

export type Play = (running: RunningRace) => Promise<void>;

export interface StartedRace {
  running: RunningRace;
  finished: Promise<Race>;
}

/** The judge's model, if one is named and a judge will run. */
export const listJudges = ({ options: { race } }: App): string[] =>
  race.judgeModel && race.select !== "manual" ? [race.judgeModel] : [];

/** False if it left the attempt's change as it was, so that its tests and verdict stand. */
async function work(running: RunningRace, plan: AttemptPlan): Promise<boolean> {
  const earlier = running.race.attempts[plan.number - 1] as Attempt;
  const { attempt, began } = await runAttempt(running, earlier, plan);
  // The earlier result still stands.
  if (earlier.sessionID && !began)
    throw new Refusal(`${titleWork(running.race, plan.number)} was not continued: ${attempt.cause}`, "failed");
  const unchanged =
    earlier.status === "done" && attempt.status === "done" && earlier.change?.tree === attempt.change?.tree;
  await running.put(unchanged ? { ...earlier, ...attempt } : attempt).catch((error: unknown) => {
    running.app.registry.part(RaceState).unstored.set(`${running.id} ${attempt.number}`, attempt);
    // On a full disk, its cause says where its work is.
    throw new Error([messageOf(error), attempt.cause].filter(Boolean).join(". "));
  });
  return !unchanged;
}

/** Puts the race on the round's snapshot, and notes which attempts no longer fit that. False if it was there already. */
export async function moveOn(running: RunningRace): Promise<boolean> {
  const { repo, race, setup } = running;
  const tree = await treeOf(repo, setup.snapshot);
  const conflicts = new Map<number, string[]>();
  for (const { number } of race.kind === "split" ? [] : race.attempts.filter(isFinished))
    conflicts.set(number, (await placeOn(repo, race, number, setup.snapshot)).conflicts);
  await running.update((record) => {
    record.checkedOn = tree;
    // The evidence is no longer stale, but the way back to overwritten text must stay in sight.
    record.treeChanges = record.treeChanges?.filter(({ earlier }) => earlier);
    for (const attempt of record.attempts) attempt.conflicts = ifAny(conflicts.get(attempt.number));
  });
  return tree !== (race.checkedOn ?? (await treeOf(repo, race.base)));
}

export async function playRound(running: RunningRace, { plans, retest, testBase, keepScores }: Round): Promise<void> {
  // A split's parts are tested together. Each of them alone would cost a run, and say less.
  const gradesEach = running.race.kind !== "split";
  const atRest = running.race.attempts.filter(({ number }) => !plans.some((plan) => plan.number === number));
  const stale = retest ?? (testBase && gradesEach ? atRest.map(({ number }) => number) : []);
  const limit = pLimit(running.app.options.race.maxConcurrent);
  let hasNews = testBase;
  const workAndGrade = async (plan: AttemptPlan): Promise<void> => {
    running.progress.set(plan.number, "queued");
    const changed = await limit(work, running, plan);
    hasNews ||= changed;
    if ((changed || testBase) && gradesEach) await gradeAttempt(running, plan.number);
  };
  await allAtRest([
    ...(testBase ? [gradeBase(running)] : []),
    ...stale.map((number) => gradeAttempt(running, number)),
    ...plans.map(workAndGrade),
  ]);
  if (!hasNews) return;
  if (running.isSplit()) return testTogether(running);
  await regradeInQuiet(running);
  if (isSingle(running.race)) await checkReach(running, 1);
  else if (running.isRanked()) await weighEvidence(running, keepScores);
}

/** Holds the race for the length of `play`, against this process and others. */
export function startRound(app: App, setup: RaceSetup, play: Play): StartedRace {
  const running = new RunningRace(app, setup);
  const { id, repo, isFirst } = running;
  const startedAt = Date.now();
  const finish = async (): Promise<Race> => {
    try {
      if (!isFirst) await setRaceRunning(repo, id, true);
      await watchUserTree(running, play).catch(async (error: unknown) => {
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
  return { running, finished: finish() };
}
