// What can be done with a plain fork's change. Whether it is undone is never stored: that is read off the files.
import { chmodSync } from "node:fs";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { listSome } from "../../util/text.ts";
import { mergeSavedChange } from "../../workspace/changes/merge.ts";
import type { SavedChange } from "../../workspace/changes/saved.ts";
import { readPatch, summarizeDiff } from "../../workspace/git/diff.ts";
import type { FileChange, Patch, Repo } from "../../workspace/types.ts";
import { findForkFor } from "../actions/search.ts";
import type { App } from "../app.ts";
import { KINDS } from "../kinds.ts";
import type { Invocation } from "../start/admit.ts";
import { type Fork, withTrueStatus } from "../store/record.ts";
import { statOf } from "./compare.ts";
import { readDiff } from "./diff.ts";
import type { FilePatches } from "./patches.ts";
import { pickFiles, toRepoPaths } from "./paths.ts";
import { assertMayApply, authorizeWrite } from "./permissions.ts";
import { type ChangeRecord, recordOf, saveOwnChange, settleUnended } from "./save.ts";
import { storeOf } from "./state.ts";

const PATCH_BYTES = 2_000_000;

interface Found {
  fork: Fork;
  store: Repo;
  isRunning: boolean;
  saved?: SavedChange & ChangeRecord;
}

async function findChange(app: App, invocation: Invocation, id: string): Promise<Found> {
  const [fork, store] = await Promise.all([findForkFor(app, invocation, id), storeOf(app)]);
  if (!KINDS[fork.record.kind].tracksChanges)
    throw new Refusal(`${id} is not a fork that keeps its change.`, "invalid");
  const isRunning = app.registry.runs.has(id) || withTrueStatus(fork.record).status === "running";
  if (!isRunning) await settleUnended(app, id);
  const saved = await saveOwnChange(app, id);
  const { changedCount, status } = fork.record;
  const hasEnded = status !== "running" && status !== "interrupted";
  if (!saved && hasEnded && changedCount !== 0)
    throw new Refusal(`The change of ${id} is not kept any more.`, "not-found");
  return { fork, store, isRunning, saved: saved && { ...saved, ...recordOf(saved) } };
}

/** Files that are in a change, or beside it, and that an undo leaves alone. */
export interface LeftOut {
  /** Someone else may have written them. An undo takes them only when they are named. */
  unknown: string[];
  /** What they held is not kept. */
  unkept: string[];
}

function leftOutOf({ saved }: Found): LeftOut {
  const present = new Set(saved?.edits.map((edit) => edit.path));
  return { unknown: saved?.unknown.filter((file) => present.has(file)) ?? [], unkept: saved?.unkept ?? [] };
}

export interface ChangeDiff extends LeftOut {
  id: string;
  isRunning: boolean;
  diff: FilePatches;
}

export async function diffChange(app: App, invocation: Invocation, id: string, files?: string[]): Promise<ChangeDiff> {
  const found = await findChange(app, invocation, id);
  const { store, saved, isRunning } = found;
  const diff = saved
    ? await readDiff(app, store, invocation.caller.rules, { from: saved.from, to: saved.to, title: id, files })
    : { files: [], patches: [], unreadable: [], cut: [] };
  return { id, isRunning, diff, ...leftOutOf(found) };
}

export interface Merged extends LeftOut {
  id: string;
  task: string;
  action: "undo" | "apply";
  /** Written or deleted. Empty if the files already were as wanted. */
  paths: string[];
  warnings: string[];
}

function pickPaths({ fork, store, saved }: Found, unknown: string[], names?: string[]): string[] {
  const edits = saved?.edits ?? [];
  const doubted = new Set(unknown);
  if (!names) return edits.map((edit) => edit.path).filter((file) => !doubted.has(file));
  // Naming a folder is no word about a file in it that may be someone else's.
  const exact = new Set(toRepoPaths(store, names, edits));
  const picked = pickFiles(store, names, edits, fork.session.id).map((edit) => edit.path);
  return picked.filter((file) => !doubted.has(file) || exact.has(file));
}

/** Takes a fork's change out of the user's files, or with `apply` puts it back. All or nothing, and later edits stay. */
export async function mergeChange(
  app: App,
  invocation: Invocation,
  { id, action, files }: { id: string; action: Merged["action"]; files?: string[] },
): Promise<Merged> {
  assertMayApply(invocation, id);
  const found = await findChange(app, invocation, id);
  const { fork, store, saved } = found;
  if (found.isRunning) throw new Refusal(`Nothing was changed: ${id} is still running. Stop it first.`, "busy");
  const { unknown, unkept } = leftOutOf(found);
  const picked = pickPaths(found, unknown, files);
  const { doubted = [], left = [] } = Object.groupBy(unknown, (file) => (picked.includes(file) ? "doubted" : "left"));
  const outcome = { id, task: fork.record.task, action, unknown: left, unkept };
  if (picked.length === 0) return { ...outcome, paths: [], warnings: [] };
  const warnings = doubted.length > 0 ? [`someone else may have written ${listSome(doubted, 10)}`] : [];
  const { paths, ...rest } = await mergeSavedChange(store, id, {
    reverse: action === "undo",
    files: picked,
    authorize: (paths) =>
      authorizeWrite(app, store, invocation, { id, action, paths, warnings, force: warnings.length > 0 }),
  });
  // Git does not record that a file was private.
  for (const [file, mode] of action === "undo" ? (saved?.privateFiles ?? []) : []) {
    if (paths.includes(file) && statOf(path.join(store.root, file))?.isFile())
      chmodSync(path.join(store.root, file), mode);
  }
  return { ...outcome, ...rest, paths };
}

export interface ChangeReview {
  files: (FileChange & { unsure?: true })[];
  /** None of the fork's own change is in the user's files. */
  undone: boolean;
  /** Differs once a follow-up has added to the change. */
  version: string;
  unkept: string[];
}

/** For the review screen. Undefined if the fork changed nothing. */
export async function reviewChange(app: App, invocation: Invocation, id: string): Promise<ChangeReview | undefined> {
  const found = await findChange(app, invocation, id);
  const { store, saved } = found;
  if (!saved) return undefined;
  const { unknown, unkept } = leftOutOf(found);
  const own = pickPaths(found, unknown);
  // A trial undo that is refused as soon as it would write.
  const trial = { reverse: true, files: own, authorize: () => Promise.reject(new Error("only a trial")) };
  const [changed, undone] = await Promise.all([
    summarizeDiff(store, saved.from, saved.to),
    own.length > 0 &&
      mergeSavedChange(store, id, trial).then(
        () => true,
        () => false,
      ),
  ]);
  const doubted = new Set(unknown);
  const files = changed.map((file) => (doubted.has(file.path) ? { ...file, unsure: true as const } : file));
  return { files, undone, version: saved.from + saved.to, unkept };
}

export async function readChangePatch(
  app: App,
  invocation: Invocation,
  id: string,
  file: Pick<FileChange, "path" | "oldPath">,
): Promise<Patch> {
  const { store, saved } = await findChange(app, invocation, id);
  return saved ? readPatch(store, saved.from, saved.to, { file, maxBytes: PATCH_BYTES }) : { text: "", cut: false };
}
