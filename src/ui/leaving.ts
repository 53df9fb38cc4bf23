// Asks before OpenCode is left while forks are at work.
import { createEffect } from "opentui:runtime-module:solid-js";
import type { ForkView } from "../fork/view.ts";
import { listSome, oneLine } from "../util/text.ts";
import { CANCEL } from "./dialogs.ts";
import { isRunning, nameFork } from "./fork-lines.ts";
import { paragraph } from "./lines.ts";
import { showMenu } from "./menu.ts";
import type { Screens } from "./screens.ts";

const WHAT_HAPPENS =
  "Leaving interrupts them, unless a separate server runs them. What they have written is kept, and /forks can follow them up.";

export function warnBeforeLeaving({ terminal, shown, forks, races }: Screens): void {
  /** Names by id. Forks of chats that this terminal has shown count, not just those of the one on screen. */
  const running = new Map<string, string>();
  const chats = new Set<string>();
  function note(fork: ForkView): void {
    if (isRunning(fork) && !fork.race) running.set(fork.id, nameFork(fork));
    else running.delete(fork.id);
  }
  createEffect(() => {
    const here = shown();
    // A pane that is attached to a fork can be closed freely.
    if (!here || here.role === "fork") return;
    for (const source of [here.chat, ...forks().map((fork) => fork.source)]) chats.add(source);
    forks().forEach(note);
  });
  terminal.onEvent((event) => "fork" in event && chats.has(event.fork.source) && note(event.fork));

  let isConfirmed = false;
  function leave(): void {
    isConfirmed = true;
    terminal.dispatch("app.exit");
  }
  /** False lets the host exit. */
  function run(): boolean {
    // While a permission prompt is up, the hosts' exit command means "reject".
    const screen = terminal.screen();
    const isAsking =
      screen.type === "session" &&
      (terminal.activityOf(screen.id) === "waiting" || forks().some(({ waiting }) => waiting));
    const names = [...running.values(), ...(races()?.atWork() ?? [])].map((name) => `"${oneLine(name, 40)}"`);
    if (isConfirmed || names.length === 0 || (isAsking && !terminal.renderer.currentFocusedEditor)) return false;
    showMenu(terminal, {
      title: "Leave OpenCode with forks at work?",
      body: (width) => paragraph(`Still at work: ${listSome(names, 5)}.\n\n${WHAT_HAPPENS}`, width),
      actions: { return: { label: "leave", run: leave }, n: CANCEL },
    });
    return true;
  }
  terminal.addCommands([{ id: "app.exit", title: "Exit the app", group: "System", slash: ["exit", "quit", "q"], run }]);
}
