// A 2.x server may serve several terminals, or run in none. So panes open here, in the one that shows the chat.
import { createEffect, createMemo, onCleanup } from "opentui:runtime-module:solid-js";
import { formatCopyLead } from "../../format/people/handoff.ts";
import { createPanes, openCommandPane, showInPanes } from "../../panes/index.ts";
import type { UiEvent } from "../../plugin/service.ts";
import { handOffTo } from "../../side/external.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { showToCopy } from "../dialogs.ts";
import { isRunning } from "../fork-lines.ts";
import { findUserIn, type Ui } from "../state.ts";

const { env } = process;

async function handOff(ui: Ui, event: Extract<UiEvent, { type: "hand-off" }>): Promise<void> {
  if (!(await findUserIn(ui, event.source))) return;
  const result = await handOffTo(event.tool, {
    ...event,
    env,
    openPane: (pane) => openCommandPane({ mode: ui.options()?.panes ?? "off", env, ...pane }),
  }).catch((error: unknown) => {
    throw new Refusal(`${messageOf(error)} The handoff is kept in ${event.messageFile}`, "failed");
  });
  if (result.status === "opened")
    return ui.terminal.toast({ level: "success", message: `Handed off to ${result.label}, in a new pane.` });
  showToCopy(ui.terminal, formatCopyLead(result), result.command);
}

export function showPanes(ui: Ui): void {
  const { terminal, options } = ui;
  const notify = (message: string): void => terminal.toast({ level: "warning", message });
  const panes = createMemo(() => {
    const { panes: mode = "off", maxPanes: max = 0 } = options() ?? {};
    const created = createPanes({ mode, max, env, notify });
    onCleanup(() => created.dispose());
    return created;
  });
  const followed = new Set<string>();

  // From the list, not from `started`, so that coming to a chat whose forks are running opens their panes too.
  createEffect(() => {
    if (!options() || ui.shown()?.role === "fork") return;
    for (const fork of ui.forks().filter((one) => isRunning(one) && !one.queued && !followed.has(one.id))) {
      followed.add(fork.id);
      showInPanes(panes(), { type: "started", fork });
    }
  });
  terminal.onEvent((event) => {
    if (event.type === "hand-off") void ui.guard(() => handOff(ui, event));
    if (event.type === "activity" || event.type === "changed" || event.type === "ended") showInPanes(panes(), event);
    if (event.type === "ended") followed.delete(event.fork.id);
  });
}
