// Forks in words, for the sidebar, the strip and the lists.
import type { Status } from "../fork/record.ts";
import { type ForkView, sumUsage } from "../fork/view.ts";
import type { Usage } from "../host/types.ts";
import type { Race } from "../race/record.ts";
import { formatDuration, formatUsd } from "../util/text.ts";
import { type Line, line, muted, type Span, span, spread, strong, type Tone } from "./lines.ts";

const MARKS: Record<Status, [string, Tone]> = {
  running: ["●", "accent"],
  done: ["✓", "success"],
  failed: ["✗", "error"],
  stopped: ["■", "muted"],
  timed_out: ["✗", "error"],
  over_budget: ["✗", "error"],
  interrupted: ["!", "warning"],
};

export const isRunning = ({ status }: { status: Status }): boolean => status === "running";
export const toneOf = (status: Status): Tone => MARKS[status][1];
export const nameStatus = (status: Status): string => status.replace("_", " ");

export function markStatus({ status, waiting, queued }: Pick<ForkView, "status" | "waiting" | "queued">): Span {
  if (queued && status === "running") return muted("○ ");
  const [mark, tone] = waiting && status === "running" ? (["?", "warning"] as const) : MARKS[status];
  return strong(`${mark} `, tone);
}

/** Tokens stand in where a model has no price. */
export function formatCost({ cost, tokens }: Usage): string {
  return cost === 0 && tokens > 0 ? `${tokens.toLocaleString("en-US")} tokens` : formatUsd(cost);
}

export const totalCost = (forks: ForkView[]): string => formatCost(sumUsage(forks.map(({ usage }) => usage)));

export function nameFork({ kind, race, task }: Pick<ForkView, "kind" | "race" | "task">): string {
  if (kind === "judge") return "Judge";
  return race?.attempt ? `#${race.attempt} ${task}` : kind === "side" ? `btw: ${task}` : task;
}

export function elapsedAt({ status, queued, elapsedMs, at }: ForkView, now: number): number {
  return elapsedMs + (status === "running" && !queued ? Math.max(0, now - at) : 0);
}

function describeState({ status, step, cause, waiting }: ForkView): Span {
  if (status === "running") return span(step ?? "running", waiting ? "warning" : "muted");
  return span(cause ? `${nameStatus(status)}: ${cause}` : nameStatus(status), cause ? toneOf(status) : "muted");
}

const measure = (fork: ForkView, now: number): Line =>
  line(muted(`${formatDuration(elapsedAt(fork, now))} · ${formatCost(fork.usage)}`));

/** Its task, then its state or step, time and cost. */
export function drawFork(fork: ForkView, now: number, width: number): Line[] {
  return [line(markStatus(fork), nameFork(fork)), spread(line("  ", describeState(fork)), measure(fork, now), width)];
}

export function drawForkBriefly(fork: ForkView, now: number, width: number): Line {
  const name = spread(line(markStatus(fork), nameFork(fork)), line(), Math.floor(width * 0.4));
  return spread(line(...name.spans, describeState(fork)), measure(fork, now), width);
}

/** Between an attempt's last step and its result come its tests, and no fork runs to show it. */
export function describeRaceProgress({ id, attempts, isolated }: Race, forks: ForkView[]): string {
  const own = forks.filter(({ race }) => race?.id === id);
  const started = own.filter(({ kind }) => kind === "attempt");
  const unfinished = attempts.filter(isRunning);
  const waiting = unfinished.filter(({ number }) => !started.some(({ race }) => race?.attempt === number)).length;
  const stage = own.some((fork) => fork.kind === "judge" && isRunning(fork))
    ? "judging"
    : started.some(isRunning) || waiting > 0
      ? `${started.filter((fork) => !isRunning(fork)).length} of ${attempts.length} finished`
      : "saving and testing";
  return `${isolated ? "Isolated fork" : "Race"}: ${stage}${waiting > 0 ? `, ${waiting} yet to start` : ""}`;
}
