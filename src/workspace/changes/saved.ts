// A plain fork's change is a commit that holds only the files it changed. Its parent has them as they were, and its
// message holds the record.

import path from "node:path";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { parseStored } from "../../util/stored.ts";
import { listSome } from "../../util/text.ts";
import { recoverTree, withTreeLock } from "../apply/journal.ts";
import { DAY_MS, fromRaw, type RawPath, removeOlderThan, toRaw, writeAtomically } from "../files.ts";
import { type FileVersion, isSameVersion, listPathChanges, type PathChange } from "../git/diff.ts";
import { mergeTrees } from "../git/merge.ts";
import { editTree, measureObjects, ownObjects, readEntries, storeSides } from "../git/objects.ts";
import { deleteRaceRefs, listRaceRefs, raceRef, readRaceRefs, updateRefs } from "../git/refs.ts";
import { runGit } from "../git/run.ts";
import { commitTree, inStore, isCleaningDue, privatePath } from "../git/store.ts";
import { LIMIT_BYTES, LIMIT_MB } from "../tree/user-tree.ts";
import type { Repo } from "../types.ts";
import { PRUNED_AT } from "./cache.ts";
import type { FileEdit } from "./snapshots.ts";

const KEEP = { days: 14, changes: 200 };

const envelopeSchema = z.object({
  version: z.literal(1),
  /** The tree of the files as they were. */
  from: z.string(),
  /** Files in which the fork's edits cannot be told from those that somebody made between them. */
  mixed: z.array(z.string()),
  savedAt: z.number(),
  /** The caller's JSON. */
  record: z.unknown().optional(),
});

export interface SavedChange extends Omit<z.infer<typeof envelopeSchema>, "version"> {
  id: string;
  /** The tree of the files as they became. */
  to: string;
  /** One for each file. */
  edits: FileEdit[];
}

/** `found` without the `earlier` edit. Undefined if they clash. */
async function takeOut(
  store: Repo,
  earlier: PathChange,
  found?: FileVersion,
): Promise<{ entry?: FileVersion } | undefined> {
  const holding = (entry?: FileVersion): Promise<string> => editTree(store, undefined, [["file", entry]]);
  const [base, ours, theirs] = await Promise.all([holding(earlier.after), holding(found), holding(earlier.before)]);
  const { tree, conflicts } = await mergeTrees(store, { base, ours, theirs });
  return conflicts.length > 0 ? undefined : { entry: (await readEntries(store, tree)).get("file") };
}

/** One edit for each file. What others did to it between two edits goes into its `before`, so an undo keeps that. */
async function combineEdits(store: Repo, edits: FileEdit[]): Promise<{ changes: PathChange[]; mixed: string[] }> {
  const combined = new Map<RawPath, PathChange>();
  const mixed = new Set<string>();
  for (const { path: file, before, after } of edits) {
    const earlier = combined.get(toRaw(file));
    const start =
      earlier && !isSameVersion(earlier.after, before)
        ? await takeOut(store, earlier, before)
        : { entry: (earlier ?? { before }).before };
    if (!start) mixed.add(file);
    combined.set(toRaw(file), { path: toRaw(file), before: start ? start.entry : earlier?.before, after });
  }
  return {
    changes: [...combined.values()].filter(({ before, after }) => !isSameVersion(before, after)),
    mixed: [...mixed],
  };
}

async function checkContent(store: Repo, changes: PathChange[]): Promise<void> {
  const idsOf = ({ before, after }: PathChange): string[] => [before, after].flatMap((entry) => entry?.id ?? []);
  const sizes = await measureObjects(store, changes.flatMap(idsOf));
  const lost = changes
    .filter((change) => !idsOf(change).every((id) => sizes.has(id)))
    .map((change) => fromRaw(change.path));
  if (lost.length > 0) throw new Refusal(`The earlier content of ${listSome(lost, 10)} is gone.`, "unreadable");
  if (sizes.values().reduce((sum, size) => sum + size, 0) > LIMIT_BYTES) {
    throw new Refusal(`The changed files take over ${LIMIT_MB} MB, before and after.`, "over-limit");
  }
}

/** `edits` are in the order in which they were made. It replaces what was saved under `id`, whose `mixed` files stay so. */
export async function saveChange(store: Repo, id: string, edits: FileEdit[], record: unknown): Promise<SavedChange> {
  const [{ changes, mixed }, old] = await Promise.all([combineEdits(store, edits), readSavedChange(store, id)]);
  await checkContent(store, changes);
  const { before: from, after: to } = await storeSides(store, undefined, changes);
  const stored = { from, mixed: [...new Set([...(old?.mixed ?? []), ...mixed])], savedAt: Date.now(), record };
  const parent = await commitTree(store, from, [], "The changed files as they were");
  const commit = await commitTree(
    store,
    to,
    [parent],
    `The change of ${id}\n\n${JSON.stringify({ version: 1, ...stored })}`,
  );
  await ownObjects(store, [commit]);
  await updateRefs(store, [`update ${raceRef(id, "change")} ${commit}`]);
  return { id, to, edits: changes.map((change) => ({ ...change, path: fromRaw(change.path) })), ...stored };
}

/** Undefined if there is none, or it has expired. */
export async function readSavedChange(store: Repo, id: string): Promise<SavedChange | undefined> {
  const ref = (await readRaceRefs(store, id)).get("change");
  if (!ref) return undefined;
  const { version: _, ...stored } = parseStored(envelopeSchema, ref.text, `The change of ${id}`);
  const changes = await listPathChanges(store, stored.from, ref.tree);
  return { id, to: ref.tree, edits: changes.map((change) => ({ ...change, path: fromRaw(change.path) })), ...stored };
}

/** Rolls back an undo that was killed, and deletes the changes that are past `KEEP`. */
export async function expireChanges(store: Repo): Promise<void> {
  const stored = [...(await listRaceRefs(store))];
  if (stored.some(([, refs]) => refs.has("pending"))) await withTreeLock(store, () => recoverTree(store));
  const dated = stored.map(([id, refs]) => ({ id, at: Math.max(...refs.values().map((ref) => ref.committedAt)) }));
  for (const [rank, { id, at }] of dated.sort((a, b) => b.at - a.at).entries()) {
    if (rank >= KEEP.changes || Date.now() - at > KEEP.days * DAY_MS) await deleteRaceRefs(store, id);
  }
  if (!isCleaningDue(store)) return;
  await removeOlderThan(privatePath(store, "scratch"), DAY_MS);
  // The files of a fork that is still at work have no ref yet.
  await runGit(["prune", `--expire=${new Date(Date.now() - 2 * DAY_MS).toISOString()}`], inStore(store));
  writeAtomically(path.join(store.store, PRUNED_AT), "");
}
