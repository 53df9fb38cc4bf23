// Races and their attempts in words, for the sidebar, the lists and the review.
import { type ForkView, sumUsage } from "../../fork/view.ts";
import { describeOmission, KIND_TITLES } from "../../format/people/race.ts";
import type { Usage } from "../../host/types.ts";
import {
  type Attempt,
  hasChanges,
  hasWork,
  isSingle,
  type Live,
  type Race,
  type Work,
  type WorkID,
  wholeOf,
} from "../../race/record.ts";
import { formatDuration } from "../../util/text.ts";
import {
  drawBriefly,
  formatShortCost,
  isRunning,
  QUEUED,
  type Standing,
  type State,
  standingOfFork,
  stateOf,
} from "../fork-lines.ts";
import { clickable, type Line, line, muted, paragraph, span, spread, stack, strong, type Tone } from "../lines.ts";
import { type Group, type Row, waitingFirst } from "../progress-lines.ts";

const SPLIT_ROWS = 3;
const READY_LINES = 3;

/** A race, and what is known of its forks at one moment. */
export interface Scene {
  race: Race;
  forks: ForkView[];
  now: number;
}

export const labelWork = (id: WorkID): string => (id === "whole" ? id : `#${id}`);
/** Undefined for a split's whole. */
export const asAttempt = (work: Work): Attempt | undefined => (work.number === "whole" ? undefined : work);

export function titleRow(race: Race, work: Work): string {
  if (isSingle(race)) return race.task;
  return work.number === "whole" ? "The whole" : `#${work.number} ${work.approach || work.model}`;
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
function describeEnding(race: Race, work: Work): State {
  const { test, number, conflicts, change } = work;
  if (!hasWork(work)) return marked("·", change ? "no changes" : "not saved", change ? "muted" : "error");
  const omission = wholeOf(race)?.leftOut.find(({ part }) => part === number);
  if (omission?.reason === "unticked") return marked("·", "unticked", "muted");
  if (omission)
    return { ...marked("!", "left out", "warning"), cause: span(describeOmission(race, omission), "warning") };
  if (!test && conflicts) return marked("!", "conflicts", "warning");
  const isGraded = hasChanges(work) && (race.kind !== "split" || number === "whole");
  if (!test) return marked("·", isGraded ? "not tested" : "done", "muted");
  if (test.result === "not_run") return marked("!", "tests did not run", "warning");
  if (test.result !== "passed")
    return marked("✗", test.result === "failed" ? "tests fail" : "tests timed out", "error");
  return test.reaches === false
    ? marked("!", "tests do not reach it", "warning")
    : marked("✓", "tests pass", "success");
}

export function standingOfWork(scene: Scene, work: Work): Standing {
  const { race, forks, now } = scene;
  const fork = forks.findLast(({ race: link }) => link?.id === race.id && link.attempt === work.number);
  if (fork && isRunning(fork) && race.running) return standingOfFork(fork, now);
  // The record gets an attempt's figures only once its work is saved.
  const { elapsedMs, usage } =
    work.number === "whole" ? { elapsedMs: race.elapsedMs, usage: usageOf(scene) } : (isRunning(work) && fork) || work;
  const live = findLive(race, work.number);
  const state = live ? describeStage(live, now) : work.status === "done" ? describeEnding(race, work) : stateOf(work);
  return { ...state, elapsedMs, usage };
}

/** While the tests run on the user's own tree. */
export function drawBase({ race, now }: Scene): Line[] {
  const live = findLive(race, "base");
  const { state, output } = live ? describeStage(live, now) : {};
  return state ? [line(muted("base: "), state, output && muted(": "), output)] : [];
}

/** With what its running attempts have spent so far. */
export function usageOf(scene: Scene): Usage {
  const { race } = scene;
  const usages = race.attempts.map((attempt) => standingOfWork(scene, attempt).usage);
  return sumUsage(race.kind === "split" ? usages : [race.judgeUsage, ...usages]);
}

/** Such as "2 done, 3 at work, 7 queued". */
export function countProgress(scene: Scene): string {
  const { attempts, running, phase } = scene.race;
  const groupOf = (attempt: Attempt): string => {
    const { activity } = standingOfWork(scene, attempt);
    return activity === "queued" ? "queued" : activity ? "at work" : attempt.status === "done" ? "done" : "not done";
  };
  const groups = Map.groupBy(attempts, groupOf);
  const counts = ["done", "not done", "at work", "queued"].flatMap((name) =>
    groups.has(name) ? [`${groups.get(name)?.length} ${name}`] : [],
  );
  return [counts.join(", ") || "starting", running && phase].filter(Boolean).join("; ");
}

type OpenReview = (id: string, work?: WorkID) => void;

function drawGroupHeading(scene: Scene, width: number, isBrief: boolean): Line[] {
  const { race } = scene;
  const title = line(strong(`${KIND_TITLES[race.kind]}: `, "accent"), race.task);
  const cost = line(muted(formatShortCost(usageOf(scene))));
  const counts = race.running || race.kind === "split" ? countProgress(scene) : "";
  if (isSingle(race)) return [];
  return isBrief
    ? [drawBriefly(title, line(muted(counts)), cost, width)]
    : [spread(title, cost, width), ...paragraph(counts, width, "muted", 2)];
}

/** Of a split's many parts, only a few that are at work get a row. */
export function toGroup(scene: Scene, openSession: (id: string) => void, openReview: OpenReview): Group {
  const { race } = scene;
  const { id, running } = race;
  const whole = wholeOf(race);
  const toRow = (work: Work): Row => {
    const session = asAttempt(work)?.sessionID;
    const open = (): void => (session ? openSession(session) : openReview(id, work.number));
    return { name: titleRow(race, work), standing: standingOfWork(scene, work), open };
  };
  const attempts = race.attempts.map(toRow);
  const atWork = attempts.filter(({ standing: { activity } }) => activity && activity !== "queued").sort(waitingFirst);
  const rows = race.kind === "split" ? [...(whole ? [toRow(whole)] : []), ...atWork.slice(0, SPLIT_ROWS)] : attempts;
  const drawHeading = (width: number, isBrief: boolean): Line[] =>
    clickable([...drawGroupHeading(scene, width, isBrief), ...drawBase(scene)], () => openReview(id));
  return { id, running, rows, drawHeading };
}

export function drawReady(ready: Race[], width: number, openReview: OpenReview): Line[] {
  const rest = ready.length - READY_LINES;
  const rows = ready.slice(0, READY_LINES).map(({ id, task }) => ({
    ...spread(line(strong("Ready to review: ", "success"), task), line(width > 60 && muted("/forks")), width),
    onClick: () => openReview(id),
  }));
  return stack(rows, rest > 0 && line(span(`and ${rest} more to review`, "success")));
}
