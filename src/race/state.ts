import { KeyedQueue, SharedJobs } from "../util/queue.ts";
import { RecentMap } from "../util/recent.ts";
import type { SeenFiles } from "../workspace/attempts/standing.ts";
import type { Attempt, Race } from "./record.ts";

export class RaceState {
  /** By race, and by the root of a workspace. */
  readonly settling = new SharedJobs<Race>();
  readonly sweeping = new SharedJobs<void>();
  /** By race: what was applied, and how its files looked, when those two last agreed. */
  readonly agreed = new RecentMap<string, SeenFiles & { applies: string }>(500);
  readonly following = new KeyedQueue();
  /** By chat: what its turns did that the host's undo does not take back. */
  readonly lasting = new RecentMap<string, { time: number; text: string }[]>(100);
  /** By race and number: attempts that ended when the record could not be written, as on a full disk. */
  readonly unstored = new Map<string, Attempt>();
  /** Applies that were refused once, to say that the branch has changed. */
  readonly warned = new RecentMap<string, true>(100);
}
