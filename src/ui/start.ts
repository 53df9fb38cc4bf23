// Puts the screens together on a host's terminal.
import { setTimeout as delay } from "node:timers/promises";
import { createEffect, createMemo, createSignal } from "opentui:runtime-module:solid-js";
import type { Notice } from "../host/types.ts";
import type { Options } from "../options.ts";
import type { UiEvent } from "../plugin/service.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { showToCopy } from "./copy.ts";
import { fitsToast, showText } from "./dialogs.ts";
import { showForks } from "./forks-menu.ts";
import { warnBeforeLeaving } from "./leaving.ts";
import { createProgressViews } from "./progress.ts";
import { startCommand } from "./prompt-box.ts";
import { createReview, type Review } from "./review/open.ts";
import { bindWayBack, carryAnswerToMain, quoteMainTurn, showSides } from "./sides.ts";
import { createUi, type Place, type Ui } from "./state.ts";
import type { Command, Terminal } from "./terminal.ts";

const ARRIVAL_POLL_MS = 50;
const ARRIVAL_POLLS = 40;

/**
 * Where the user is, if that is the chat `source` or one of its side chats. A command typed on the home screen can
 * be answered before the host has moved to the new chat, so that is waited for.
 */
export async function findUserIn({ terminal, place }: Ui, source: string): Promise<Place | undefined> {
  for (let polls = 0; !place() && terminal.screen().type !== "other" && polls < ARRIVAL_POLLS; polls++)
    await delay(ARRIVAL_POLL_MS);
  const here = place();
  return here?.chat === source && here.role !== "fork" ? here : undefined;
}

/** A command's reply, in the terminals that show its chat. */
export async function showReply(ui: Ui, notice: Notice, sessionID: string): Promise<void> {
  const { title = "boomerang", message } = notice;
  if (ui.place()?.sessionID !== sessionID && !(await findUserIn(ui, sessionID))) return;
  if (fitsToast(message)) ui.terminal.toast(notice);
  else showText(ui.terminal, title, message);
}

async function react(ui: Ui, review: Review, event: UiEvent): Promise<void> {
  if (!("source" in event)) return;
  if (event.type === "race-ended") return review.announce(event);
  if (event.type === "race-live" || event.type === "race-changed") return;
  const here = await findUserIn(ui, event.source);
  if (!here) return;
  if (event.type === "side-opened" || event.type === "open") ui.terminal.openSession(event.id);
  if (event.type === "copy") showToCopy(ui.terminal, event.lead, event.text);
  if (event.type !== "show") return;
  if (event.view !== "review") return event.view === "forks" ? showForks(ui, review, here.chat) : showSides(ui, here);
  await ui.loadRace(event.raceId);
  review.open(event.raceId, event.attempt);
}

/** `/forks`, `/race` and `/btw` are the server half's. A slash name here would list each of them twice. */
function listCommands(ui: Ui, review: Review, options: Options | undefined, ready?: string): Command[] {
  const { terminal } = ui;
  const here = ui.place();
  const inChat = (work: (place: Place) => Promise<void>) => async (): Promise<void> => {
    if (!here) throw new Refusal("Open a chat first.");
    await work(here);
  };
  const canStart = terminal.screen().type === "home" || (terminal.screen().type === "session" && here?.role === "main");
  const origin = here?.role === "main" ? here.lineage.handoff?.source : here?.chat;
  const commands: (Command | false | undefined | "")[] = [
    { name: "forks", title: "Forks: list, review, stop, cost", run: inChat(({ chat }) => showForks(ui, review, chat)) },
    ready && { name: "review", title: "Review the next race that is ready", run: () => review.open(ready) },
    { name: "sides", title: "Side chats", run: inChat((place) => showSides(ui, place)) },
    canStart && { name: "fork", title: "Start a fork", run: () => startCommand(terminal, "fork", "Start a fork") },
    canStart &&
      options?.race.enabled !== false && {
        name: "race",
        title: "Start a race",
        run: () => startCommand(terminal, "race", "Start a race"),
      },
    origin && {
      name: "back",
      slash: "back",
      title: "Go to the chat this one came from",
      run: () => terminal.openSession(origin),
    },
    here?.role === "side" && {
      name: "quote",
      slash: "quote",
      title: "Quote a turn of the main chat",
      run: () => quoteMainTurn(ui, here),
    },
    here?.role === "side" && {
      name: "to-main",
      slash: "to-main",
      title: "Put an answer in the main prompt box",
      run: () => carryAnswerToMain(ui, here),
    },
  ];
  return commands.flatMap((command) =>
    command ? [{ ...command, run: () => ui.guard(async () => command.run()) }] : [],
  );
}

async function loadOptions({ terminal, place }: Ui): Promise<Options | undefined> {
  const settings = await terminal.call("settings", {}).catch((error: unknown) => ({
    options: undefined,
    problems: [messageOf(error)],
    blocked: undefined,
  }));
  const { options, problems, blocked } = settings;
  const message = [...problems, ...(blocked ? ["No fork starts until this is fixed."] : [])].join("\n");
  // A pane that is attached to a fork need not repeat them.
  if (message && place()?.role !== "fork") terminal.toast({ level: "error", message, durationMs: 20_000 });
  return options;
}

/** Call it under a Solid owner, whose end removes everything. */
export function startUi(terminal: Terminal): { ui: Ui; options(): Options | undefined } {
  const ui = createUi(terminal);
  const review = createReview(ui);
  const [options, setOptions] = createSignal<Options | undefined>(undefined);
  void loadOptions(ui).then(setOptions);
  terminal.mount({ ...createProgressViews(ui, review), page: review.render });
  warnBeforeLeaving(ui);
  terminal.onEvent((event) => void ui.guard(() => react(ui, review, event)));
  const ready = createMemo(() => review.ready()[0]?.id);
  createEffect(() => terminal.addCommands(listCommands(ui, review, options(), ready())));
  createEffect(() => {
    if (options()?.moveBuiltinFork && terminal.screen().type === "session") terminal.renameBuiltinFork("fork-timeline");
  });
  createEffect(() => {
    const here = ui.place();
    if (!here || terminal.screen().type !== "session") return;
    const { parentID = here.chat } = here.lineage;
    if (here.role === "side") bindWayBack(ui, here);
    if (here.role === "fork") terminal.bindKeys("screen", { escape: () => terminal.openSession(parentID) });
  });
  return { ui, options };
}
