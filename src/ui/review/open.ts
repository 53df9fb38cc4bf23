// When the review screen opens, and for which race.
import { createEffect, createMemo, createSignal, untrack } from "opentui:runtime-module:solid-js";
import type { UiEvent } from "../../plugin/service.ts";
import type { Race } from "../../race/record.ts";
import { box, type Element } from "../elements.ts";
import { isUserBusy } from "../prompt-box.ts";
import type { Ui } from "../state.ts";
import { renderReview } from "./screen.ts";

export interface Review {
  /** Of a race that `ui.races()` holds. */
  open(raceID: string, attempt?: number): void;
  announce(event: Extract<UiEvent, { type: "race-ended" }>): Promise<void>;
  /** It ended while the user was elsewhere, or typing. */
  isUnseen(raceID: string): boolean;
  render(): Element;
}

export function createReview(ui: Ui): Review {
  const { terminal, place } = ui;
  const [opened, setOpened] = createSignal<{ id: string; attempt?: number } | undefined>(undefined);
  const [unseen, setUnseen] = createSignal<string[]>([]);

  function open(id: string, attempt?: number): void {
    setUnseen(unseen().filter((other) => other !== id));
    setOpened({ id, attempt });
    terminal.openPage();
  }
  function leave(): void {
    const here = place();
    if (here && terminal.screen().type === "page") terminal.openSession(here.sessionID);
  }
  function render(): Element {
    let last: Race | undefined;
    const race = createMemo(() => ui.races().find(({ id }) => id === opened()?.id));
    // The screen still reads a discarded race while it is being taken down.
    const latest = createMemo(() => {
      last = race() ?? last;
      return last as Race;
    });
    const exists = createMemo(() => race() !== undefined);
    createEffect(() => exists() || untrack(leave));
    return box({ flexGrow: 1, flexShrink: 1 }, () => {
      const attempt = opened()?.attempt;
      return exists() ? untrack(() => renderReview(ui, latest, attempt, leave)) : undefined;
    });
  }

  return {
    open,
    render,
    isUnseen: (id) => unseen().includes(id),
    async announce({ source, raceId, reviewable }) {
      if (place()?.chat === source) await ui.refresh();
      const { type } = terminal.screen();
      if (!reviewable || (type === "page" && opened()?.id === raceId)) return;
      const isWatching = type === "session" && place()?.sessionID === source;
      if (!isWatching || isUserBusy(terminal) || terminal.activityOf(source) === "waiting")
        return setUnseen([...unseen(), raceId]);
      // The race's own toast would cover the first row's score, and only another toast can take it down.
      terminal.toast({ level: "info", message: "", durationMs: 1 });
      open(raceId);
    },
  };
}
