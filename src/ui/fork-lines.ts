// Forks in words, for the sidebar, the strip and the lists.
import { KINDS } from "../fork/kinds.ts";
import type { Status } from "../fork/store/record.ts";
import type { ForkView } from "../fork/view.ts";
import { formatSpared } from "../format/people/fork.ts";
import type { Usage } from "../host/types.ts";
import { formatDuration, formatUsd } from "../util/text.ts";
import { indent, type Line, line, muted, paragraph, type Span, span, spread, strong, type Tone } from "./lines.ts";

/** The hosts send their own subagents to the background with it. */
export const BACKGROUND_KEY = "ctrl+b";

const MARKS: Record<Status, [string, Tone]> = {
  running: ["●", "accent"],
  done: ["✓", "success"],
  blocked: ["?", "warning"],
  failed: ["✗", "error"],
  stopped: ["■", "muted"],
  timed_out: ["✗", "error"],
  over_budget: ["✗", "error"],
  interrupted: ["!", "warning"],
};

/** How a fork or an attempt stands. Every screen draws it from this, so that they agree. */
export interface Standing {
  mark: Span;
  /** A few words. */
  state: Span;
  /** What its model is doing, which says more than `state`. */
  step?: Span;
  /** Why it ended as it did. */
  cause?: Span;
  /** The last line of the command that is running for it. */
  output?: Span;
  /** Its work against what came back, in tokens. */
  spared?: string;
  activity?: "queued" | "working" | "waiting";
  elapsedMs: number;
  usage: Usage;
}

export type State = Omit<Standing, "elapsedMs" | "usage">;

export const QUEUED: State = { mark: muted("○"), state: muted("queued"), activity: "queued" };

export const isRunning = ({ status }: { status: Status }): boolean => status === "running";

export const isPlain = ({ kind }: ForkView): boolean => KINDS[kind].parentHears === true;
/** Its chat waits for it. */
export const isAwaited = (fork: ForkView): boolean => isPlain(fork) && isRunning(fork) && !fork.background;

export function stateOf({
  status,
  cause,
  step,
  waiting,
  queued,
}: Pick<ForkView, "status" | "cause" | "step" | "waiting" | "queued">): State {
  const [mark, tone] = MARKS[status];
  if (status !== "running") {
    const state = span(status.replace("_", " "), status === "done" ? "muted" : tone);
    return { mark: strong(mark, tone), state, cause: cause ? span(cause, tone) : undefined };
  }
  if (queued) return QUEUED;
  const doing = step ? span(step, waiting ? "warning" : "muted") : undefined;
  if (waiting)
    return { mark: strong("?", "warning"), state: span("waiting", "warning"), step: doing, activity: "waiting" };
  return { mark: strong(mark, tone), state: muted("running"), step: doing, activity: "working" };
}

export function standingOfFork(fork: ForkView, now: number): Standing {
  const { elapsedMs, at, queued, usage } = fork;
  const spared = isPlain(fork) && !isRunning(fork) ? formatSpared(fork) : undefined;
  return {
    ...stateOf(fork),
    spared,
    usage,
    elapsedMs: elapsedMs + (isRunning(fork) && !queued ? Math.max(0, now - at) : 0),
  };
}

/** Tokens stand in where a model has no price. */
export function formatShortCost({ cost, tokens }: Usage): string {
  return cost === 0 && tokens > 0 ? `${tokens.toLocaleString("en-US")} tokens` : formatUsd(cost);
}

export const formatFigures = ({ elapsedMs, usage }: Standing): string =>
  `${formatDuration(elapsedMs)} · ${formatShortCost(usage)}`;

export function nameFork({ kind, race, task }: Pick<ForkView, "kind" | "race" | "task">): string {
  if (race?.attempt && race.kind !== "isolated") return `#${race.attempt} ${task}`;
  return kind === "side" ? `btw: ${task}` : task;
}

const describe = ({ state, step, cause }: Standing): Span[] => (cause ? [state, muted(": "), cause] : [step ?? state]);

/** Its name; its state, time and cost; and what its tests last printed, or what it spared the chat. */
export function drawStanding(name: string, standing: Standing, width: number): Line[] {
  const { mark, output, spared = "" } = standing;
  const state = spread(line("  ", ...describe(standing)), line(muted(formatFigures(standing))), width);
  return [
    line(mark, " ", name),
    state,
    ...(output ? [line(output)] : paragraph(spared, width - 2, "muted")).map((row) => indent(row, "  ")),
  ];
}

/** On one line, with the states of several such lines in a column. */
export function drawBriefly(title: Line, state: Line, figures: Line, width: number): Line {
  return spread(line(...spread(title, line(), Math.floor(width * 0.4)).spans, ...state.spans), figures, width);
}

export function drawStandingBriefly(name: string, standing: Standing, width: number): Line {
  const { mark, output } = standing;
  const state = line(...describe(standing), output && muted(": "), output);
  return drawBriefly(line(mark, " ", name), state, line(muted(formatFigures(standing))), width);
}

export function drawFork(fork: ForkView, now: number, width: number): Line[] {
  return drawStanding(nameFork(fork), standingOfFork(fork, now), width);
}
