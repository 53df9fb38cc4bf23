import { formatDuration, oneLine } from "../util/text.ts";
import type { Live, Stage } from "./record.ts";

const INTERVAL_MS = 200;
const TICK_MS = 1000;
/** With more attempts than this, the line counts them. */
const MOST_NAMED = 6;

/** What each attempt of a running race is doing, for the call's progress line and the terminal half. */
export class Progress {
  private readonly live = new Map<Live["who"], Live>();
  private readonly endings = new Map<Live["who"], string>();
  private phase = "";
  private timer?: NodeJS.Timeout;
  private readonly clock = setInterval(() => this.changed(), TICK_MS).unref();

  constructor(private readonly show: () => void) {}

  now(): { live: Live[]; phase: string } {
    return { live: [...this.live.values()], phase: this.phase };
  }

  set(who: Live["who"], stage: Stage, detail?: string): void {
    const before = this.live.get(who);
    if (before?.stage === stage && before.detail === detail) return;
    this.live.set(who, { who, stage, detail, startedAt: Date.now() });
    this.changed();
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
    this.changed();
  }

  /** Of the race as a whole, such as "judging". */
  setPhase(phase: string): void {
    this.phase = phase;
    this.changed();
  }

  /** A `single` fork goes by no number. */
  describe(single: boolean): string[] {
    const label = (who: Live["who"]): string => (typeof who === "string" ? who : single ? "fork" : `#${who}`);
    const states = new Map(this.endings);
    for (const { who, stage, startedAt } of this.live.values())
      states.set(who, stage === "testing" ? `testing ${formatDuration(Date.now() - startedAt)}` : stage);
    const counts = [...Map.groupBy(states.values(), (state) => state)].map(
      ([state, { length }]) => `${length} ${state}`,
    );
    const named = [...states].map(([who, state]) => `${label(who)} ${state}`).sort();
    return [...(states.size > MOST_NAMED ? counts : named), oneLine(this.phase)].filter(Boolean);
  }

  changed(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.show();
    }, INTERVAL_MS);
  }

  end(): void {
    clearInterval(this.clock);
    // The timer stays set, so that nothing starts another.
    this.changed();
    clearTimeout(this.timer);
  }
}
