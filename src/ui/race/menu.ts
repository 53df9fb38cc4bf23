// Races in the list that /forks opens.
import { createSignal } from "opentui:runtime-module:solid-js";
import { countAttempts, KIND_TITLES } from "../../format/people/race.ts";
import type { MethodOutput } from "../../plugin/service.ts";
import { type Attempt, isSingle, type Race } from "../../race/record.ts";
import { formatBytes } from "../../util/text.ts";
import { drawStanding, drawStandingBriefly, formatShortCost, isRunning } from "../fork-lines.ts";
import { listForkActions } from "../forks-menu.ts";
import { indent, type Line, line, muted, paragraph, span, spread, stack, strong } from "../lines.ts";
import { type Action, type Item, showMenu, withHeading } from "../menu.ts";
import type { RaceListing } from "../screens.ts";
import type { Ui } from "../state.ts";
import { askDiscard, showOutcome } from "./actions.ts";
import { countProgress, labelWork, type Scene, standingOfWork, titleRow, usageOf } from "./lines.ts";
import type { RaceStore } from "./store.ts";

interface Races {
  ui: Ui;
  store: RaceStore;
  sceneOf(race: Race): Scene;
  ready(): Race[];
  open(id: string, attempt?: number): void;
}

/** The home screen has no chat, so there the race's own acts. */
const actingChat = ({ chat }: Ui, race: Race | Pick<Race, "id">): string =>
  chat() ?? ("source" in race ? race.source : "");

function toAttemptItem({ ui, sceneOf, open }: Races, race: Race, attempt: Attempt, width: number): Item {
  const { sessionID: id, number } = attempt;
  const name = titleRow(race, attempt);
  const review = { label: "review", run: () => open(race.id, number) };
  return {
    id: `${race.id} ${number}`,
    lines: [indent(drawStandingBriefly(name, standingOfWork(sceneOf(race), attempt), width - 2), "  ")],
    actions: id
      ? {
          return: { label: "open", run: () => ui.terminal.openSession(id) },
          ...listForkActions(ui, { sessionID: actingChat(ui, race), id }, name, isRunning(attempt)),
          v: review,
        }
      : { return: review },
  };
}

function discardAction({ ui, store }: Races, race: Race | Pick<Race, "id">): Action {
  const { terminal, guard } = ui;
  async function discard(): Promise<void> {
    showOutcome(terminal, "Discard", await terminal.call("discard", { sessionID: actingChat(ui, race), id: race.id }));
    await store.load();
  }
  return { label: "discard", run: () => askDiscard(terminal, race, () => guard(discard)) };
}

function drawRace({ sceneOf, ready }: Races, race: Race, width: number): Line[] {
  const scene = sceneOf(race);
  const [only] = isSingle(race) ? race.attempts : [];
  const applied = only ? "" : `${[...new Set(race.applies.map(({ work }) => labelWork(work)))].join(", ")} `;
  const outcome = ready().some(({ id }) => id === race.id)
    ? span("ready to review", "success")
    : muted(race.applies.length > 0 ? `${applied}applied` : "nothing applied");
  const title = spread(line(strong(`◆ ${KIND_TITLES[race.kind]}: `, "accent"), race.task), line(muted(race.id)), width);
  if (only) {
    const { state, ...standing } = standingOfWork(scene, only);
    const both = race.running ? state : span(`${state.text} · ${outcome.text}`, state.tone);
    return [title, ...drawStanding("", { ...standing, state: both }, width).slice(1)];
  }
  const state = race.running
    ? line(muted(`  ${countProgress(scene)}`))
    : line(muted(`  ${countAttempts(race).replaceAll("_", " ")} · `), outcome);
  return [title, spread(state, line(muted(formatShortCost(usageOf(scene)))), width)];
}

function toRaceItem(races: Races, race: Race, width: number): Item {
  const { ui, open } = races;
  const { id, running } = race;
  const sessionID = actingChat(ui, race);
  const [only] = isSingle(race) ? race.attempts : [];
  const session = only?.sessionID;
  const stop = (): Promise<unknown> => ui.terminal.call("stop", { sessionID, id });
  return {
    id,
    lines: drawRace(races, race, width),
    actions: {
      return: { label: "review", run: () => open(id) },
      ...(session && {
        o: { label: "open", run: () => ui.terminal.openSession(session) },
        ...listForkActions(ui, { sessionID, id: session }, race.task, isRunning(only)),
      }),
      s: running && { label: only ? "stop" : "stop all", stays: true, run: () => ui.guard(stop) },
      d: !running && discardAction(races, race),
    },
  };
}

function listOthers(races: Races, width: number): Item[] {
  const { survey, own } = races.store;
  const others = survey().races.filter((race) => !own().includes(race));
  const damaged = survey().damaged.map(({ id, reason }) => ({
    id,
    lines: [
      line(strong("! Damaged: ", "warning"), id),
      ...paragraph(reason, width - 2, "muted", 2).map((row) => indent(row, "  ")),
    ],
    actions: { d: discardAction(races, { id }) },
  }));
  const items = others.map((race) => toRaceItem(races, race, width));
  return [...withHeading("Races and isolated forks of other chats", items), ...damaged];
}

function drawRatings(ratings: MethodOutput<"ratings">, width: number): Line[] {
  if (ratings.length === 0)
    return paragraph("No ratings yet. They come from your picks in races run with --models.", width, "muted");
  return ratings.map(({ model, rating, wins, losses }) =>
    spread(line(strong(`${Math.round(rating)}  `), model), line(muted(`${wins} won, ${losses} lost`)), width),
  );
}

export async function listRaces(races: Races): Promise<RaceListing> {
  const { ui, store } = races;
  const { terminal, guard } = ui;
  const inChat = { sessionID: ui.chat() };
  const [ratings] = await Promise.all([terminal.call("ratings", {}), store.load()]);
  // Measuring walks every folder, so the list does not wait for it.
  const [disk, setDisk] = createSignal<MethodOutput<"disk">>(undefined);
  void guard(async () => setDisk(await terminal.call("disk", inChat)));
  const clean = async (): Promise<void> => showOutcome(terminal, "Clean", await terminal.call("clean", inChat));
  const showRatings = (): void =>
    showMenu(terminal, { title: "Model ratings", body: (width) => drawRatings(ratings, width) });
  return {
    clean,
    ratings: showRatings,
    drawTotals() {
      const leaders = ratings.slice(0, 3).map(({ model, rating }) => `${model} ${Math.round(rating)}`);
      const { bytes = 0, freeable = 0 } = disk() ?? {};
      const idle = freeable > 0 ? `, of which ${formatBytes(freeable)} holds no work` : "";
      const totals = [
        leaders.length > 0 && `Ratings: ${leaders.join(" · ")}`,
        bytes > 0 && `Disk: ${formatBytes(bytes)}${idle}`,
      ];
      return stack(...totals.map((total) => total && line(muted(total))));
    },
    itemsOf(id, width) {
      const race = store.find(id);
      if (!race) return [];
      const attempts = isSingle(race) ? [] : race.attempts;
      return [toRaceItem(races, race, width), ...attempts.map((one) => toAttemptItem(races, race, one, width))];
    },
    others: (width) => listOthers(races, width),
    actions: () => ({
      r: { label: "ratings", run: showRatings },
      c: Boolean(disk()?.freeable) && { label: "clean", run: () => guard(clean) },
    }),
  };
}
