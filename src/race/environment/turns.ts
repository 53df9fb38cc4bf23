// Worktrees in use at the same time share the machine: a fixed port, a database, the processor.
import { EventEmitter, once } from "node:events";
import type { App } from "../../fork/app.ts";
import { type Leave, Semaphore } from "../../util/semaphore.ts";
import type { Repo } from "../../workspace/types.ts";
import { EnvironmentState } from "./state.ts";

/** Another race's attempts may work for an hour. */
const QUIET_PATIENCE_MS = 15_000;

interface InUse {
  hasRun(): boolean;
  overlapped: Set<InUse>;
}

/** For the worktrees of one tree, whichever race they belong to. */
export class Turns {
  private readonly testRuns = new Semaphore();
  private readonly inUse = new Set<InUse>();
  private readonly events = new EventEmitter().setMaxListeners(0);

  /** For a graded run: at most `limit` run while it does. Undefined if `signal` fires first. */
  take(limit: number, signal: AbortSignal): Promise<Leave | undefined> {
    return this.testRuns.take(limit, signal);
  }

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
        this.events.emit("left");
      },
    };
  }

  /** Resolves when no worktree that has run commands is in use, when `stop` fires, or after a while. */
  async untilQuiet(stop: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([stop, AbortSignal.timeout(QUIET_PATIENCE_MS)]);
    while (!signal.aborted && [...this.inUse].some((other) => other.hasRun()))
      await once(this.events, "left", { signal }).catch(() => {});
  }
}

export function turnsIn({ registry }: App, { root }: Repo): Turns {
  const { turns } = registry.part(EnvironmentState);
  const own = turns.get(root) ?? new Turns();
  turns.set(root, own);
  return own;
}
