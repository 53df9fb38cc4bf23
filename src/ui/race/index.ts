// What races add to the terminal half. It loads when the first one is met.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import { openCommandPane } from "../../panes/index.ts";
import type { UiEvent } from "../../plugin/service.ts";
import type { ShellEvent } from "../../race/actions/checkout.ts";
import { type Race, type WorkID, workOf } from "../../race/record.ts";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import type { Actions } from "../menu.ts";
import { isUserBusy } from "../prompt-box.ts";
import type { Review } from "../review/screen.ts";
import type { RaceScreens } from "../screens.ts";
import { findUserIn, type Ui } from "../state.ts";
import { drawReady, type Scene, standingOfWork, toGroup } from "./lines.ts";
import { listRaces } from "./menu.ts";
import { reviewRace } from "./review.ts";
import { createRaceStore } from "./store.ts";

/** A checkout's shell, on a host whose server half opens no panes. */
async function openShell(ui: Ui, { argv, env: variables, directory, title }: ShellEvent): Promise<void> {
  const mode = ui.options()?.panes ?? "off";
  const pane = await openCommandPane({ mode, env: process.env, argv, variables, directory, title });
  if (pane.status === "failed") throw new Refusal(`No shell opened in ${directory}: ${pane.cause}`, "failed");
}

/** Call it under a Solid owner. */
export function startRaces(ui: Ui, review: Review): RaceScreens {
  const { terminal, shown } = ui;
  const store = createRaceStore(ui);
  const { find } = store;
  const sceneOf = (race: Race): Scene => ({ race, forks: ui.forks(), now: ui.now() });
  /** Oldest first, with how many applies each had when it ended. */
  const [unseen, setUnseen] = createSignal<{ id: string; applies: number }[]>([]);
  const forget = (id: string): void => setUnseen(unseen().filter((other) => other.id !== id));
  const ready = createMemo(() =>
    unseen().flatMap(({ id }) => store.own().filter((race) => race.id === id && !race.running)),
  );

  function next(): Actions[string] {
    const [race] = ready();
    return race && { label: `next: ${oneLine(race.task, 24)}`, run: () => open(race.id) };
  }
  function open(id: string, first?: WorkID): void {
    forget(id);
    const opened = find(id);
    if (!opened?.attempts.length) return;
    review.open(id, (page) => {
      // The screen still reads a discarded race while it is being taken down.
      const race = createMemo(() => find(id) ?? opened);
      createEffect(() => find(id) || untrack(page.leave));
      return reviewRace(ui, page, { race, first, next, reload: () => store.load(id) });
    });
  }
  async function announce({ source, raceId: id, reviewable }: Extract<UiEvent, { type: "race-ended" }>): Promise<void> {
    const isHere = ui.isOurs(source);
    if (isHere) await store.load(id);
    if (review.isOpenOn(id)) return review.hideToast();
    if (!reviewable) return;
    const isWatching = isHere && terminal.screen().type === "session" && shown()?.role === "main";
    if (isWatching && !isUserBusy(terminal) && terminal.activityOf(shown()?.chat ?? source) !== "waiting")
      return open(id);
    forget(id);
    setUnseen([...unseen(), { id, applies: find(id)?.applies.length ?? 0 }]);
  }

  // For good, so that an undo does not bring the line back.
  createEffect(() => {
    const applied = unseen().find(({ id, applies }) => (find(id)?.applies.length ?? 0) > applies);
    if (applied) forget(applied.id);
  });
  const nextID = createMemo(() => ready()[0]?.id);
  createEffect(() => {
    const id = nextID();
    if (id) ui.addCommand("review", "Review the next that is ready", () => open(id));
  });
  ui.tickWhile(() => store.survey().races.some(({ running }) => running));

  return {
    atWork: store.atWork,
    groups: () => store.own().map((race) => toGroup(sceneOf(race), terminal.openSession, open)),
    drawReady: (width) => drawReady(ready(), width, open),
    list: () => listRaces({ ui, store, sceneOf, ready, open }),
    standingOf({ race: link }) {
      const race = find(link?.id);
      const attempt = race && link?.attempt ? workOf(race, link.attempt) : undefined;
      return race && attempt && standingOfWork(sceneOf(race), attempt);
    },
    async hear(event) {
      if (event.type === "race-live" || event.type === "race-changed" || event.type === "race-ended") store.hear(event);
      if (event.type === "race-ended") await announce(event);
      if (event.type === "shell" && (await findUserIn(ui, event.source))) await openShell(ui, event);
      if (event.type !== "show" || event.view !== "review" || !(await findUserIn(ui, event.source))) return;
      await store.load(event.raceId);
      open(event.raceId, event.attempt);
    },
  };
}
