import { createMemo, createRoot, untrack } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import type { Element } from "../elements.ts";
import { startUi } from "../start.ts";
import type { Ui } from "../state.ts";
import { showHiddenAsks } from "./asks.ts";
import { addLayer, createTerminal, mountAtBottom } from "./terminal.ts";

/** 1.x shows a child session without a prompt. A side chat gets the host's own, so all that it can do works there. */
function mountSidePrompt(api: TuiPluginApi, { terminal, shown }: Ui): void {
  const side = createMemo(() => terminal.screen().type === "session" && shown()?.role === "side" && shown()?.sessionID);
  function render(): Element {
    // In a child's view the arrow keys move between sessions, which must not happen in the middle of a sentence.
    const bindings = ["left", "right", "up"].map((key) => ({ key, cmd: `input.move.${key}` }));
    addLayer(api, { mode: "base", enabled: () => Boolean(api.renderer.currentFocusedEditor?.plainText), bindings });
    return api.ui.Prompt({ sessionID: side() as string, visible: true });
  }
  mountAtBottom(api, 160, () => () => (side() ? untrack(render) : undefined));
}

export function connectV1(api: TuiPluginApi): void {
  createRoot((dispose) => {
    api.lifecycle.onDispose(dispose);
    const ui = startUi(createTerminal(api));
    mountSidePrompt(api, ui);
    showHiddenAsks(api, ui);
  });
}
