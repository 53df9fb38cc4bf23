// Asks before OpenCode is left while forks are at work.
import { createEffect } from "opentui:runtime-module:solid-js";
import type { ForkView } from "../fork/view.ts";
import { listSome, oneLine } from "../util/text.ts";
import { CANCEL } from "./dialogs.ts";
import { isRunning, nameFork } from "./fork-lines.ts";
import { paragraph } from "./lines.ts";
import { showMenu } from "./menu.ts";
import type { Ui } from "./state.ts";

const WHAT_HAPPENS =
  "Leaving interrupts them, unless a separate server runs them. What they have written is kept, and /forks can follow them up.";

export function warnBeforeLeaving(ui: Ui): void {
  const { terminal, atWork } = ui;
  const chats = new Set<string>();
  // An attempt is counted with its race.
  const note = (fork: ForkView): unknown =>
    isRunning(fork) && !fork.race ? atWork.set(fork.id, nameFork(fork)) : atWork.delete(fork.id);
  createEffect(() => {
    const here = ui.shown();
    // A pane that is attached to a fork can be closed freely.
    if (!here || here.role === "fork") return;
    for (const source of [here.chat, ...ui.forks().map((fork) => fork.source)]) chats.add(source);
    ui.forks().forEach(note);
  });
  terminal.onEvent((event) => "fork" in event && chats.has(event.fork.source) && note(event.fork));

  let isConfirmed = false;
  function leave(): void {
    isConfirmed = true;
    terminal.dispatch("app.exit");
  }
  /** False lets the host exit. */
  function run(): unknown {
    const screen = terminal.screen();
    // While a permission prompt is up, the hosts' exit command means "reject".
    const rejects = screen.type === "session" && ui.isAsking(screen.id) && !terminal.renderer.currentFocusedEditor;
    if (isConfirmed || atWork.size === 0 || rejects) return false;
    const names = [...atWork.values()].map((name) => `"${oneLine(name, 40)}"`);
    return showMenu(ui, {
      title: "Leave OpenCode with forks at work?",
      body: (width) => paragraph(`Still at work: ${listSome(names, 5)}.\n\n${WHAT_HAPPENS}`, width),
      actions: { return: { label: "leave", run: leave }, n: CANCEL },
    });
  }
  terminal.addCommand({ id: "app.exit", title: "Exit the app", group: "System", slash: ["exit", "quit", "q"], run });
}
