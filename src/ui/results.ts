// The results of forks that have ended, and which of them the user has yet to move on from.
import type { ForkView } from "../fork/view.ts";
import { isPlain, isRunning } from "./fork-lines.ts";
import { type Signal, settle, signal, watch } from "./reactive.ts";
import type { LoadedResult } from "./result-lines.ts";
import { ForkReview } from "./review/fork.ts";
import type { Ui } from "./state.ts";

/** A follow-up has a result of its own. */
const keyOf = ({ id, endedAt }: ForkView): string => `${id} ${endedAt}`;

export class Results {
  private readonly startedAt = Date.now();
  private readonly loaded = new Map<string, Signal<LoadedResult>>();
  private readonly opened = signal<string[]>([]);

  constructor(private readonly ui: Ui) {
    // After the host's undo they would tell of changes that are gone.
    const undoneFrom = (): string | undefined => ui.marks().undoneFrom;
    watch(undoneFrom, (from) => from && this.opened.set([...this.opened(), ...this.unread().map(keyOf)]));
  }

  /** Loads it on first use. */
  of(fork: ForkView): LoadedResult {
    if (isRunning(fork)) return {};
    const known = this.loaded.get(keyOf(fork));
    if (known) return known();
    const result = signal<LoadedResult>({});
    this.loaded.set(keyOf(fork), result);
    void settle(this.ui.call("result", this.ui.address(fork))).then(({ value, error }) =>
      result.set({ value, error: error && `Its result could not be read: ${error}` }),
    );
    return result();
  }

  /** The chat's forks that have one, the latest to end first. */
  all(): ForkView[] {
    const ended = this.ui.forks().filter((fork) => isPlain(fork) && !isRunning(fork));
    return ended.sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0));
  }

  /** Those of them that ended after the user's last message, and have not been opened. */
  unread(): ForkView[] {
    const isNew = ({ endedAt = 0 }: ForkView): boolean => endedAt > (this.ui.marks().typedAt ?? this.startedAt);
    return this.all().filter((fork) => isNew(fork) && !this.opened().includes(keyOf(fork)));
  }

  open(fork: ForkView): void {
    this.opened.set([...this.opened(), keyOf(fork)]);
    this.ui.review.open(fork.id, () => new ForkReview(this.ui, fork));
  }
}
