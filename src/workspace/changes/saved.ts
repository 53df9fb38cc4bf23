// A plain fork's change is a commit that holds only the files it changed. Its parent has them as they were, and its
// message holds the record.
import path from "node:path";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { parseStored } from "../../util/stored.ts";
import { listSome } from "../../util/text.ts";
import { recoverIfPending } from "../apply/journal.ts";
import { carryOut, type Move } from "../apply/move.ts";
import { DAY_MS, removeOlderThan, toRaw, writeAtomically } from "../files.ts";
import { type FileVersion, isSameVersion, listBlobs, listPathChanges } from "../git/diff.ts";
import { Conflict, mergeTrees } from "../git/merge.ts";
import { editTree, measureObjects, ownObjects, readEntries, storeSides } from "../git/objects.ts";
import { deleteRaceRefs, listRaceRefs, raceRef, readRaceRefs, updateRefs } from "../git/refs.ts";
import { runGit } from "../git/run.ts";
import { commitTree, inStore, isCleaningDue, privatePath } from "../git/store.ts";
import { LIMIT_BYTES, LIMIT_MB } from "../tree/user-tree.ts";
import type { ApplyOptions, ApplyResult, Repo } from "../types.ts";
import { type FileEdit, PRUNED_AT, toFileEdit } from "./snapshots.ts";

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

export interface SavedChange extends z.infer<typeof envelopeSchema> {
  id: string;
  /** The tree of the files as they became. */
  to: string;
  /** One for each file. */
  edits: FileEdit[];
}

/** The trees of the edited files alone, before and after. */
function storeEdits(store: Repo, edits: FileEdit[]): Promise<[string, string]> {
  const changes = edits.map((edit) => ({ ...edit, path: toRaw(edit.path) }));
  return storeSides(store, undefined, changes);
}

/** Two edits of a file as one. What others did between them goes into its `before`. Undefined if that clashes. */
async function joinEdits(store: Repo, first: FileEdit, second: FileEdit): Promise<FileEdit | undefined> {
  if (isSameVersion(first.after, second.before)) return { ...first, after: second.after };
  const holding = (version?: FileVersion): Promise<string> => editTree(store, undefined, [["file", version]]);
  const [base, ours, theirs] = await Promise.all([holding(first.after), holding(second.before), holding(first.before)]);
  const { tree, conflicts } = await mergeTrees(store, { base, ours, theirs });
  return conflicts.length > 0 ? undefined : { ...second, before: (await readEntries(store, tree)).get("file") };
}

/** One edit for each file that `made`, in their order, leave changed. `mixed` are the files in which they clash. */
export async function sumEdits(store: Repo, made: FileEdit[]): Promise<{ edits: FileEdit[]; mixed: string[] }> {
  const mixed: string[] = [];
  const byFile = new Map<string, FileEdit>();
  for (const edit of made) {
    const earlier = byFile.get(edit.path);
    const joined = earlier ? await joinEdits(store, earlier, edit) : edit;
    if (!joined) mixed.push(edit.path);
    byFile.set(edit.path, joined ?? { ...edit, before: earlier?.before });
  }
  return { edits: [...byFile.values()].filter(({ before, after }) => !isSameVersion(before, after)), mixed };
}

async function checkContent(store: Repo, edits: FileEdit[]): Promise<void> {
  const sizes = await measureObjects(store, edits.flatMap(listBlobs));
  const lost = edits.filter((edit) => !listBlobs(edit).every((id) => sizes.has(id))).map((edit) => edit.path);
  if (lost.length > 0) throw new Refusal(`The earlier content of ${listSome(lost, 10)} is gone.`, "unreadable");
  if (sizes.values().reduce((sum, size) => sum + size, 0) > LIMIT_BYTES) {
    throw new Refusal(`The changed files take over ${LIMIT_MB} MB, before and after.`, "over-limit");
  }
}

/** `made` are in the order in which they were made. It replaces what was saved under `id`, whose `mixed` files stay so. */
export async function saveChange(store: Repo, id: string, made: FileEdit[], record: unknown): Promise<SavedChange> {
  const { edits, mixed: clashing } = await sumEdits(store, made);
  const mixed = new Set([...((await readSavedChange(store, id))?.mixed ?? []), ...clashing]);
  await checkContent(store, edits);
  const [from, to] = await storeEdits(store, edits);
  const envelope = { version: 1 as const, from, mixed: [...mixed], savedAt: Date.now(), record };
  const parent = await commitTree(store, from, [], "The changed files as they were");
  const commit = await commitTree(store, to, [parent], `The change of ${id}\n\n${JSON.stringify(envelope)}`);
  await ownObjects(store, [commit]);
  await updateRefs(store, [`update ${raceRef(id, "change")} ${commit}`]);
  return { ...envelope, id, to, edits };
}

/** Undefined if there is none, or it has expired. */
export async function readSavedChange(store: Repo, id: string): Promise<SavedChange | undefined> {
  const ref = (await readRaceRefs(store, id)).get("change");
  if (!ref) return undefined;
  const envelope = parseStored(envelopeSchema, ref.text, `The change of ${id}`);
  const changes = await listPathChanges(store, envelope.from, ref.tree);
  return { ...envelope, id, to: ref.tree, edits: changes.map(toFileEdit) };
}

interface MergeOptions extends Pick<ApplyOptions, "authorize"> {
  /** Takes the change out of the tree. */
  reverse: boolean;
  /** Only these of its files, each by its exact path. */
  files?: string[];
}

/** Merges a plain fork's change into the user's tree, all or nothing. Later edits stay, and so does the index. */
export function mergeSavedChange(store: Repo, id: string, options: MergeOptions): Promise<ApplyResult> {
  const { reverse, files, authorize } = options;
  const prepare = async (): Promise<Move> => {
    const saved = await readSavedChange(store, id);
    if (!saved) throw new Refusal(`No change of ${id} is stored.`, "not-found");
    const named = files && new Set(files);
    const edits = saved.edits.filter((edit) => named?.has(edit.path) ?? true);
    const mixed = saved.mixed.filter((file) => edits.some((edit) => edit.path === file));
    if (mixed.length > 0) throw new Conflict("it is mixed with edits that others made meanwhile to", mixed.map(toRaw));
    const [before, after] = await storeEdits(store, edits);
    const change = { from: reverse ? after : before, to: reverse ? before : after, isPartial: true };
    return { id, action: reverse ? "undo" : "apply", attempt: 0, kept: [], undone: [], change, leavesNoRecord: true };
  };
  return carryOut(store, prepare, authorize);
}

/** Rolls back an undo that was killed, and deletes the changes that are past `KEEP`. */
export async function expireChanges(store: Repo): Promise<void> {
  const stored = await listRaceRefs(store);
  await recoverIfPending(store, stored);
  const dated = [...stored].map(([id, refs]) => ({ id, at: Math.max(...refs.values().map((ref) => ref.committedAt)) }));
  for (const [rank, { id, at }] of dated.sort((a, b) => b.at - a.at).entries()) {
    if (rank >= KEEP.changes || Date.now() - at > KEEP.days * DAY_MS) await deleteRaceRefs(store, id);
  }
  if (!isCleaningDue(store)) return;
  await removeOlderThan(privatePath(store, "scratch"), DAY_MS);
  // The files of a fork that is still at work have no ref yet.
  await runGit(["prune", `--expire=${new Date(Date.now() - 2 * DAY_MS).toISOString()}`], inStore(store));
  writeAtomically(path.join(store.store, PRUNED_AT), "");
}
