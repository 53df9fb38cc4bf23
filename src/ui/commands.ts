// The terminal's own commands and keys. `/forks`, `/race` and `/btw` are the server half's, and would be listed twice.
import { createEffect, createMemo } from "opentui:runtime-module:solid-js";
import type { Options } from "../options.ts";
import { BACKGROUND_KEY, isAwaited } from "./fork-lines.ts";
import { findForks, showForks } from "./forks-menu.ts";
import { startCommand } from "./prompt-box.ts";
import { REVIEW_KEY } from "./result-lines.ts";
import type { Screens } from "./screens.ts";
import { carryAnswerToMain, quoteMainTurn, showSides } from "./sides.ts";
import type { Command, Keys } from "./terminal.ts";

function listCommands(ui: Screens, options: Options | undefined): (Command | false | undefined | "")[] {
  const { terminal } = ui;
  const here = ui.shown();
  const side = here?.role === "side" && here;
  const canStart = terminal.screen().type === "home" || (terminal.screen().type === "session" && here?.role === "main");
  const start = (name: string): Command | false =>
    canStart && { name, title: `Start a ${name}`, run: () => startCommand(terminal, name, `Start a ${name}`) };
  const slash = (name: string, title: string, run: () => unknown): Command => ({ name, slash: name, title, run });
  const origin = here?.role === "main" ? here.lineage.handoff?.source : here?.chat;
  return [
    { name: "forks", title: "Forks: list, review, stop, cost", run: () => showForks(ui) },
    here && { name: "sides", title: "Side chats", run: () => showSides(ui, here) },
    start("fork"),
    options?.race.enabled !== false && start("race"),
    origin && slash("back", "Go to the chat this one came from", () => terminal.openSession(origin)),
    side && slash("quote", "Quote a turn of the main chat", () => quoteMainTurn(ui, side)),
    side && slash("to-main", "Put an answer in the main prompt box", () => carryAnswerToMain(ui, side)),
  ];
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

export function addCommands(ui: Screens, options: () => Options | undefined): void {
  const { terminal } = ui;
  createEffect(() => {
    const commands = listCommands(ui, options()).flatMap((command) => command || []);
    terminal.addCommands(commands.map((command) => ({ ...command, run: () => ui.guard(async () => command.run()) })));
  });
  createEffect(() => terminal.bindKeys("screen", listKeys(ui)));
  const movesFork = createMemo(() => options()?.moveBuiltinFork && terminal.screen().type === "session");
  createEffect(() => movesFork() && terminal.renameBuiltinFork("fork-timeline"));
}
