// What the sidebar says, and the strip by the prompt that stands in for it.
import { type ForkView, sumUsage } from "../fork/view.ts";
import type { Attempt, Race } from "../race/record.ts";
import {
  drawStanding,
  drawStandingBriefly,
  formatShortCost,
  nameFork,
  type Standing,
  standingOfFork,
} from "./fork-lines.ts";
import { type Line, line, muted, paragraph, span, spread, strong } from "./lines.ts";
import { type Listed, listTogether } from "./listing.ts";
import {
  countProgress,
  isSingle,
  nameKind,
  type Scene,
  standingOfAttempt,
  standingOfBase,
  titleAttempt,
  usageOf,
} from "./race-lines.ts";

const SIDEBAR_ENTRIES = 8;
const SPLIT_ENTRIES = 3;
const STRIP_ENTRIES = 3;
const READY_LINES = 3;

export interface Board {
  forks: ForkView[];
  races: Race[];
  /** Those that ended while the user was elsewhere. */
  ready: Race[];
  now: number;
  width: number;
  openSession(id: string): void;
  openReview(id: string, attempt?: number): void;
}

interface Entry {
  name: string;
  standing: Standing;
  open(): void;
}

const clickable = (rows: Line[], onClick: () => void): Line[] => rows.map((row) => ({ ...row, onClick }));

function listEntries(board: Board, { fork, race }: Listed): Entry[] {
  const { forks, now, openSession, openReview } = board;
  if (fork) return [{ name: nameFork(fork), standing: standingOfFork(fork, now), open: () => openSession(fork.id) }];
  const scene = { race, forks, now };
  const toEntry = (attempt: Attempt): Entry => ({
    name: titleAttempt(race, attempt),
    standing: standingOfAttempt(scene, attempt),
    open: () => (attempt.sessionID ? openSession(attempt.sessionID) : openReview(race.id, attempt.number)),
  });
  const attempts = race.attempts.map(toEntry);
  if (!race.split) return attempts;
  const atWork = attempts.filter(({ standing: { activity } }) => activity && activity !== "queued");
  return [
    ...(race.split.whole ? [toEntry(race.split.whole)] : []),
    ...atWork.toSorted(waitingFirst).slice(0, SPLIT_ENTRIES),
  ];
}

function waitingFirst(a: Entry, b: Entry): number {
  const rank = ({ standing: { activity } }: Entry): number =>
    ["waiting", "working", "queued"].indexOf(activity ?? "queued");
  return rank(a) - rank(b);
}

export function drawBase(scene: Scene): Line[] {
  const { state, output } = standingOfBase(scene) ?? {};
  return state ? [line(muted("base: "), state, output && muted(": "), output)] : [];
}

function drawRaceHeading({ forks, now, width, openReview }: Board, race: Race): Line[] {
  const scene = { race, forks, now };
  const title = spread(
    line(strong(`${nameKind(race)}: `, "accent"), race.task),
    line(muted(formatShortCost(usageOf(scene)))),
    width,
  );
  const counts = race.running || race.split ? paragraph(countProgress(scene), width, "muted", 2) : [];
  return clickable([...(isSingle(race) ? [] : [title, ...counts]), ...drawBase(scene)], () => openReview(race.id));
}

function drawReady({ ready, width, openReview }: Board): Line[] {
  const rest = ready.length - READY_LINES;
  const rows = ready
    .slice(0, READY_LINES)
    .flatMap(({ id, task }) =>
      clickable(
        [spread(line(strong("Ready to review: ", "success"), task), line(width > 60 && muted("/forks")), width)],
        () => openReview(id),
      ),
    );
  return [...rows, ...(rest > 0 ? [line(span(`and ${rest} more to review`, "success"))] : [])];
}

export function drawSidebar(board: Board): Line[] {
  const { forks, races, width } = board;
  const all = listTogether(
    forks.filter(({ closed }) => !closed),
    races,
  );
  if (all.length === 0) return [];
  const cost = formatShortCost(sumUsage(forks.map(({ usage }) => usage)));
  const rows = [spread(line(strong("Forks")), line(muted(cost)), width), ...drawReady(board)];
  let [room, hidden] = [SIDEBAR_ENTRIES, 0];
  for (const listed of all) {
    const entries = listEntries(board, listed);
    const shown = entries.slice(0, room);
    if (listed.race && room > 0) rows.push(...drawRaceHeading(board, listed.race));
    rows.push(...shown.flatMap(({ name, standing, open }) => clickable(drawStanding(name, standing, width), open)));
    room -= shown.length;
    hidden += entries.length - shown.length;
  }
  return [...rows, ...(hidden > 0 ? [line(muted(`and ${hidden} more: /forks`))] : [])];
}

/** Only what is going on, and what waits for the user. */
export function drawStrip(board: Board): Line[] {
  const { forks, races, now, width, openReview } = board;
  const running = races.filter((race) => race.running);
  const headings = running
    .filter((race) => !isSingle(race))
    .flatMap((race) => {
      const scene = { race, forks, now };
      const title = spread(line(strong(`${nameKind(race)}: `, "accent"), race.task), line(), Math.floor(width * 0.4));
      const row = spread(
        line(...title.spans, muted(countProgress(scene))),
        line(muted(formatShortCost(usageOf(scene)))),
        width,
      );
      return clickable([row], () => openReview(race.id));
    });
  const entries = listTogether(forks, running).flatMap((listed) => listEntries(board, listed));
  const active = entries.filter(({ standing }) => standing.activity).sort(waitingFirst);
  const rest = active.length - STRIP_ENTRIES;
  return [
    ...drawReady(board),
    ...headings,
    ...running.flatMap((race) => drawBase({ race, forks, now })),
    ...active
      .slice(0, STRIP_ENTRIES)
      .flatMap(({ name, standing, open }) => clickable([drawStandingBriefly(name, standing, width)], open)),
    ...(rest > 0 ? [line(muted(`  and ${rest} more: /forks`))] : []),
  ];
}
