import { createMemo, createRoot, onCleanup, untrack } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Notice } from "../../host/types.ts";
import type { UiEvent } from "../../plugin/service.ts";
import { box, type Element } from "../elements.ts";
import { showReply, startUi } from "../start.ts";
import type { Ui } from "../state.ts";
import { showHiddenAsks } from "./asks.ts";
import { createTerminal, PRIORITY } from "./terminal.ts";

/** The adapter's own event: a command's reply that is too long for a toast. */
interface Reply {
  type: "reply";
  source: string;
  notice: Notice;
}

function renderPrompt(api: TuiPluginApi, sessionID: string): Element {
  // In a child's view the arrow keys move between sessions, which must not happen in the middle of a sentence.
  const bindings = ["left", "right", "up"].map((key) => ({ key, cmd: `input.move.${key}` }));
  const enabled = (): boolean => Boolean(api.renderer.currentFocusedEditor?.plainText);
  onCleanup(api.keymap.registerLayer({ priority: PRIORITY, mode: "base", enabled, bindings }));
  return api.ui.Prompt({ sessionID, visible: true });
}

/** 1.x shows a child session without a prompt. A side chat gets the host's own, so all that it can do works there. */
function mountSidePrompt(api: TuiPluginApi, { terminal, shown }: Ui): void {
  const side = createMemo(() =>
    terminal.screen().type === "session" && shown()?.role === "side" ? shown()?.sessionID : undefined,
  );
  const app_bottom = (): Element =>
    box({ paddingLeft: 2, paddingRight: 2 }, () => {
      const sessionID = side();
      return sessionID ? untrack(() => renderPrompt(api, sessionID)) : undefined;
    });
  api.slots.register({ order: 160, slots: { app_bottom } });
}

export function connectV1(api: TuiPluginApi): void {
  createRoot((dispose) => {
    api.lifecycle.onDispose(dispose);
    const ui = startUi(createTerminal(api));
    mountSidePrompt(api, ui);
    showHiddenAsks(api, ui);
    ui.terminal.onEvent((event: UiEvent | Reply) => {
      if (event.type === "reply") void showReply(ui, event.notice, event.source);
    });
  });
}
