// What counts as applied goes by the user's files, whoever changed them: the host's undo and redo, git, or the user.
import type { App } from "../fork/app.ts";
import { makeInspector, type RawPath, stampOf } from "../workspace/files.ts";
import { type Repo, readRace, type StoredRace } from "../workspace/index.ts";
import { followFiles } from "../workspace/standing.ts";
import { publishChange } from "./events.ts";
import { recordUndo } from "./ratings.ts";
import { RaceState } from "./state.ts";
import { toRace } from "./store.ts";

/** It costs a few merges, so it is done only when the files or the applies have changed. */
export async function followApplies(app: App, repo: Repo, stored: StoredRace): Promise<StoredRace> {
  const { agreed } = app.registry.part(RaceState);
  const { id } = stored;
  const stamp = ({ applies }: StoredRace, paths: RawPath[]): string =>
    JSON.stringify([applies, paths.map(makeInspector(repo.root)).map(stampOf)]);
  const last = agreed.get(id);
  if (last && last.stamp === stamp(stored, last.paths)) return stored;
  try {
    const { changed, paths } = await followFiles(repo, id);
    const now = (changed && (await readRace(repo, id))) || stored;
    agreed.set(id, { paths, stamp: stamp(now, paths) });
    if (!changed) return now;
    const race = toRace(now);
    await recordUndo(app, id, race.applies);
    publishChange(app, race.source, race);
    return now;
  } catch {
    // As on a full disk. The record stands until the next look, and an apply or undo goes by the files in any case.
    return stored;
  }
}
