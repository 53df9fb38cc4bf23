// The terminal's own commands and keys. `/forks`, `/race` and `/btw` are the server half's, and would be listed twice.
import { createEffect } from "opentui:runtime-module:solid-js";
import { BACKGROUND_KEY, isAwaited } from "./fork-lines.ts";
import { findForks, showForks } from "./forks-menu.ts";
import { startCommand } from "./prompt-box.ts";
import { REVIEW_KEY } from "./result-lines.ts";
import { carryAnswerToMain, quoteMainTurn, showSides } from "./sides.ts";
import type { Ui } from "./state.ts";
import type { Keys } from "./terminal.ts";

const BUILTIN_FORK = { id: "session.fork", title: "Fork session from a message", group: "Session", run: () => false };

function offerCommands(ui: Ui): void {
  const { terminal } = ui;
  const [screen, here, options] = [terminal.screen().type, ui.shown(), ui.options()];
  ui.addCommand("forks", "Forks: list, review, stop, cost", () => showForks(ui));
  if (screen === "home" || (screen === "session" && here?.role === "main"))
    for (const name of options?.race.enabled === false ? ["fork"] : ["fork", "race"])
      ui.addCommand(name, `Start a ${name}`, () => startCommand(terminal, name, `Start a ${name}`));
  if (screen === "session" && options?.moveBuiltinFork)
    terminal.addCommand({ ...BUILTIN_FORK, slash: ["fork-timeline"] });
  if (!here) return;
  ui.addCommand("sides", "Side chats", () => showSides(ui, here));
  const origin = here.role === "main" ? here.lineage.handoff?.source : here.chat;
  if (origin) ui.addCommand("back", "Go to the chat this one came from", () => terminal.openSession(origin), true);
  if (here.role !== "side") return;
  ui.addCommand("quote", "Quote a turn of the main chat", () => quoteMainTurn(ui, here), true);
  ui.addCommand("to-main", "Put an answer in the main prompt box", () => carryAnswerToMain(ui, here), true);
}

/** The host makes a chat for whatever is sent from its home screen, and /forks would leave that empty. */
function answerForksAtHome(ui: Ui): unknown {
  const editor = ui.terminal.renderer.currentFocusedEditor;
  const [typed, words = ""] = /^\/forks(?:\s+(.*?))?\s*$/s.exec(editor?.plainText ?? "") ?? [];
  // An action on an id needs a chat, whose rules it runs under.
  if (!typed || /\b(?:race|ses)_|^(?:--)?help$/.test(words)) return false;
  editor?.clear();
  return ui.guard(async () => {
    if (words === "clean" || words === "ratings") return (await (await ui.loadRaces()).list())[words]();
    return ["", "list", "cost"].includes(words) ? showForks(ui) : findForks(ui, words.replace(/^find\b\s*/, ""));
  });
}

/** A key that has nothing to do returns false, and is the host's. */
function listKeys(ui: Ui): Keys {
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
    [BACKGROUND_KEY]: () => ui.forks().some(isAwaited) && ui.guard(() => ui.call("background", { sessionID })),
    [REVIEW_KEY]() {
      const fork = results.unread()[0] ?? results.all()[0];
      return fork !== undefined && results.open(fork);
    },
  };
}

export function addCommands(ui: Ui): void {
  createEffect(() => offerCommands(ui));
  createEffect(() => ui.terminal.bindKeys("base", listKeys(ui)));
}
