import { formatDuration, oneLine } from "../util/text.ts";
import type { Live, Stage } from "./record.ts";

const INTERVAL_MS = 200;
/** With more attempts than this, the line counts them. */
const MOST_NAMED = 6;

/** What each attempt of a running race is doing, for the call's progress line and the terminal half. */
export class Progress {
  private readonly live = new Map<Live["who"], Live>();
  private readonly endings = new Map<Live["who"], string>();
  /** Of the race as a whole, such as "judging". */
  phase = "";

  now(): { live: Live[]; phase: string } {
    return { live: [...this.live.values()], phase: this.phase };
  }

  set(who: Live["who"], stage: Stage, detail?: string): void {
    const before = this.live.get(who);
    if (before?.stage === stage && before.detail === detail) return;
    this.live.set(who, { who, stage, detail, startedAt: Date.now() });
  }

  /** The latest line of the command that is running for `who`. */
  hear(who: Live["who"], line: string): void {
    const live = this.live.get(who);
    if (live && line.trim()) live.lastLine = oneLine(line);
  }

  /** `ending` stays on the progress line. */
  rest(who: Live["who"], ending?: string): void {
    this.live.delete(who);
    if (ending) this.endings.set(who, ending);
  }

  /** A `single` fork goes by no number. */
  describe(single: boolean): string[] {
    const label = (who: Live["who"]): string => (typeof who === "string" ? who : single ? "fork" : `#${who}`);
    const states = new Map(this.endings);
    for (const { who, stage, startedAt } of this.live.values())
      states.set(who, stage === "testing" ? `testing ${formatDuration(Date.now() - startedAt)}` : stage);
    const counts = [...Map.groupBy(states.values(), String)].map(([state, { length }]) => `${length} ${state}`);
    const named = [...states].map(([who, state]) => `${label(who)} ${state}`).sort();
    return [...(states.size > MOST_NAMED ? counts : named), oneLine(this.phase)].filter(Boolean);
  }

  /** Calls `show` soon after a stage has changed, and each second for the clocks, the costs and the last lines. */
  watch(show: () => void): NodeJS.Timeout {
    let shown = "";
    const look = (): void => {
      const stages = [...this.live.values()].map(({ who, stage, detail }) => [who, stage, detail]);
      const now = [stages, this.phase, Math.floor(Date.now() / 1000)].join();
      if (now !== shown) show();
      shown = now;
    };
    return setInterval(look, INTERVAL_MS).unref();
  }
}
