// Forks in words: for the sidebar, the strip by the prompt that stands in for it, and the lists.
import { KINDS } from "../fork/kinds.ts";
import type { Status } from "../fork/store/record.ts";
import { type ForkView, sumUsage } from "../fork/view.ts";
import { formatSpared } from "../format/people/fork.ts";
import type { Usage } from "../host/types.ts";
import { formatDuration, formatUsd } from "../util/text.ts";
import type { Line, Tone } from "./lines.ts";
import { BLANK, clickable, indent, line, muted, paragraph, span, spread, stack, strong } from "./lines.ts";

/** The hosts send their own subagents to the background with it. */
export const BACKGROUND_KEY = "ctrl+b";
const SIDEBAR_ROWS = 8;
const STRIP_ROWS = 3;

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

export interface State {
  mark: string;
  /** A few words. */
  state: string;
  tone: Tone;
  activity?: "queued" | "working" | "waiting";
  /** What its model is doing, which says more than `state`. */
  step?: string;
  /** Why it ended as it did. */
  cause?: string;
  /** The last line of the command that is running for it. */
  output?: string;
}

/** How a fork or an attempt stands. Every screen draws it from this, so that they agree. */
export interface Standing extends State, Pick<ForkView, "elapsedMs" | "usage"> {
  name: string;
  /** Its work against what came back, in tokens. */
  spared?: string;
}

export type Row = Standing & { open(): void };

/** What is listed as one: a fork that stands alone, or a race in place of its attempts and judges. */
export interface Group {
  id: string;
  running: boolean;
  rows: Row[];
  drawHeading?(width: number, isBrief: boolean): Line[];
}

export const QUEUED: State = { mark: "○", state: "queued", tone: "muted", activity: "queued" };

export const isRunning = ({ status }: { status: Status }): boolean => status === "running";
export const isPlain = ({ kind }: ForkView): boolean => KINDS[kind].parentHears === true;
/** Its chat waits for it. */
export const isAwaited = (fork: ForkView): boolean => isPlain(fork) && isRunning(fork) && !fork.background;

export function stateOf({ status, cause, step, waiting, queued }: Partial<ForkView> & { status: Status }): State {
  const [mark, tone] = MARKS[status];
  if (status !== "running") return { mark, state: status.replace("_", " "), tone, cause };
  if (queued) return QUEUED;
  if (waiting) return { mark: "?", state: "waiting", tone: "warning", step, activity: "waiting" };
  return { mark, state: "running", tone, step, activity: "working" };
}

export function nameFork({ kind, race, task }: ForkView): string {
  if (race?.attempt && race.kind !== "isolated") return `#${race.attempt} ${task}`;
  return kind === "side" ? `btw: ${task}` : task;
}

export function standingOfFork(fork: ForkView, now: number): Standing {
  const spared = isPlain(fork) && !isRunning(fork) ? formatSpared(fork) : undefined;
  const elapsedMs = fork.elapsedMs + (isRunning(fork) && !fork.queued ? Math.max(0, now - fork.at) : 0);
  return { ...stateOf(fork), name: nameFork(fork), spared, elapsedMs, usage: fork.usage };
}

/** Tokens stand in where a model has no price. */
export function formatShortCost({ cost, tokens }: Usage): string {
  return cost === 0 && tokens > 0 ? `${tokens.toLocaleString("en-US")} tokens` : formatUsd(cost);
}

export const formatFigures = ({ elapsedMs, usage }: Standing): string =>
  `${formatDuration(elapsedMs)} · ${formatShortCost(usage)}`;

export const drawDetail = ({ step, cause, output, activity, tone }: State): Line =>
  span(step || cause || output, activity === "working" ? "muted" : tone);

const drawName = ({ mark, tone, name }: Standing): Line => line(strong(mark, tone), " ", name);

function drawState(standing: State): Line {
  const { step, state, cause, tone } = standing;
  return step ? drawDetail(standing) : span(cause ? `${state}: ${cause}` : state, tone);
}

/** Its name; its state, time and cost; and what its tests last printed, or what it spared the chat. */
export function drawStanding(standing: Standing, width: number): Line[] {
  const { output, spared } = standing;
  const state = spread(line("  ", drawState(standing)), muted(formatFigures(standing)), width);
  return [drawName(standing), state, ...indent(output ? muted(output) : paragraph(spared, width - 2, "muted"))];
}

/** On one line, with the states of several such lines in a column. */
export function drawBriefly(title: Line, state: Line, figures: string, width: number): Line {
  return spread(line(spread(title, BLANK, Math.floor(width * 0.4)), state), muted(figures), width);
}

export function drawStandingBriefly(standing: Standing, width: number): Line {
  const state = line(drawState(standing), muted(standing.output && `: ${standing.output}`));
  return drawBriefly(drawName(standing), state, formatFigures(standing), width);
}

/** Running ones first, then the newest. `forks` are oldest first. */
export function listGroups(forks: ForkView[], races: Group[], now: number, open: (id: string) => void): Group[] {
  const placed = forks.flatMap((fork): Group[] => {
    if (fork.race) return races.filter(({ id }) => id === fork.race?.id);
    const row = { ...standingOfFork(fork, now), open: () => open(fork.id) };
    return [{ id: fork.id, running: isRunning(fork), rows: [row] }];
  });
  return [...new Set([...placed.reverse(), ...races])].sort((a, b) => Number(b.running) - Number(a.running));
}

/** Those that are not over, in the order in which they need the user. */
export function listActive(rows: Row[]): Row[] {
  return ["waiting", "working", "queued"].flatMap((wanted) => rows.filter(({ activity }) => activity === wanted));
}

/** `lead` goes under the title. */
export function drawSidebar(forks: ForkView[], groups: Group[], lead: Line[], width: number): Line[] {
  if (groups.length === 0) return [];
  const cost = formatShortCost(sumUsage(forks.map(({ usage }) => usage)));
  const lines = [spread(strong("Forks"), muted(cost), width), ...lead];
  let room = SIDEBAR_ROWS;
  for (const { rows, drawHeading } of groups) {
    const drawn = rows.slice(0, room).flatMap((row) => clickable(drawStanding(row, width), row.open));
    if (room > 0) lines.push(...stack(drawHeading?.(width, false), drawn));
    room -= rows.length;
  }
  return stack(lines, room < 0 && muted(`and ${-room} more: /forks`));
}

/** Only what is going on. */
export function drawStrip(groups: Group[], width: number): Line[] {
  const running = groups.filter((group) => group.running);
  const active = listActive(running.flatMap(({ rows }) => rows));
  return stack(
    ...running.map(({ drawHeading }) => drawHeading?.(width, true)),
    ...active.slice(0, STRIP_ROWS).map((row) => clickable(drawStandingBriefly(row, width), row.open)),
    active.length > STRIP_ROWS && muted(`  and ${active.length - STRIP_ROWS} more: /forks`),
  );
}
