export type Leave = () => void;

/** A number of places, given out first come, first served. Each asker names the limit, since options vary by project. */
export class Places {
  private taken = 0;
  private readonly waiting: { limit: number; enter(): void }[] = [];

  isFree(limit: number): boolean {
    return this.waiting.length === 0 && this.taken < limit;
  }

  /** Resolves with the way to give the place back, or with undefined if `signal` fires first. */
  take(limit: number, signal?: AbortSignal): Promise<Leave | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    const { promise, resolve } = Promise.withResolvers<Leave | undefined>();
    const giveUp = (): void => {
      this.waiting.splice(this.waiting.indexOf(asker), 1);
      resolve(undefined);
      this.advance();
    };
    const leave = (): void => {
      this.taken--;
      this.advance();
    };
    const enter = (): void => {
      signal?.removeEventListener("abort", giveUp);
      this.taken++;
      resolve(leave);
    };
    const asker = { limit, enter };
    signal?.addEventListener("abort", giveUp);
    this.waiting.push(asker);
    this.advance();
    return promise;
  }

  private advance(): void {
    while (this.waiting[0] && this.taken < this.waiting[0].limit) this.waiting.shift()?.enter();
  }
}
