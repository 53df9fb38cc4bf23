import { createRoot } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Notice } from "../../host/types.ts";
import type { UiEvent } from "../../plugin/service.ts";
import { showReply, startUi } from "../start.ts";
import { showHiddenAsks } from "./asks.ts";
import { mountSidePrompt } from "./side-prompt.ts";
import { createTerminal } from "./terminal.ts";

/** The adapter's own event: a command's reply that is too long for a toast. */
interface Reply {
  type: "reply";
  source: string;
  notice: Notice;
}

export function connectV1(api: TuiPluginApi): void {
  createRoot((dispose) => {
    api.lifecycle.onDispose(dispose);
    const { ui } = startUi(createTerminal(api));
    mountSidePrompt(api, ui);
    showHiddenAsks(api, ui);
    ui.terminal.onEvent((event: UiEvent | Reply) => {
      if (event.type === "reply") void showReply(ui, event.notice, event.source);
    });
  });
}
