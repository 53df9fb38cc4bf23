// Races in the list that /forks opens.
import { countAttempts, KIND_TITLES } from "../../format/people/race.ts";
import { describeRatings } from "../../format/people/race-outcome.ts";
import type { MethodOutput } from "../../plugin/service.ts";
import { type Attempt, isSingle, type Race } from "../../race/record.ts";
import { formatBytes } from "../../util/text.ts";
import { showText } from "../dialogs.ts";
import { drawStanding, drawStandingBriefly, formatShortCost, isRunning } from "../fork-lines.ts";
import { listForkActions, type RaceListing } from "../forks-menu.ts";
import { indent, type Line, line, muted, paragraph, span, spread, stack, strong } from "../lines.ts";
import { type Item, type MenuAction, withHeading } from "../menu.ts";
import { signal } from "../reactive.ts";
import { askDiscard, showOutcome } from "./actions.ts";
import type { RaceUi } from "./index.ts";
import { countProgress, labelWork, type RaceView, standingOfWork, usageOf } from "./lines.ts";

function toAttemptItem(races: RaceUi, race: RaceView, attempt: Attempt, width: number): Item {
  const { sessionID: id, number } = attempt;
  const standing = standingOfWork(race, attempt);
  const review = { label: "review", run: () => races.open(race.id, number) };
  const item = { id: `${race.id} ${number}`, lines: indent(drawStandingBriefly(standing, width - 2)) };
  if (!id) return { ...item, actions: { return: review } };
  const open = { label: "open", run: () => races.ui.terminal.openSession(id) };
  const own = listForkActions(races.ui, { ...races.address(race), id }, standing.name, isRunning(attempt));
  return { ...item, actions: { return: open, ...own, v: review } };
}

function discardAction(races: RaceUi, id: string, race?: Race): MenuAction {
  async function discard(): Promise<void> {
    showOutcome(races.ui, "Discard", await races.ui.call("discard", races.address(race ?? { id })));
    await races.load();
  }
  return { label: "discard", run: () => askDiscard(races.ui, id, race, discard) };
}

function drawRace(race: RaceView, only: Attempt | undefined, isReady: boolean, width: number): Line[] {
  const title = spread(line(strong(`◆ ${KIND_TITLES[race.kind]}: `, "accent"), race.task), muted(race.id), width);
  const which = only ? "" : `${[...new Set(race.applies.map(({ work }) => labelWork(work)))].join(", ")} `;
  const applied = race.applies.length > 0 ? `${which}applied` : "nothing applied";
  const outcome = race.running ? "" : ` · ${isReady ? "ready to review" : applied}`;
  if (only) {
    const standing = standingOfWork(race, only);
    return [title, ...drawStanding({ ...standing, state: standing.state + outcome }, width).slice(1)];
  }
  const counts = race.running ? countProgress(race) : countAttempts(race).replaceAll("_", " ");
  const state = line(muted(`  ${counts}`), span(outcome, isReady ? "success" : "muted"));
  return [title, spread(state, muted(formatShortCost(usageOf(race))), width)];
}

function toRaceItem(races: RaceUi, race: Race, width: number): Item {
  const { ui } = races;
  const { id, running } = race;
  const address = races.address(race);
  const [only] = isSingle(race) ? race.attempts : [];
  const session = only?.sessionID;
  return {
    id,
    lines: drawRace(races.view(race), only, races.ready().includes(race), width),
    actions: {
      return: { label: "review", run: () => races.open(id) },
      ...(session && {
        o: { label: "open", run: () => ui.terminal.openSession(session) },
        ...listForkActions(ui, { ...address, id: session }, race.task, isRunning(only)),
      }),
      s: running && { label: only ? "stop" : "stop all", stays: true, run: () => ui.call("stop", address) },
      d: !running && discardAction(races, id, race),
    },
  };
}

function listOthers(races: RaceUi, width: number): Item[] {
  const own = races.own();
  const others = races.survey().races.flatMap((race) => (own.includes(race) ? [] : toRaceItem(races, race, width)));
  const damaged = races.survey().damaged.map(({ id, reason }) => ({
    id,
    lines: [line(strong("! Damaged: ", "warning"), id), ...indent(paragraph(reason, width - 2, "muted", 2))],
    actions: { d: discardAction(races, id) },
  }));
  return [...withHeading("Races and isolated forks of other chats", others), ...damaged];
}

export async function listRaces(races: RaceUi): Promise<RaceListing> {
  const { ui } = races;
  const inChat = { sessionID: ui.chat() };
  const [rated] = await Promise.all([ui.call("ratings", {}), races.load()]);
  // Measuring walks every worktree, so the list does not wait for it.
  const disk = signal<MethodOutput<"disk">>(undefined);
  void ui.guard(() => ui.call("disk", inChat).then(disk.set));
  const clean = async (): Promise<void> => showOutcome(ui, "Clean", await ui.call("clean", inChat));
  const ratings = (): void => showText(ui, "Model ratings", describeRatings(rated));
  return {
    clean,
    ratings,
    drawTotals() {
      const leaders = rated.slice(0, 3).map(({ model, rating }) => `${model} ${Math.round(rating)}`);
      const { bytes = 0, freeable = 0 } = disk() ?? {};
      const idle = freeable > 0 ? `, of which ${formatBytes(freeable)} holds no work` : "";
      const used = bytes > 0 && muted(`Disk: ${formatBytes(bytes)}${idle}`);
      return stack(leaders.length > 0 && muted(`Ratings: ${leaders.join(" · ")}`), used);
    },
    itemsOf(id, width) {
      const race = races.find(id);
      if (!race) return [];
      const attempts = isSingle(race) ? [] : race.attempts;
      return [
        toRaceItem(races, race, width),
        ...attempts.map((one) => toAttemptItem(races, races.view(race), one, width)),
      ];
    },
    others: (width) => listOthers(races, width),
    actions: () => ({
      r: { label: "ratings", run: ratings },
      c: Boolean(disk()?.freeable) && { label: "clean", run: clean },
    }),
  };
}
