// Puts the screens together on a host's terminal.
import { createEffect, createMemo, createSignal, getOwner, runWithOwner } from "opentui:runtime-module:solid-js";
import type { Notice } from "../host/types.ts";
import type { UiEvent } from "../plugin/service.ts";
import { Refusal } from "../util/errors.ts";
import { createChatNotes, showPick } from "./chat-notes.ts";
import { addCommands } from "./commands.ts";
import { showNotice, showToCopy } from "./dialogs.ts";
import { findForks, showForks } from "./forks-menu.ts";
import { warnBeforeLeaving } from "./leaving.ts";
import { createProgressViews } from "./progress.ts";
import { listGroups } from "./progress-lines.ts";
import { createResults } from "./results.ts";
import { createReview } from "./review/screen.ts";
import type { RaceScreens, Screens } from "./screens.ts";
import { showSides } from "./sides.ts";
import { createUi, findUserIn, type Ui } from "./state.ts";
import type { Terminal } from "./terminal.ts";

/** A command's reply, in the terminals that show its chat. */
export async function showReply(ui: Ui, notice: Notice, sessionID: string): Promise<void> {
  if (ui.shown()?.sessionID === sessionID || (await findUserIn(ui, sessionID))) showNotice(ui.terminal, notice);
}

async function react(ui: Screens, event: UiEvent): Promise<void> {
  const { terminal } = ui;
  if ("raceId" in event || event.type === "shell") return (await ui.loadRaces()).hear(event);
  const here = "source" in event && (await findUserIn(ui, event.source));
  if (!here) return;
  if (event.type === "side-opened" || event.type === "open") terminal.openSession(event.id);
  if (event.type === "copy") showToCopy(terminal, event.lead, event.text);
  if (event.type === "pick") showPick(ui, event);
  if (event.type !== "show") return;
  if (event.view === "found") return findForks(ui, event.words);
  if (event.view !== "fork") return event.view === "forks" ? showForks(ui) : showSides(ui, here);
  const known = ui.forks().find(({ id }) => id === event.id);
  const fork = known ?? (await terminal.call("result", { sessionID: here.chat, id: event.id }))?.fork;
  if (!fork) throw new Refusal(`${event.id} is still running, in another chat.`, "busy");
  ui.results.open(fork);
}

function createScreens(terminal: Terminal): Screens {
  const ui = createUi(terminal);
  const review = createReview(ui);
  const owner = getOwner();
  const [races, setRaces] = createSignal<RaceScreens | undefined>(undefined);
  let loading: Promise<RaceScreens> | undefined;
  function loadRaces(): Promise<RaceScreens> {
    loading ??= import("./race/index.ts").then(({ startRaces }) => {
      const started = runWithOwner(owner, () => startRaces(ui, review));
      setRaces(started);
      return started;
    });
    return loading;
  }
  createEffect(() => ui.forks().some(({ race }) => race) && ui.guard(loadRaces));
  const groups = createMemo(() => {
    const open = ui.forks().filter(({ closed }) => !closed);
    return listGroups(open, races()?.groups() ?? [], ui.now(), ({ id }) => terminal.openSession(id));
  });
  return { ...ui, review, results: createResults(ui, review), groups, races, loadRaces };
}

/** Call it under a Solid owner, whose end removes everything. */
export function startUi(terminal: Terminal): Ui {
  const ui = createScreens(terminal);
  terminal.mount({ ...createProgressViews(ui, createChatNotes(ui)), page: ui.review.render });
  terminal.onEvent((event) => void ui.guard(() => react(ui, event)));
  warnBeforeLeaving(ui);
  addCommands(ui);
  return ui;
}
