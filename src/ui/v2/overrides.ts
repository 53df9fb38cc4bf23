// Changes what 2.x reads, in this terminal alone. That it reads through the object that it lends us is not published;
// test/ui pins it.
import { createMemo, onCleanup } from "opentui:runtime-module:solid-js";
import type { Context } from "@opencode/plugin/tui/context";
import { markOn } from "../../host/marks.ts";
import type { Ui } from "../state.ts";

/** For as long as the calling effect, `change` has the last word on what `reader.get` returns. */
function override<Args extends unknown[], Found>(
  reader: { get(...args: Args): Found },
  change: (found: Found) => Found,
): void {
  const { get } = reader;
  reader.get = (...args) => change(get.apply(reader, args));
  onCleanup(() => {
    reader.get = get;
  });
}

/**
 * A child session has a list of its siblings in place of the prompt, and plugins are lent no prompt. Read as a session
 * with no parent, the side chat on screen has the host's own prompt, queue and asks.
 */
export function unlockSidePrompt({ data: { session } }: Context, { shown }: Ui): void {
  const side = createMemo(() => (shown()?.role === "side" ? shown()?.sessionID : undefined));
  override(session, (found) => (found?.parentID && found.id === side() ? { ...found, parentID: undefined } : found));
}

/** Any call that returned gets a tick. That of a fork that failed must return, so that the model gets its result. */
export function crossOutFailedForks({ data: { session } }: Context): void {
  override(session.message, (message) => {
    if (message?.type !== "assistant") return message;
    const content = message.content.map((part) => {
      if (part.type !== "tool" || !part.name.startsWith("fork_") || part.state.status !== "completed") return part;
      const { failed } = markOn(part.state);
      const error = { type: "unknown", message: failed ?? "" };
      return failed ? { ...part, state: { ...part.state, status: "error" as const, error } } : part;
    });
    return content.some((part, index) => part !== message.content[index]) ? { ...message, content } : message;
  });
}
