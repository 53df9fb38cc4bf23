export type Leave = () => void;

interface Asker {
  limit: number;
  enter(): void;
}

/**
 * A semaphore, first come, first served. Each asker names the most that may run while it does, itself included, so
 * one with a limit of 1 runs alone.
 */
export class Semaphore {
  private readonly running = new Set<Asker>();
  private readonly waiting = new Set<Asker>();

  isFree(limit: number): boolean {
    return this.waiting.size === 0 && this.hasRoom(limit);
  }

  /** Resolves with the way to leave again, or with undefined if `signal` fires first. */
  take(limit: number, signal?: AbortSignal): Promise<Leave | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    const { promise, resolve } = Promise.withResolvers<Leave | undefined>();
    const leave = (): void => {
      this.waiting.delete(asker);
      this.running.delete(asker);
      resolve(undefined);
      this.advance();
    };
    const enter = (): void => {
      signal?.removeEventListener("abort", leave);
      resolve(leave);
    };
    const asker = { limit, enter };
    signal?.addEventListener("abort", leave);
    this.waiting.add(asker);
    this.advance();
    return promise;
  }

  private hasRoom(limit: number): boolean {
    return this.running.size < Math.min(limit, ...[...this.running].map((asker) => asker.limit));
  }

  private advance(): void {
    for (const asker of this.waiting) {
      if (!this.hasRoom(asker.limit)) return;
      this.waiting.delete(asker);
      this.running.add(asker);
      asker.enter();
    }
  }
}
