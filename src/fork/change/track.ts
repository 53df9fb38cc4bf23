// Records what one call of a plain fork writes. Only the time of the call counts, so edits between calls are not its own.
import { randomUUID } from "node:crypto";
import path from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../util/errors.ts";
import { isInside, resolveLinks, toPosix } from "../../util/paths.ts";
import { compareSnapshots, listRestamped, storeFile, takeSnapshot } from "../../workspace/changes/snapshots.ts";
import { type FileVersion, isSameVersion } from "../../workspace/git/diff.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";
import type { CallTracker, WritingCall } from "./calls.ts";
import { append, type Begin, type End } from "./journal.ts";
import { MOST_NAMED, stampFiles, statOf, type Watched, watchUnseen } from "./named.ts";
import { Changes, noteGap, storeOf } from "./state.ts";
import { type Author, decideAuthor, findTargets, type Targets } from "./targets.ts";

/** How long after its start a call that a crash cut off is taken to have written the files that it names. */
const LIKELY_MS = 10_000;

/** What changed during a call, whoever wrote it. */
type Difference = Pick<End, "edits" | "unkept" | "gap">;

const nameIn = (root: string, file: string): string =>
  isInside(root, file) ? toPosix(path.relative(root, file)) : file;

/** For a file that is gone, its folder's. */
function changedAt(file: string): number {
  return statOf(file)?.ctimeMs ?? (path.dirname(file) === file ? 0 : changedAt(path.dirname(file)));
}

function isNear(root: string, cwd = root): boolean {
  const real = resolveLinks(cwd);
  return isInside(root, real) || isInside(real, root);
}

/** A write follows a link, and a removal does not, so a name stands for both. */
function resolveTargets({ call }: WritingCall): Targets {
  const { named, ...rest } = findTargets(call);
  const links = named.filter((file) => statOf(file)?.isSymbolicLink());
  const unfollowed = links.map((file) => path.join(resolveLinks(path.dirname(file)), path.basename(file)));
  return { named: [...new Set([...named.map((file) => resolveLinks(file)), ...unfollowed])], ...rest };
}

/**
 * What `mv` brought from a place that is not stored is its only copy, which an undo must leave. `tookUnstored` says that
 * such a place lost something. Where the sources are not named, more new files than deleted ones are the sign of it.
 */
function sparingMoved(found: Difference, tookUnstored: boolean, { moves }: Targets): Difference {
  const stored = new Set(found.edits.map(({ before }) => before?.id));
  const added = found.edits.filter(({ before }) => !before);
  const isUnexplained = added.length > found.edits.filter(({ after }) => !after).length;
  if (!moves || !(tookUnstored || (moves === "unnamed" && isUnexplained))) return found;
  const moved = new Set(added.filter(({ after }) => !stored.has(after?.id ?? "")));
  const unkept = [...found.unkept, ...[...moved].map((edit) => edit.path)];
  return { ...found, edits: found.edits.filter((edit) => !moved.has(edit)), unkept };
}

/** Leaves out the files that the store does not take: those outside the tree, in `.git`, or too large. */
export async function storeFiles(store: Repo, files: string[]): Promise<Map<string, FileVersion | undefined>> {
  const versions = new Map<string, FileVersion | undefined>();
  const add = async (name: string): Promise<unknown> => versions.set(name, await storeFile(store, name));
  await pLimit(4).map(files, (file) => add(nameIn(store.root, file)).catch(() => {}));
  return versions;
}

/** `touched` are the named files that may have changed, and `stamps` has those that were there at the start. */
async function compare(
  store: Repo,
  begin: Begin,
  touched: string[],
  stamps?: Map<string, string>,
): Promise<Difference> {
  const { snapshot, named } = begin;
  const comparing = snapshot && takeSnapshot(store).then((after) => compareSnapshots(store, snapshot, after));
  const [now, whole] = await Promise.all([storeFiles(store, touched), comparing?.catch(messageOf)]);
  const { edits: wide = [], unrecorded = [] } = typeof whole === "object" ? whole : {};
  const earlier = new Map(named.map(({ path, before }) => [path, before]));
  const edits = new Map(wide.map((edit) => [edit.path, edit]));
  const unkept = new Set(unrecorded);
  for (const file of touched) {
    const name = nameIn(store.root, file);
    const edit = { path: name, before: earlier.get(name), after: now.get(name) };
    if (!now.has(name) || (stamps?.has(file) && !earlier.has(name))) unkept.add(name);
    else if (!isSameVersion(edit.before, edit.after)) edits.set(name, edit);
  }
  const gap = typeof whole === "string" ? whole : undefined;
  return { edits: [...edits.values()], unkept: [...unkept].filter((name) => !edits.has(name)), gap };
}

