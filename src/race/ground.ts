// The user's tree as a round finds it.
import { type Repo, type Snapshot, treeOf } from "../workspace/index.ts";
import { placeOn } from "./change.ts";
import { isFinished, type Race } from "./record.ts";
import type { RunningRace } from "./running.ts";

export const TREE_CHANGED = "warning: the user's tree changed meanwhile";

export { protectionFor, snapshotFor } from "./user-tree.ts";

/** Whether `now` is another tree than the one that the race's evidence was gathered on. */
export async function hasMoved(repo: Repo, race: Race, now: Snapshot): Promise<boolean> {
  return now.tree !== (race.checkedOn ?? (await treeOf(repo, race.base)));
}

/** Makes `now` the tree that the race stands on, and notes which attempts no longer fit it. */
export async function moveOnto(running: RunningRace, now: Snapshot): Promise<void> {
  const { repo, race } = running;
  const conflicts = new Map<number, string[]>();
  for (const { number } of race.split ? [] : race.attempts.filter(isFinished))
    conflicts.set(number, (await placeOn(repo, race, number, now.commit)).conflicts);
  await running.update((record) => {
    record.checkedOn = now.tree;
    record.notes = record.notes.filter((note) => !note.startsWith(TREE_CHANGED));
    for (const attempt of record.attempts) {
      const files = conflicts.get(attempt.number) ?? [];
      attempt.conflicts = files.length > 0 ? files : undefined;
    }
  });
}
