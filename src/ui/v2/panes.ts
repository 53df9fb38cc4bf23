// A 2.x server may serve several terminals, or run in none. So panes open here, in the one that shows the chat.
import { createEffect, onCleanup } from "opentui:runtime-module:solid-js";
import { formatCopyLead, formatOpened } from "../../format/people/handoff.ts";
import { openCommandPane } from "../../panes/command-pane.ts";
import { ForkPanes } from "../../panes/fork-panes.ts";
import type { UiEvent } from "../../plugin/service.ts";
import { handOffTo } from "../../side/external.ts";
import { showToCopy } from "../dialogs.ts";
import { isRunning } from "../fork-lines.ts";
import { watch } from "../reactive.ts";
import type { Ui } from "../state.ts";

const { env } = process;

async function handOff(ui: Ui, event: Extract<UiEvent, { type: "hand-off" }>): Promise<void> {
  if (!(await ui.findUserIn(event.source))) return;
  const mode = ui.options()?.panes ?? "off";
  const result = await handOffTo(event.tool, {
    ...event,
    env,
    openPane: (pane) => openCommandPane({ mode, env, ...pane }),
  });
  if (result.status === "opened") return ui.terminal.toast({ level: "success", message: formatOpened(result) });
  showToCopy(ui, formatCopyLead(result), result.command);
}

export function showPanes(ui: Ui): void {
  const notify = (message: string): void => ui.terminal.toast({ level: "warning", message });
  ui.terminal.onEvent((event) => event.type === "hand-off" && ui.guard(() => handOff(ui, event)));
  watch(ui.options, (options) => {
    if (!options) return;
    const panes = new ForkPanes({ mode: options.panes, max: options.maxPanes, env, notify });
    onCleanup(() => panes.dispose());
    // From the list, not from `started`, so that coming to a chat whose forks are running opens their panes too.
    createEffect(() => {
      for (const fork of ui.shown()?.role === "fork" ? [] : ui.forks())
        if (isRunning(fork) && !fork.queued) panes.open(fork);
    });
    ui.terminal.onEvent((event) => {
      if (event.type === "activity" || event.type === "changed" || event.type === "ended") panes.update(event);
    });
  });
}
