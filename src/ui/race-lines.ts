// Races and their attempts in words, for the sidebar, the lists and the review.
import { type ForkView, NO_USAGE, sumUsage } from "../fork/view.ts";
import type { Usage } from "../host/types.ts";
import { type Attempt, hasChanges, hasWork, type Live, type Race, WHOLE } from "../race/record.ts";
import { formatDuration } from "../util/text.ts";
import { isRunning, QUEUED, type Standing, type State, standingOfFork, stateOf } from "./fork-lines.ts";
import { muted, span, strong, type Tone } from "./lines.ts";

/** A race, and what is known of its forks at one moment. */
export interface Scene {
  race: Race;
  forks: ForkView[];
  now: number;
}

export const nameKind = ({ split, isolated }: Race): string => (split ? "Split" : isolated ? "Isolated fork" : "Race");
export const labelAttempt = (number: number): string => (number === WHOLE ? "whole" : `#${number}`);

/** An isolated fork that nothing has been added to. */
export const isSingle = ({ isolated, attempts }: Race): boolean => isolated && attempts.length === 1;

export function titleAttempt(race: Race, { number, approach, model }: Attempt): string {
  if (isSingle(race)) return race.task;
  return number === WHOLE ? "The whole" : `#${number} ${approach || model}`;
}

function findForkOf({ race, forks }: Pick<Scene, "race" | "forks">, { number }: Attempt): ForkView | undefined {
  return forks.findLast((fork) => fork.race?.id === race.id && fork.race.attempt === number);
}

const findLive = ({ running, live }: Race, who: Live["who"]): Live | undefined =>
  running ? live?.find((one) => one.who === who) : undefined;

function describeStage({ stage, detail, startedAt, lastLine }: Live, now: number): State {
  if (stage === "queued") return QUEUED;
  const isCommand = stage === "testing" || stage === "measuring" || stage === "setting up";
  const timer = isCommand ? ` ${formatDuration(now - startedAt)}` : "";
  const output = [detail && `(${detail})`, lastLine].filter(Boolean).join(" ");
  const state = span(stage + timer, "accent");
  return { mark: strong("●", "accent"), state, output: output ? muted(output) : undefined, activity: "working" };
}

const marked = (mark: string, words: string, tone: Tone): State => ({
  mark: strong(mark, tone),
  state: span(words, tone),
});

/** Only tests that passed, and reach the change, earn a tick. */
function describeOutcome(race: Race, attempt: Attempt): State {
  const { test, number, conflicts } = attempt;
  if (!hasWork(attempt))
    return marked("·", attempt.change ? "no changes" : "not saved", attempt.change ? "muted" : "error");
  const leftOut = race.split?.leftOut.find(({ part }) => part === number);
  if (race.split?.unticked.includes(number)) return marked("·", "unticked", "muted");
  if (leftOut) return { ...marked("!", "left out", "warning"), cause: span(leftOut.why, "warning") };
  if (!test && conflicts) return marked("!", "conflicts", "warning");
  if (!test)
    return marked("·", hasChanges(attempt) && (!race.split || number === WHOLE) ? "not tested" : "done", "muted");
  if (test.result === "not_run") return marked("!", "tests did not run", "warning");
  if (test.result !== "passed")
    return marked("✗", test.result === "failed" ? "tests fail" : "tests timed out", "error");
  return test.reaches === false
    ? marked("!", "tests do not reach it", "warning")
    : marked("✓", "tests pass", "success");
}

export function standingOfAttempt(scene: Scene, attempt: Attempt): Standing {
  const { race, now } = scene;
  const fork = findForkOf(scene, attempt);
  if (fork && isRunning(fork) && race.running) return standingOfFork(fork, now);
  // The record gets an attempt's figures only once its work is saved.
  const { elapsedMs, usage } =
    attempt.number === WHOLE
      ? { elapsedMs: race.elapsedMs, usage: usageOf(scene) }
      : isRunning(attempt)
        ? (fork ?? attempt)
        : attempt;
  const live = findLive(race, attempt.number);
  const state = live
    ? describeStage(live, now)
    : attempt.status === "done"
      ? describeOutcome(race, attempt)
      : stateOf(attempt);
  return { ...state, elapsedMs, usage };
}

/** While the tests run on the user's own tree. */
export function standingOfBase({ race, now }: Scene): Standing | undefined {
  const live = findLive(race, "base");
  return live && { ...describeStage(live, now), elapsedMs: now - live.startedAt, usage: NO_USAGE };
}

/** With what its running attempts have spent so far. */
export function usageOf(scene: Scene): Usage {
  const { judgeUsage, attempts } = scene.race;
  return sumUsage([judgeUsage, ...attempts.map((attempt) => standingOfAttempt(scene, attempt).usage)]);
}

/** Such as "2 done, 3 at work, 7 queued". */
export function countProgress(scene: Scene): string {
  const { attempts, running, phase } = scene.race;
  const groupOf = (attempt: Attempt): string => {
    const { activity } = standingOfAttempt(scene, attempt);
    return activity === "queued" ? "queued" : activity ? "at work" : attempt.status === "done" ? "done" : "not done";
  };
  const groups = Map.groupBy(attempts, groupOf);
  const counts = ["done", "not done", "at work", "queued"].flatMap((name) =>
    groups.has(name) ? [`${groups.get(name)?.length} ${name}`] : [],
  );
  return [counts.join(", ") || "starting", running && phase].filter(Boolean).join("; ");
}
