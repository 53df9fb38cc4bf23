// Worktrees in use at the same time share the machine: a fixed port, a database, the processor.
import { setTimeout } from "node:timers/promises";
import type { App } from "../../fork/app.ts";
import { Semaphore } from "../../util/semaphore.ts";
import type { Repo } from "../../workspace/types.ts";

/** Another race's attempts may work for an hour. */
const QUIET_PATIENCE_MS = 15_000;
const POLL_MS = 50;

interface InUse {
  hasRun(): boolean;
  overlapped: Set<InUse>;
}

/** Graded runs `take` turns among the worktrees of one tree, whichever race they belong to. */
class Turns extends Semaphore {
  private readonly inUse = new Set<InUse>();

  /** `wasDisturbed` says whether another worktree that ran commands was in use at any time since. */
  enter(hasRun: () => boolean): { wasDisturbed(): boolean; leave(): void } {
    const own: InUse = { hasRun, overlapped: new Set(this.inUse) };
    for (const other of this.inUse) other.overlapped.add(own);
    this.inUse.add(own);
    return {
      wasDisturbed: () => [...own.overlapped].some((other) => other.hasRun()),
      leave: () => {
        own.overlapped.clear();
        this.inUse.delete(own);
      },
    };
  }

  /** Resolves when no worktree that has run commands is in use, when `stop` fires, or after a while. */
  async untilQuiet(stop: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([stop, AbortSignal.timeout(QUIET_PATIENCE_MS)]);
    while (!signal.aborted && [...this.inUse].some((other) => other.hasRun())) await setTimeout(POLL_MS);
  }
}

class TurnsByRoot extends Map<string, Turns> {}

export function turnsIn({ registry }: App, { root }: Repo): Turns {
  const turns = registry.part(TurnsByRoot);
  const own = turns.get(root) ?? new Turns();
  turns.set(root, own);
  return own;
}
