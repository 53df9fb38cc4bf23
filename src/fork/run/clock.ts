/** A time limit that stands still while the fork waits for the user. */
export class PausableTimeout {
  private timer?: NodeJS.Timeout;
  private since = 0;

  /** A limit of 0 never expires. */
  constructor(
    private remainingMs: number,
    private readonly expire: () => void,
  ) {}

  resume(): void {
    if (this.timer || this.remainingMs === 0) return;
    this.since = Date.now();
    this.timer = setTimeout(this.expire, this.remainingMs);
  }

  pause(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.remainingMs = Math.max(1, this.remainingMs - (Date.now() - this.since));
  }
}
