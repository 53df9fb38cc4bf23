// When the review screen opens, and for which race.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { UiEvent } from "../../plugin/service.ts";
import type { Race } from "../../race/record.ts";
import { oneLine } from "../../util/text.ts";
import { box, type Element } from "../elements.ts";
import type { Actions } from "../menu.ts";
import { isUserBusy } from "../prompt-box.ts";
import type { Ui } from "../state.ts";
import { renderReview } from "./screen.ts";

export interface Review {
  /** Of a race that `ui.survey()` holds. */
  open(raceID: string, attempt?: number): void;
  announce(event: Extract<UiEvent, { type: "race-ended" }>): Promise<void>;
  /** This chat's races that ended while the user was elsewhere, or typing, and that nobody has acted on. Oldest first. */
  ready(): Race[];
  render(): Element;
}

export function createReview(ui: Ui): Review {
  const { terminal, place } = ui;
  const [opened, setOpened] = createSignal<{ id: string; attempt?: number } | undefined>(undefined);
  /** With how many applies each had when it ended. */
  const [unseen, setUnseen] = createSignal<{ id: string; applies: number }[]>([]);
  const find = (id: string | undefined): Race | undefined => ui.survey().races.find((race) => race.id === id);
  const forget = (id: string): void => setUnseen(unseen().filter((other) => other.id !== id));
  const ready = createMemo(() =>
    unseen().flatMap(({ id, applies }) =>
      ui.races().filter((race) => race.id === id && !race.running && race.applies.length <= applies),
    ),
  );
  // An undo must not bring the line back.
  createEffect(() => {
    const applied = unseen().find(({ id, applies }) => (find(id)?.applies.length ?? 0) > applies);
    if (applied) forget(applied.id);
  });

  function open(id: string, attempt?: number): void {
    forget(id);
    setOpened({ id, attempt });
    if (terminal.screen().type !== "page") terminal.openPage();
  }
  /** The race's own toast would cover the first row's score, and only another toast can take it down. */
  const hideToast = (): void => terminal.toast({ level: "info", message: "", durationMs: 1 });
  function leave(): void {
    const here = place();
    if (here && terminal.screen().type === "page") terminal.openSession(here.sessionID);
  }
  function next(): Actions[string] {
    const [race] = ready();
    return race && { label: `next: ${oneLine(race.task, 24)}`, run: () => open(race.id) };
  }
  function renderRace(id: string, first: number | undefined): Element | undefined {
    const [found, sessionID] = [find(id), place()?.chat];
    if (!found || !sessionID) return undefined;
    // The screen still reads a discarded race while it is being taken down.
    let last = found;
    const race = createMemo(() => {
      last = find(id) ?? last;
      return last;
    });
    return renderReview(ui, { race, sessionID, first, leave, next });
  }
  function render(): Element {
    const exists = createMemo(() => Boolean(find(opened()?.id)?.attempts.length));
    createEffect(() => exists() || untrack(leave));
    return box({ flexGrow: 1, flexShrink: 1 }, () => {
      const wanted = opened();
      return wanted && exists() ? untrack(() => renderRace(wanted.id, wanted.attempt)) : undefined;
    });
  }

  return {
    open,
    render,
    ready,
    async announce({ source, raceId, reviewable }) {
      const isHere = ui.isOurs(source);
      if (isHere) await ui.loadRace(raceId);
      const { type } = terminal.screen();
      if (type === "page" && opened()?.id === raceId) return hideToast();
      if (!reviewable) return;
      const isWatching = isHere && type === "session" && place()?.role === "main";
      if (!isWatching || isUserBusy(terminal) || terminal.activityOf(place()?.chat ?? source) === "waiting") {
        forget(raceId);
        return setUnseen([...unseen(), { id: raceId, applies: find(raceId)?.applies.length ?? 0 }]);
      }
      hideToast();
      open(raceId);
    },
  };
}
