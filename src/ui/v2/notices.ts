// The server half cannot show a toast on 2.x, so it sends its notices here. Every terminal of the service gets them.
import type { Context } from "@opencode/plugin/tui/context";
import { showReply } from "../start.ts";
import type { Ui } from "../state.ts";
import { findDirectory, listen } from "./link.ts";

export function showNotices(context: Context, ui: Ui): void {
  listen(context, "notice", ({ notice, sessionID }, directory) => {
    if (sessionID) void showReply(ui, notice, sessionID);
    else if (directory === findDirectory(context, ui.place()?.chat)) ui.terminal.toast(notice);
  });
}
