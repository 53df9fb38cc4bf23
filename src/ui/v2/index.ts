import { untrack } from "opentui:runtime-module:solid-js";
import type { Context } from "@opencode/plugin/tui/context";
import { box, type Element } from "../elements.ts";
import { signal } from "../reactive.ts";
import { startUi } from "../start.ts";
import type { Views } from "../terminal.ts";
import { findDirectory, listen } from "./link.ts";
import { crossOutFailedForks, unlockSidePrompt } from "./overrides.ts";
import { showPanes } from "./panes.ts";
import { createTerminal, PAGE } from "./terminal.ts";

export function connectV2(context: Context, report: (error: unknown) => void): void {
  const views = signal<Views | undefined>(undefined);
  const render = (name: keyof Views, properties = {}): Element =>
    box(properties, () => views() && untrack(() => views()?.[name]()));
  function start(): null {
    try {
      const ui = startUi(createTerminal(context, views.set));
      // The server half cannot show a toast, so it sends its notices here. Every terminal of the service gets them.
      listen(context, "notice", ({ notice, sessionID }, directory) => {
        if (!sessionID && directory === findDirectory(context, ui.chat())) ui.terminal.toast(notice);
      });
      showPanes(ui);
      unlockSidePrompt(context, ui);
      crossOutFailedForks(context);
    } catch (error) {
      report(error);
    }
    return null;
  }
  context.ui.router.register({ name: PAGE, render: () => render("page", { flexGrow: 1, flexShrink: 1 }) });
  context.ui.slot({ append: "sidebar.content", render: () => render("sidebar") });
  context.ui.slot({ append: "session.composer.top", render: () => render("strip") });
  // Keys can be bound only from inside the host's tree, and this slot is always there.
  context.ui.slot({ append: "app", render: () => untrack(start) });
}
