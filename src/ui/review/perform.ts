// Runs the review's actions one at a time, and keeps what the last one had to say.
import { createEffect, createMemo, createSignal, onCleanup } from "opentui:runtime-module:solid-js";
import type { Race } from "../../race/record.ts";
import { messageOf } from "../../util/errors.ts";
import { showText } from "../dialogs.ts";
import { paragraph, type Tone } from "../lines.ts";
import type { Ui } from "../state.ts";
import { oneAtATime } from "./one-at-a-time.ts";
import type { Reviewing } from "./reviewing.ts";
import { toReader } from "./rows.ts";

export const NOTICE_LINES = 4;

interface Notice {
  text: string;
  tone: Tone;
}

export function createPerformer(
  { terminal, guard, loadRace }: Ui,
  race: () => Race,
): { notice(): Notice | undefined; perform: Reviewing["perform"] } {
  const [notice, setNotice] = createSignal<Notice | undefined>(undefined);
  const { isBusy, start } = oneAtATime(run);
  let isShown = true;
  onCleanup(() => {
    isShown = false;
  });
  // Such as "Checking…", which is over when the race is at rest again.
  const running = createMemo(() => race().running);
  createEffect(() => running() || isBusy() || setNotice(undefined));
  /** Resolves to whether a key that was pressed meanwhile still means what it did. */
  async function run(doing: string, work: () => Promise<unknown>): Promise<boolean> {
    setNotice({ text: doing, tone: "muted" });
    try {
      const said = await work();
      const reload = (): Promise<void> => guard(() => loadRace(race().id));
      // Work with nothing to say may have opened a dialog, and a key pressed there or after it must not be dropped.
      if (said) await reload();
      else if (doing) void reload();
      const text = typeof said === "string" ? said : "";
      show({ text, tone: /^warning: /m.test(text) ? "warning" : "success" });
      return isShown && !terminal.hasDialog();
    } catch (error) {
      show({ text: messageOf(error), tone: "error" });
      // After a lost reply it may have been done all the same.
      loadRace(race().id).catch(() => {});
      return false;
    }
  }
  function show({ text, tone }: Notice): void {
    setNotice({ text: toReader(text), tone });
    const isCut = paragraph(text, terminal.renderer.width - 4).length > NOTICE_LINES;
    if (isCut && !terminal.hasDialog()) showText(terminal, tone === "error" ? "Not done" : "Done", toReader(text));
  }
  return { notice, perform: start };
}
