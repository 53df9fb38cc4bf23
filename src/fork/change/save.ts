// Moves a fork's journal into the store, where its change can be shown and undone.
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import {
  expireChanges,
  readSavedChange,
  type SavedChange,
  saveChange,
  sumEdits,
} from "../../workspace/changes/saved.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";
import type { OwnChanges } from "./finish.ts";
import {
  append,
  type JournalLine,
  listEndsSince,
  listUnended,
  privateFilesSchema,
  readJournal,
  removeJournal,
} from "./journal.ts";
import { Changes, storeOf } from "./state.ts";
import { settleAfterCrash } from "./track.ts";

const recordSchema = z.object({
  version: z.literal(1),
  /** Files that someone else may have written. */
  unknown: z.array(z.string()),
  /** Files that the fork changed, with no content kept. */
  unkept: z.array(z.string()),
  /** Those of the files that it deleted. */
  privateFiles: privateFilesSchema,
});

export type ChangeRecord = z.infer<typeof recordSchema>;

export function recordOf({ id, record }: SavedChange): ChangeRecord {
  const { data } = recordSchema.safeParse(record);
  if (!data) throw new Refusal(`The change of ${id} is damaged, or was stored by a newer release.`, "unreadable");
  return data;
}

/** Ends the calls that a crash cut off, and gives the journal. Only for a fork that is not running any. */
export function settleJournal(app: App, forkID: string): Promise<JournalLine[]> {
  return app.registry.part(Changes).saves.run(forkID, async () => {
    const lines = readJournal(forkID);
    const unended = listUnended(lines);
    for (const begin of unended) await settleAfterCrash(await storeOf(app), forkID, begin);
    return unended.length > 0 ? readJournal(forkID) : lines;
  });
}

const sorted = (names: string[]): string[] => [...new Set(names)].sort();

export async function summarizeJournal(app: App, forkID: string): Promise<OwnChanges> {
  const ends = listEndsSince(await settleJournal(app, forkID), "reported");
  const edits = ends.flatMap(({ edits, unknown }) => {
    const doubted = new Set(unknown);
    return edits.map((edit) => ({ ...edit, isOwn: !doubted.has(edit.path) }));
  });
  // A file that the fork itself put back as it was has not changed.
  const summing = storeOf(app).then((store) => sumEdits(store, edits));
  const left = new Set((await summing.catch(() => ({ edits }))).edits.map(({ path }) => path));
  const changed = edits.filter(({ path }) => left.has(path));
  const pathsOf = (isOwn: boolean): string[] => changed.filter((edit) => edit.isOwn === isOwn).map(({ path }) => path);
  const unkept = sorted(ends.flatMap((end) => end.unkept));
  const incomplete = ends.find((end) => end.gap)?.gap;
  return { paths: sorted([...pathsOf(true), ...unkept]), unknown: sorted(pathsOf(false)), unkept, incomplete };
}

async function saveJournal(store: Repo, forkID: string): Promise<SavedChange | undefined> {
  const saved = await readSavedChange(store, forkID);
  const lines = readJournal(forkID);
  const ends = listEndsSince(lines, "saved").filter(({ edits, unkept }) => edits.length + unkept.length > 0);
  const earlier = saved && recordOf(saved);
  const join = (field: "unknown" | "unkept"): string[] => [
    ...new Set([earlier, ...ends].flatMap((one) => one?.[field] ?? [])),
  ];
  const edits = [saved, ...ends].flatMap((one) => one?.edits ?? []);
  const deleted = new Set(edits.flatMap(({ path, after }) => (after ? [] : path)));
  const begins = lines.filter((line) => line.type === "begin");
  const modes = new Map([earlier, ...begins].flatMap((one) => one?.privateFiles ?? []));
  const privateFiles = [...modes].filter(([file]) => deleted.has(file));
  const record: ChangeRecord = { version: 1, unknown: join("unknown"), unkept: join("unkept"), privateFiles };
  const change = ends.length > 0 ? await saveChange(store, forkID, edits, record) : saved;
  // A follow-up may have added lines during the save.
  const now = ends.length > 0 ? readJournal(forkID) : lines;
  if (now.length === lines.length && now.at(-1)?.type === "reported") await removeJournal(forkID);
  else if (ends.length > 0) append(forkID, { type: "saved", through: lines.length });
  return change;
}

/** All that the fork has changed so far, over all its runs. Undefined if that is nothing, or has expired. */
export function saveOwnChange(app: App, forkID: string): Promise<SavedChange | undefined> {
  return app.registry.part(Changes).saves.run(forkID, async () => saveJournal(await storeOf(app), forkID));
}

export async function saveAndExpire(app: App, forkID: string): Promise<void> {
  if (await saveOwnChange(app, forkID)) await expireChanges(await storeOf(app));
}
