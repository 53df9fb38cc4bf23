// What can be done with a plain fork's change. Whether it is undone is never stored: that is read off the files.
import { chmodSync } from "node:fs";
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { listSome } from "../../util/text.ts";
import { tryOr } from "../../util/try-or.ts";
import { mergeSavedChange, type SavedChange } from "../../workspace/changes/saved.ts";
import { statIfPresent } from "../../workspace/files.ts";
import { readPatch, summarizeDiff } from "../../workspace/git/diff.ts";
import type { FileChange, Patch, Repo } from "../../workspace/types.ts";
import type { Warning } from "../../workspace/warnings.ts";
import { findForkFor } from "../actions/search.ts";
import type { App } from "../app.ts";
import { KINDS } from "../kinds.ts";
import type { Invocation } from "../start/admit.ts";
import { type Fork, withTrueStatus } from "../store/record.ts";
import { readDiff } from "./diff.ts";
import type { FilePatches } from "./patches.ts";
import { pickFiles, toRepoPaths } from "./paths.ts";
import { assertMayApply, authorizeWrite } from "./permissions.ts";
import { type ChangeRecord, recordOf, saveOwnChange, settleJournal } from "./save.ts";
import { storeOf } from "./state.ts";

const PATCH_BYTES = 2_000_000;

/** Files that are in a change, or beside it, and that an undo leaves alone. */
export type LeftOut = Pick<ChangeRecord, "unknown" | "unkept">;

interface Found extends LeftOut {
  fork: Fork;
  store: Repo;
  isRunning: boolean;
  saved?: SavedChange;
}

async function findChange(app: App, invocation: Invocation, id: string): Promise<Found> {
  const [fork, store] = await Promise.all([findForkFor(app, invocation, id), storeOf(app)]);
  const { kind, changedCount, status } = fork.record;
  if (!KINDS[kind].tracksChanges) throw new Refusal(`${id} is not a fork that keeps its change.`, "invalid");
  const isRunning = app.registry.runs.has(id) || withTrueStatus(fork.record).status === "running";
  if (!isRunning) await settleJournal(app, id);
  const saved = await saveOwnChange(app, id);
  const hasEnded = status !== "running" && status !== "interrupted";
  if (!saved && hasEnded && changedCount !== 0)
    throw new Refusal(`The change of ${id} is not kept any more.`, "not-found");
  const { unknown = [], unkept = [] } = saved ? recordOf(saved) : {};
  const present = new Set(saved?.edits.map((edit) => edit.path));
  return { fork, store, isRunning, saved, unknown: unknown.filter((file) => present.has(file)), unkept };
}

type ChangeDiff = LeftOut & { isRunning: boolean; diff: FilePatches };

export async function diffChange(app: App, invocation: Invocation, id: string, files?: string[]): Promise<ChangeDiff> {
  const { store, saved, isRunning, unknown, unkept } = await findChange(app, invocation, id);
  const diff = saved
    ? await readDiff(app, store, invocation.caller.rules, { from: saved.from, to: saved.to, title: id, files })
    : { files: [], patches: [], unreadable: [], cut: [] };
  return { isRunning, diff, unknown, unkept };
}

/** Whether `name` is a file or folder that the fork changed. */
export async function isInChange(app: App, invocation: Invocation, id: string, name: string): Promise<boolean> {
  const { store, saved } = await findChange(app, invocation, id);
  return tryOr([], () => pickFiles(store, [name], saved?.edits ?? [], id)).length > 0;
}

export interface Merged extends LeftOut {
  id: string;
  task: string;
  action: "undo" | "apply";
  /** Written or deleted. Empty if the files already were as wanted. */
  paths: string[];
  warnings: Warning[];
}

function pickPaths({ fork, store, saved, unknown }: Found, names?: string[]): string[] {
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
  const { fork, store, saved, unknown, unkept } = found;
  if (found.isRunning) throw new Refusal(`Nothing was changed: ${id} is still running. Stop it first.`, "busy");
  const picked = pickPaths(found, files);
  const { doubted = [], left = [] } = Object.groupBy(unknown, (file) => (picked.includes(file) ? "doubted" : "left"));
  const outcome = { id, task: fork.record.task, action, unknown: left, unkept };
  if (!saved || picked.length === 0) return { ...outcome, paths: [], warnings: [] };
  const warnings = doubted.length > 0 ? [`someone else may have written ${listSome(doubted, 10)}`] : [];
  const authorize = (paths: string[]): Promise<void> =>
    authorizeWrite(app, store, invocation, { id, action, paths, warnings, force: warnings.length > 0 });
  const merged = await mergeSavedChange(store, id, { reverse: action === "undo", files: picked, authorize });
  // Git does not record that a file was private.
  for (const [name, mode] of action === "undo" ? recordOf(saved).privateFiles : []) {
    const file = path.join(store.root, name);
    if (merged.paths.includes(name) && statIfPresent(file)?.isFile()) chmodSync(file, mode);
  }
  return { ...outcome, paths: merged.paths, warnings: merged.warnings };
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
  const { store, saved, unknown, unkept } = found;
  if (!saved) return undefined;
  const own = pickPaths(found);
  // A trial undo that is refused as soon as it would write.
  const trial = { reverse: true, files: own, authorize: () => Promise.reject(new Error("only a trial")) };
  const undone = own.length > 0 && Boolean(await mergeSavedChange(store, id, trial).catch(() => false));
  const changed = await summarizeDiff(store, saved.from, saved.to);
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
