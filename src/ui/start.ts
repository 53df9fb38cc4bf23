// Puts the screens together on a host's terminal, and opens those that the server half asks for.
import { messageOf, Refusal } from "../util/errors.ts";
import { createChatNotes, showPick } from "./chat-notes.ts";
import { addCommands } from "./commands.ts";
import { showNotice, showToCopy } from "./dialogs.ts";
import { findForks, showForks } from "./forks-menu.ts";
import { warnBeforeLeaving } from "./leaving.ts";
import { createProgressViews } from "./progress.ts";
import { watch } from "./reactive.ts";
import { showSides } from "./sides.ts";
import { Ui } from "./state.ts";
import type { Terminal, TerminalEvent } from "./terminal.ts";

async function react(ui: Ui, event: TerminalEvent): Promise<void> {
  if ("raceId" in event) return (await ui.loadRaces()).hear(event);
  if (!("source" in event)) return;
  const here = await ui.findUserIn(event.source);
  // A command can be typed in any session, and its reply goes there.
  if (event.type === "reply" && (here || ui.shown()?.sessionID === event.source)) showNotice(ui, event.notice);
  if (!here) return;
  if (event.type === "open") ui.terminal.openSession(event.id);
  if (event.type === "copy") showToCopy(ui, event.lead, event.text);
  if (event.type === "pick") showPick(ui, event);
  if (event.type !== "show") return;
  if (event.view === "found") return findForks(ui, event.words);
  if (event.view !== "fork") return event.view === "forks" ? showForks(ui) : showSides(ui, here);
  const fork = ui.findFork(event.id) ?? (await ui.call("result", { sessionID: here.chat, id: event.id }))?.fork;
  if (!fork) throw new Refusal(`${event.id} is still running, in another chat.`, "busy");
  ui.results.open(fork);
}

/** Resolves to what is wrong with them. */
async function loadOptions(ui: Ui): Promise<string> {
  const { options, problems, blocked } = await ui.call("settings", {});
  ui.options.set(options);
  return [...problems, ...(blocked ? ["No fork starts until this is fixed."] : [])].join("\n");
}

/** Call it under a Solid owner, whose end removes everything. */
export function startUi(terminal: Terminal): Ui {
  const ui = new Ui(terminal);
  // A pane that is attached to a fork need not repeat them.
  const showProblems = (message: string): unknown =>
    message && ui.shown()?.role !== "fork" && terminal.toast({ level: "error", message, durationMs: 20_000 });
  void loadOptions(ui).catch(messageOf).then(showProblems);
  const hasRace = (): boolean => ui.forks().some(({ race }) => race);
  watch(hasRace, (isNeeded) => isNeeded && ui.guard(() => ui.loadRaces()));
  terminal.mount({ ...createProgressViews(ui, createChatNotes(ui)), page: () => ui.review.render() });
  terminal.onEvent((event) => ui.guard(() => react(ui, event)));
  warnBeforeLeaving(ui);
  addCommands(ui);
  return ui;
}
