// Asks before OpenCode is left while forks are at work.
import { createEffect } from "opentui:runtime-module:solid-js";
import type { ForkView } from "../fork/view.ts";
import { listSome, oneLine } from "../util/text.ts";
import { isRunning, nameFork } from "./fork-lines.ts";
import { confirm } from "./menu.ts";
import type { Ui } from "./state.ts";

const WHAT_HAPPENS =
  "Leaving interrupts them, unless a separate server runs them. What they have written is kept, and /forks can follow them up.";

export function warnBeforeLeaving({ terminal, place, forks, races }: Ui): void {
  /** By the id of a fork or race. Those of chats that this terminal has shown count, not just the one on screen. */
  const atWork = new Map<string, string>();
  const chats = new Set<string>();
  function note(fork: ForkView): void {
    if (fork.race) return;
    if (isRunning(fork)) atWork.set(fork.id, nameFork(fork));
    else atWork.delete(fork.id);
  }
  createEffect(() => {
    const here = place();
    // A pane that is attached to a fork can be closed freely.
    if (!here || here.role === "fork") return;
    for (const source of [here.chat, ...forks().map((fork) => fork.source)]) chats.add(source);
    forks().forEach(note);
    for (const { id, running, task } of races()) {
      if (running) atWork.set(id, task);
      else atWork.delete(id);
    }
  });
  terminal.onEvent((event) => {
    if ("fork" in event && chats.has(event.fork.source)) note(event.fork);
    if (event.type === "race-ended") atWork.delete(event.raceId);
  });
  terminal.guardExit((exit) => {
    // While a permission prompt is up, the hosts' exit command means "reject".
    const screen = terminal.screen();
    const isAsking =
      screen.type === "session" &&
      (terminal.activityOf(screen.id) === "waiting" || forks().some(({ waiting }) => waiting));
    if (atWork.size === 0 || (isAsking && !terminal.renderer.currentFocusedEditor)) return true;
    const names = [...atWork.values()].map((name) => `"${oneLine(name, 40)}"`);
    const text = `Still at work: ${listSome(names, 5)}.\n\n${WHAT_HAPPENS}`;
    confirm(terminal, "Leave OpenCode with forks at work?", text, { label: "leave", run: exit });
    return false;
  });
}
