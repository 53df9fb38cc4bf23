// A 2.x server may serve several terminals, or run in none. So panes open here, in the one that shows the chat.
import { createEffect, createMemo, onCleanup } from "opentui:runtime-module:solid-js";
import { formatCopyLead } from "../../format/people/handoff.ts";
import type { Options } from "../../options.ts";
import { createPanes, openCommandPane, showInPanes } from "../../panes/index.ts";
import type { UiEvent } from "../../plugin/service.ts";
import { handOffTo } from "../../side/external.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { showToCopy } from "../dialogs.ts";
import { isRunning } from "../fork-lines.ts";
import { findUserIn } from "../start.ts";
import type { Ui } from "../state.ts";

const { env } = process;

async function handOff(ui: Ui, mode: Options["panes"], event: Extract<UiEvent, { type: "hand-off" }>): Promise<void> {
  if (!(await findUserIn(ui, event.source))) return;
  const result = await handOffTo(event.tool, {
    ...event,
    env,
    openPane: (pane) => openCommandPane({ mode, env, ...pane }),
  }).catch((error: unknown) => {
    throw new Refusal(`${messageOf(error)} The handoff is kept in ${event.messageFile}`, "failed");
  });
  if (result.status === "opened")
    return ui.terminal.toast({ level: "success", message: `Handed off to ${result.label}, in a new pane.` });
  showToCopy(ui.terminal, formatCopyLead(result), result.command);
}

async function openShell(ui: Ui, mode: Options["panes"], event: Extract<UiEvent, { type: "shell" }>): Promise<void> {
  const { source, argv, env: variables, directory, title } = event;
  if (!(await findUserIn(ui, source))) return;
  const pane = await openCommandPane({ mode, env, argv, variables, directory, title });
  if (pane.status === "failed") throw new Refusal(`No shell opened in ${directory}: ${pane.cause}`, "failed");
}

export function showPanes(ui: Ui, options: () => Options | undefined): void {
  const { terminal } = ui;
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
    if (event.type === "hand-off") void ui.guard(() => handOff(ui, options()?.panes ?? "off", event));
    if (event.type === "shell") void ui.guard(() => openShell(ui, options()?.panes ?? "off", event));
    if (event.type === "activity" || event.type === "changed" || event.type === "ended") showInPanes(panes(), event);
    if (event.type === "ended") followed.delete(event.fork.id);
  });
}
