import { SharedJobs } from "../util/queue.ts";
import { RecentMap } from "../util/recent.ts";
import type { Race } from "./record.ts";

export class RaceState {
  /** By race, and by the root of a workspace. */
  readonly settling = new SharedJobs<Race>();
  readonly sweeping = new SharedJobs<void>();
  /** Applies that were refused once, to say that the branch has changed. */
  readonly warned = new RecentMap<string, true>(100);
}
