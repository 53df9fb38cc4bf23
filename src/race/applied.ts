// What counts as applied goes by the user's files, whoever changed them: the host's undo and redo, git, or the user.
import type { App } from "../fork/app.ts";
import { followFiles, stampFiles } from "../workspace/attempts/standing.ts";
import { openRepo, type Repo, readRace, type StoredRace, surveyRaces } from "../workspace/index.ts";
import { publishChange } from "./events.ts";
import { recordUndo } from "./ratings.ts";
import { RaceState } from "./state.ts";
import { toRace } from "./store.ts";

async function follow(app: App, repo: Repo, id: string, afterHostUndo = false): Promise<StoredRace | undefined> {
  const { changed, ...seen } = await followFiles(repo, id, afterHostUndo);
  const stored = await readRace(repo, id);
  if (!stored) return undefined;
  const race = toRace(stored);
  if (changed) {
    await recordUndo(app, id, race.applies);
    publishChange(app, race.source, race);
  }
  app.registry.part(RaceState).agreed.set(id, { ...seen, applies: JSON.stringify(stored.applies) });
  return stored;
}

/** It costs a few merges, so it is done only when the files or the applies have changed. */
export async function followApplies(app: App, repo: Repo, stored: StoredRace): Promise<StoredRace> {
  const { agreed, following } = app.registry.part(RaceState);
  const { id, wasApplied, applies } = stored;
  const last = agreed.get(id);
  if (!wasApplied || (last?.applies === JSON.stringify(applies) && last.stamp === stampFiles(repo, last.paths)))
    return stored;
  // If it fails, as on a full disk, the record stands until the next look. An apply or undo reads the files itself.
  return (await following.run(id, () => follow(app, repo, id)).catch(() => undefined)) ?? stored;
}

/** Ratings and screens must not wait until a race is next read. */
export async function followHostUndo(app: App): Promise<void> {
  const repo = await openRepo(app.host.directory, app.registry).catch(() => undefined);
  if (!repo) return;
  const { following } = app.registry.part(RaceState);
  const races = (await surveyRaces(repo)).races.filter(({ wasApplied }) => wasApplied);
  await Promise.allSettled(races.map(({ id }) => following.run(id, () => follow(app, repo, id, true))));
}
