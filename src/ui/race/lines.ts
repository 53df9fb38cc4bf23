// Races and their attempts in words, for the sidebar, the lists and the review.
import { type ForkView, sumUsage } from "../../fork/view.ts";
import { describeOmission, KIND_TITLES } from "../../format/people/race.ts";
import type { Usage } from "../../host/types.ts";
import type { Live, Race, Work, WorkID } from "../../race/record.ts";
import { asAttempt, hasChanges, hasWork, isSingle, wholeOf } from "../../race/record.ts";
import { formatDuration } from "../../util/text.ts";
import type { Group, Row, Standing, State } from "../fork-lines.ts";
import { drawBriefly, formatShortCost, isRunning, listActive, QUEUED, standingOfFork, stateOf } from "../fork-lines.ts";
import { clickable, type Line, line, muted, paragraph, span, spread, stack, strong } from "../lines.ts";

const SPLIT_ROWS = 3;
const READY_LINES = 3;

/** A race, with what is known of the chat's forks at one moment. */
export type RaceView = Race & { forks: ForkView[]; now: number };
type OpenReview = (id: string, work?: WorkID) => void;

export const labelWork = (id: WorkID): string => (id === "whole" ? id : `#${id}`);

export function titleRow(race: Race, work: Work): string {
  if (isSingle(race)) return race.task;
  return work.number === "whole" ? "The whole" : `#${work.number} ${work.approach || work.model}`;
}

function describeLive({ running, live, now }: RaceView, who: Live["who"]): State | undefined {
  const found = running ? live?.find((one) => one.who === who) : undefined;
  if (!found) return undefined;
  const { stage, detail, startedAt, lastLine } = found;
  if (stage === "queued") return QUEUED;
  const isCommand = stage === "testing" || stage === "measuring" || stage === "setting up";
  const state = isCommand ? `${stage} ${formatDuration(now - startedAt)}` : stage;
  const output = [detail && `(${detail})`, lastLine].filter(Boolean).join(" ");
  return { mark: "●", state, tone: "accent", output, activity: "working" };
}

const plain = (state: string): State => ({ mark: "·", state, tone: "muted" });
const doubtful = (state: string): State => ({ mark: "!", state, tone: "warning" });

/** Only tests that passed, and reach the change, earn a tick. */
function describeEnding(race: Race, work: Work): State {
  const { test, number, conflicts, change } = work;
  if (work.status !== "done") return stateOf(work);
  if (!hasWork(work)) return change ? plain("no changes") : { ...plain("not saved"), tone: "error" };
  const omission = wholeOf(race)?.leftOut.find(({ part }) => part === number);
  if (omission?.reason === "unticked") return plain("unticked");
  if (omission) return { ...doubtful("left out"), cause: describeOmission(race, omission) };
  if (!test && conflicts) return doubtful("conflicts");
  if (!test) return plain(hasChanges(work) && (race.kind !== "split" || number === "whole") ? "not tested" : "done");
  if (test.result === "not_run") return doubtful("tests did not run");
  if (test.result !== "passed")
    return { mark: "✗", state: test.result === "failed" ? "tests fail" : "tests timed out", tone: "error" };
  return test.reaches === false
    ? doubtful("tests do not reach it")
    : { mark: "✓", state: "tests pass", tone: "success" };
}

export function standingOfWork(race: RaceView, work: Work): Standing {
  const name = titleRow(race, work);
  const fork = race.forks.findLast(({ race: link }) => link?.id === race.id && link.attempt === work.number);
  if (fork && isRunning(fork) && race.running) return { ...standingOfFork(fork, race.now), name };
  // The record gets an attempt's figures only once its work is saved.
  const { elapsedMs, usage } =
    work.number === "whole" ? { elapsedMs: race.elapsedMs, usage: usageOf(race) } : (isRunning(work) && fork) || work;
  return { ...(describeLive(race, work.number) ?? describeEnding(race, work)), name, elapsedMs, usage };
}

/** While the tests run on the user's own tree. */
export function drawBase(race: RaceView): Line | undefined {
  const base = describeLive(race, "base");
  return base && line(muted("base: "), span(base.state, base.tone), muted(base.output && `: ${base.output}`));
}

/** With what its running attempts have spent so far. */
export function usageOf(race: RaceView): Usage {
  const usages = race.attempts.map((attempt) => standingOfWork(race, attempt).usage);
  return sumUsage(race.kind === "split" ? usages : [race.judgeUsage, ...usages]);
}

/** Such as "2 done, 3 at work, 7 queued". */
export function countProgress(race: RaceView): string {
  const groups = Object.groupBy(race.attempts, (attempt): string => {
    const { activity } = standingOfWork(race, attempt);
    if (activity) return activity === "queued" ? activity : "at work";
    return attempt.status === "done" ? "done" : "not done";
  });
  const counts = ["done", "not done", "at work", "queued"].flatMap((name) =>
    groups[name] ? `${groups[name].length} ${name}` : [],
  );
  return [counts.join(", ") || "starting", race.running && race.phase].filter(Boolean).join("; ");
}

function drawGroupHeading(race: RaceView, width: number, isBrief: boolean): Line[] {
  if (isSingle(race)) return [];
  const title = line(strong(`${KIND_TITLES[race.kind]}: `, "accent"), race.task);
  const cost = formatShortCost(usageOf(race));
  const counts = (race.running || race.kind === "split") && countProgress(race);
  if (isBrief) return [drawBriefly(title, muted(counts), cost, width)];
  return [spread(title, muted(cost), width), ...paragraph(counts, width, "muted", 2)];
}

/** Of a split's many parts, only a few that are at work get a row. */
export function toGroup(race: RaceView, openSession: (id: string) => void, openReview: OpenReview): Group {
  const { id, running } = race;
  const whole = wholeOf(race);
  const toRow = (work: Work): Row => {
    const session = asAttempt(work)?.sessionID;
    return {
      ...standingOfWork(race, work),
      open: () => (session ? openSession(session) : openReview(id, work.number)),
    };
  };
  const attempts = race.attempts.map(toRow);
  const atWork = listActive(attempts).filter(({ activity }) => activity !== "queued");
  const rows = race.kind === "split" ? [...(whole ? [toRow(whole)] : []), ...atWork.slice(0, SPLIT_ROWS)] : attempts;
  const drawHeading = (width: number, isBrief: boolean): Line[] =>
    clickable(stack(drawGroupHeading(race, width, isBrief), drawBase(race)), () => openReview(id));
  return { id, running, rows, drawHeading };
}

export function drawReady(ready: Race[], width: number, openReview: OpenReview): Line[] {
  const rest = ready.length - READY_LINES;
  const rows = ready.slice(0, READY_LINES).map(({ id, task }) => ({
    ...spread(line(strong("Ready to review: ", "success"), task), muted(width > 60 && "/forks"), width),
    onClick: () => openReview(id),
  }));
  return stack(rows, rest > 0 && span(`and ${rest} more to review`, "success"));
}
