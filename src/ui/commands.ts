// The terminal's own commands and keys. `/forks`, `/race` and `/btw` are the server half's, and would be listed twice.
import { createEffect } from "opentui:runtime-module:solid-js";
import { BACKGROUND_KEY, isAwaited } from "./fork-lines.ts";
import { findForks, showForks } from "./forks-menu.ts";
import { startCommand } from "./prompt-box.ts";
import { REVIEW_KEY } from "./result-lines.ts";
import type { Screens } from "./screens.ts";
import { carryAnswerToMain, quoteMainTurn, showSides } from "./sides.ts";
import type { Command, Keys } from "./terminal.ts";

/** The host's own, under another slash name. */
const BUILTIN_FORK: Command = {
  id: "session.fork",
  title: "Fork session from a message",
  group: "Session",
  slash: ["fork-timeline"],
  run: () => false,
};

function offerCommands(ui: Screens): void {
  const { terminal, addCommand } = ui;
  const [screen, here, options] = [terminal.screen().type, ui.shown(), ui.options()];
  addCommand("forks", "Forks: list, review, stop, cost", () => showForks(ui));
  if (screen === "home" || (screen === "session" && here?.role === "main"))
    for (const name of options?.race.enabled === false ? ["fork"] : ["fork", "race"])
      addCommand(name, `Start a ${name}`, () => startCommand(terminal, name, `Start a ${name}`));
  if (screen === "session" && options?.moveBuiltinFork) terminal.addCommands([BUILTIN_FORK]);
  if (!here) return;
  addCommand("sides", "Side chats", () => showSides(ui, here));
  const origin = here.role === "main" ? here.lineage.handoff?.source : here.chat;
  if (origin) addCommand("back", "Go to the chat this one came from", () => terminal.openSession(origin), true);
  if (here.role !== "side") return;
  addCommand("quote", "Quote a turn of the main chat", () => quoteMainTurn(ui, here), true);
  addCommand("to-main", "Put an answer in the main prompt box", () => carryAnswerToMain(ui, here), true);
}

/** The host makes a chat for whatever is sent from its home screen, and /forks would leave that empty. */
function answerForksAtHome(ui: Screens): boolean {
  const editor = ui.terminal.renderer.currentFocusedEditor;
  const [typed, words = ""] = /^\/forks(?:\s+(.*?))?\s*$/s.exec(editor?.plainText ?? "") ?? [];
  // An action on an id needs a chat, whose rules it runs under.
  if (!typed || /\b(?:race|ses)_|^(?:--)?help$/.test(words)) return false;
  editor?.clear();
  void ui.guard(async () => {
    if (words === "clean" || words === "ratings") return (await (await ui.loadRaces()).list())[words]();
    return ["", "list", "cost"].includes(words) ? showForks(ui) : findForks(ui, words.replace(/^find\b\s*/, ""));
  });
  return true;
}

/** A key that has nothing to do returns false, and is the host's. */
function listKeys(ui: Screens): Keys {
  const { terminal, results } = ui;
  const [screen, here] = [terminal.screen().type, ui.shown()];
  if (screen === "home") return { return: () => answerForksAtHome(ui) };
  if (screen !== "session" || !here) return {};
  const { sessionID, chat, lineage } = here;
  if (here.role === "fork") return { escape: () => terminal.openSession(lineage.parentID ?? chat) };
  // Up leaves an empty prompt, as in the hosts' child views. Escape leaves too, unless there is a turn to interrupt.
  if (here.role === "side")
    return {
      up: () => terminal.renderer.currentFocusedEditor?.plainText === "" && terminal.openSession(chat),
      escape: () => terminal.activityOf(sessionID) === "idle" && terminal.openSession(chat),
    };
  return {
    [BACKGROUND_KEY]: () => ui.forks().some(isAwaited) && ui.guard(() => terminal.call("background", { sessionID })),
    [REVIEW_KEY]() {
      const fork = results.unread()[0] ?? results.all()[0];
      return fork !== undefined && results.open(fork);
    },
  };
}

export function addCommands(ui: Screens): void {
  createEffect(() => offerCommands(ui));
  createEffect(() => ui.terminal.bindKeys("screen", listKeys(ui)));
}
