// Runs the review's actions one at a time, and keeps what the last one had to say.
import { createSignal, onCleanup } from "opentui:runtime-module:solid-js";
import { messageOf } from "../../util/errors.ts";
import { showText } from "../dialogs.ts";
import { paragraph, type Tone } from "../lines.ts";
import type { Ui } from "../state.ts";
import { oneAtATime } from "./one-at-a-time.ts";

export const NOTICE_LINES = 4;

export interface Reply {
  text: string;
  level: Tone;
}

/** A plain string tells of a success. */
type Work = () => Promise<Reply | string | undefined>;

/** Shows `doing` while it runs, then its reply or failure. */
export type Perform = (doing: string, work: Work) => void;

export function createPerformer(
  { terminal, guard }: Ui,
  reload: () => Promise<void>,
): { notice(): Reply | undefined; perform: Perform; clearNotice(): void } {
  const [notice, setNotice] = createSignal<Reply | undefined>(undefined);
  const { isBusy, start } = oneAtATime(run);
  let isShown = true;
  onCleanup(() => {
    isShown = false;
  });
  /** Resolves to whether a key that was pressed meanwhile still means what it did. */
  async function run(doing: string, work: Work): Promise<boolean> {
    setNotice({ text: doing, level: "muted" });
    try {
      const reply = await work();
      // If the work has opened a dialog, a key pressed there or after it must not find this still running.
      if (reply && !terminal.hasDialog()) await guard(reload);
      else if (doing) void guard(reload);
      show(typeof reply === "object" ? reply : { text: reply ?? "", level: "success" });
      return isShown && !terminal.hasDialog() && notice()?.level !== "error";
    } catch (error) {
      show({ text: messageOf(error), level: "error" });
      // After a lost reply it may have been done all the same.
      reload().catch(() => {});
      return false;
    }
  }
  function show(reply: Reply): void {
    setNotice(reply);
    const isCut = paragraph(reply.text, terminal.renderer.width - 4).length > NOTICE_LINES;
    if (isCut && !terminal.hasDialog()) showText(terminal, reply.level === "error" ? "Not done" : "Done", reply.text);
  }
  return { notice, perform: start, clearNotice: () => isBusy() || setNotice(undefined) };
}
