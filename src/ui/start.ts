// Puts the screens together on a host's terminal.
import { setTimeout as delay } from "node:timers/promises";
import { createEffect, createMemo, createSignal, getOwner, runWithOwner } from "opentui:runtime-module:solid-js";
import type { Notice } from "../host/types.ts";
import type { Options } from "../options.ts";
import type { UiEvent } from "../plugin/service.ts";
import { messageOf, Refusal } from "../util/errors.ts";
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
import { createUi, type ShownSession, type Ui } from "./state.ts";
import type { Terminal } from "./terminal.ts";

const ARRIVAL_POLL_MS = 50;
const ARRIVAL_POLLS = 40;

/**
 * Where the user is, if that is the chat `source` or one of its side chats. A command typed on the home screen can
 * be answered before the host has moved to the new chat, so that is waited for.
 */
export async function findUserIn({ terminal, shown }: Ui, source: string): Promise<ShownSession | undefined> {
  for (let polls = 0; !shown() && terminal.screen().type !== "other" && polls < ARRIVAL_POLLS; polls++)
    await delay(ARRIVAL_POLL_MS);
  const here = shown();
  return here?.chat === source && here.role !== "fork" ? here : undefined;
}

/** A command's reply, in the terminals that show its chat. */
export async function showReply(ui: Ui, notice: Notice, sessionID: string): Promise<void> {
  if (ui.shown()?.sessionID === sessionID || (await findUserIn(ui, sessionID))) showNotice(ui.terminal, notice);
}

async function react(ui: Screens, event: UiEvent): Promise<void> {
  const { terminal } = ui;
  if ("raceId" in event && event.type !== "show") return (await ui.loadRaces()).hear(event);
  const here = "source" in event && (await findUserIn(ui, event.source));
  if (!here) return;
  if (event.type === "side-opened" || event.type === "open") terminal.openSession(event.id);
  if (event.type === "copy") showToCopy(terminal, event.lead, event.text);
  if (event.type === "pick") showPick(ui, event);
  if (event.type !== "show") return;
  if (event.view === "review") return (await ui.loadRaces()).hear(event);
  if (event.view === "found") return findForks(ui, event.words);
  if (event.view !== "fork") return event.view === "forks" ? showForks(ui) : showSides(ui, here);
  const known = ui.forks().find(({ id }) => id === event.id);
  const fork = known ?? (await terminal.call("result", { sessionID: here.chat, id: event.id }))?.fork;
  if (!fork) throw new Refusal(`${event.id} is still running, in another chat.`, "busy");
  ui.results.open(fork);
}

async function loadOptions({ terminal, shown }: Ui): Promise<Options | undefined> {
  const { options, problems, blocked } = await terminal.call("settings", {}).catch((error: unknown) => ({
    options: undefined,
    problems: [messageOf(error)],
    blocked: undefined,
  }));
  const message = [...problems, ...(blocked ? ["No fork starts until this is fixed."] : [])].join("\n");
  // A pane that is attached to a fork need not repeat them.
  if (message && shown()?.role !== "fork") terminal.toast({ level: "error", message, durationMs: 20_000 });
  return options;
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
export function startUi(terminal: Terminal): { ui: Ui; options(): Options | undefined } {
  const ui = createScreens(terminal);
  const [options, setOptions] = createSignal<Options | undefined>(undefined);
  void loadOptions(ui).then(setOptions);
  terminal.mount({ ...createProgressViews(ui, createChatNotes(ui)), page: ui.review.render });
  terminal.onEvent((event) => void ui.guard(() => react(ui, event)));
  warnBeforeLeaving(ui);
  addCommands(ui, options);
  return { ui, options };
}
