// Whether a terminal half is listening, which only its answer to a ping can tell.
import type { AdapterState } from "./state.ts";

const FIRST_WAIT_MS = 700;
/** One that answered last time is more likely busy than gone. */
const KNOWN_WAIT_MS = 5000;

export class Presence {
  private pongs = 0;
  private wasPresent = false;

  constructor(private readonly state: Pick<AdapterState, "until" | "announce">) {}

  hearPong(): void {
    this.pongs++;
    this.state.announce();
  }

  async check(ping: () => Promise<void>, waitMs = FIRST_WAIT_MS): Promise<boolean> {
    const before = this.pongs;
    await ping();
    const limitMs = this.wasPresent ? Math.max(waitMs, KNOWN_WAIT_MS) : waitMs;
    this.wasPresent = await this.state.until(() => this.pongs > before, limitMs);
    return this.wasPresent;
  }
}