function appendEnd(forkID: string, { call }: Begin, found: Difference, authorOf: (name: string) => Author): void {
  const authors = new Map(found.edits.map((edit) => [edit.path, authorOf(edit.path)]));
  const edits = found.edits.filter((edit) => authors.get(edit.path) !== "other");
  const unknown = [...authors.keys()].filter((name) => authors.get(name) === "unknown");
  const unkept = found.unkept.filter((name) => authorOf(name) === "fork");
  append(forkID, { type: "end", call, edits, unknown, unkept, gap: found.gap });
}

export async function trackCall(app: App, writing: WritingCall): Promise<CallTracker> {
  const { author: forkID, call } = writing;
  const own = resolveTargets(writing);
  const { gaps } = app.registry.part(Changes);
  const miss = (error: unknown): undefined => noteGap(app, forkID, error);
  // A store that would not open is tried again for the next call.
  const opened = await storeOf(app).catch(messageOf);
  const [store, gap] = typeof opened === "string" ? [undefined, opened] : [opened, undefined];
  const root = store?.root ?? app.host.root;
  // A command's scratch files elsewhere are no change to the project, but a file tool's are worth naming.
  const given = own.named.filter((file) => call.effect === "files" || isInside(root, file));
  const outside = own.named.filter((file) => !isInside(root, file) && statOf(file));
  const all = stampFiles(root, given);
  // A tree that was too large or slow for one call of a fork is not tried for its others.
  const needsSnapshot = (own.isOpen || !all) && !gaps.has(forkID);
  const snapshotting = store && needsSnapshot ? takeSnapshot(store).catch(miss) : undefined;
  const { names, stamps, large }: Watched = all
    ? { names: given, stamps: all, large: new Map() }
    : watchUnseen(root, given, await snapshotting);
  const [versions = [], snapshot] = await Promise.all([store && storeFiles(store, [...stamps.keys()]), snapshotting]);
  const present = [...versions].map(([path, before]) => ({ path, before }));
  const absent = names.filter((file) => !stamps.has(file)).map((file) => ({ path: nameIn(root, file) }));
  const privateFiles = present.flatMap(({ path: name }): Begin["privateFiles"] => {
    const mode = (statOf(path.join(root, name))?.mode ?? 0) & 0o777;
    return mode & 0o004 ? [] : [[name, mode]];
  });
  const named = [...present, ...absent];
  const begin: Begin = { type: "begin", call: randomUUID(), at: Date.now(), named, snapshot, privateFiles };
  append(forkID, begin);

  // A large folder that was moved or copied is left to the snapshot.
  const restamp = (name: string): [string, string][] => [
    ...(stampFiles(root, [name], all ? Infinity : MOST_NAMED) ?? []),
  ];
  const listTouched = (): string[] => listRestamped(stamps, new Map(names.flatMap(restamp)));
  let answer: { at: number; isRejected: boolean; touched: string[] } | undefined;
  let settled: Promise<void> | undefined;
  const settle = async (): Promise<void> => {
    const touched = listTouched();
    const compared: Difference = store
      ? await compare(store, begin, touched, stamps)
      : { edits: [], unkept: touched.map((file) => nameIn(root, file)) };
    const lost = [...large].flatMap(([folder, at]) => (statOf(folder)?.ctimeMs === at ? [] : nameIn(root, folder)));
    compared.unkept.push(...lost);
    const found = sparingMoved(compared, lost.length > 0 || !outside.every(statOf), own);
    const others = (writing.overlaps ?? []).map((other) => {
      const { named, isOpen } = resolveTargets(other);
      return { named, isOpen: isOpen && isNear(root, other.call.cwd), endedAt: other.endedAt };
    });
    appendEnd(forkID, begin, { ...found, gap: gap ?? gaps.get(forkID) ?? found.gap }, (name) => {
      const file = path.resolve(root, name);
      if (answer?.isRejected) return "other";
      const author = decideAuthor(file, changedAt(file), { own, others, allowedAt: answer?.at });
      // A tool of unknown kind may write nothing at all.
      return author === "fork" && (call.effect === "unknown" || answer?.touched.includes(file)) ? "unknown" : author;
    });
  };
  return {
    answered(isRejected) {
      // A file tool may have written already, whereas a shell takes a while to start.
      answer = { at: Date.now(), isRejected, touched: call.effect === "shell" ? listTouched() : [] };
    },
    settle: () => (settled ??= settle().catch(miss)),
  };
}

/** Ends a call that was running when the host died. Anybody may have written since. */
export async function settleAfterCrash(store: Repo, forkID: string, begin: Begin): Promise<void> {
  const files = begin.named.map((file) => path.resolve(store.root, file.path));
  const touched = files.filter((file) => !statOf(file)?.isDirectory() && changedAt(file) >= begin.at - LIKELY_MS);
  appendEnd(forkID, begin, await compare(store, begin, touched), (name) => {
    const file = path.resolve(store.root, name);
    return files.includes(file) && changedAt(file) < begin.at + LIKELY_MS ? "fork" : "unknown";
  });
}
