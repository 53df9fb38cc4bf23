// What the sidebar says, and the strip by the prompt that stands in for it.
import { type ForkView, sumUsage } from "../fork/view.ts";
import {
  drawStanding,
  drawStandingBriefly,
  formatShortCost,
  isRunning,
  nameFork,
  type Standing,
  standingOfFork,
} from "./fork-lines.ts";
import { clickable, type Line, line, muted, spread, strong } from "./lines.ts";

const SIDEBAR_ROWS = 8;
const STRIP_ROWS = 3;

export interface Row {
  name: string;
  standing: Standing;
  open(): void;
}

/** What is listed as one: a fork that stands alone, or a race in place of its attempts and judges. */
export interface Group {
  id: string;
  running: boolean;
  rows: Row[];
  drawHeading?(width: number, isBrief: boolean): Line[];
}

/** Running ones first, then the newest. `forks` are oldest first. */
export function listGroups(forks: ForkView[], races: Group[], now: number, open: (fork: ForkView) => void): Group[] {
  const toGroup = (fork: ForkView): Group => {
    const row = { name: nameFork(fork), standing: standingOfFork(fork, now), open: () => open(fork) };
    return { id: fork.id, running: isRunning(fork), rows: [row] };
  };
  const placed = forks.flatMap((fork) => (fork.race ? races.filter(({ id }) => id === fork.race?.id) : toGroup(fork)));
  return [...new Set([...placed.reverse(), ...races])].sort((a, b) => Number(b.running) - Number(a.running));
}

export function waitingFirst(a: Row, b: Row): number {
  const rank = ({ standing: { activity } }: Row): number =>
    ["waiting", "working", "queued"].indexOf(activity ?? "queued");
  return rank(a) - rank(b);
}

/** `lead` goes under the title. */
export function drawSidebar(forks: ForkView[], groups: Group[], lead: Line[], width: number): Line[] {
  if (groups.length === 0) return [];
  const cost = formatShortCost(sumUsage(forks.map(({ usage }) => usage)));
  const lines = [spread(line(strong("Forks")), line(muted(cost)), width), ...lead];
  let [room, hidden] = [SIDEBAR_ROWS, 0];
  for (const { rows, drawHeading } of groups) {
    const shown = rows.slice(0, room);
    if (drawHeading && room > 0) lines.push(...drawHeading(width, false));
    lines.push(...shown.flatMap(({ name, standing, open }) => clickable(drawStanding(name, standing, width), open)));
    room -= shown.length;
    hidden += rows.length - shown.length;
  }
  return [...lines, ...(hidden > 0 ? [line(muted(`and ${hidden} more: /forks`))] : [])];
}

/** Only what is going on. */
export function drawStrip(groups: Group[], width: number): Line[] {
  const running = groups.filter((group) => group.running);
  const active = running.flatMap(({ rows }) => rows.filter(({ standing }) => standing.activity)).sort(waitingFirst);
  const rest = active.length - STRIP_ROWS;
  return [
    ...running.flatMap(({ drawHeading }) => drawHeading?.(width, true) ?? []),
    ...active
      .slice(0, STRIP_ROWS)
      .flatMap(({ name, standing, open }) => clickable([drawStandingBriefly(name, standing, width)], open)),
    ...(rest > 0 ? [line(muted(`  and ${rest} more: /forks`))] : []),
  ];
}
