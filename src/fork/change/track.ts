// Records what one call of a plain fork writes. Only the time of the call counts, so edits between calls are not its own.
import { randomUUID } from "node:crypto";
import path from "node:path";
import { messageOf } from "../../util/errors.ts";
import { isInside, resolveLinks } from "../../util/paths.ts";
import { takeSnapshot } from "../../workspace/changes/snapshots.ts";
import type { Repo } from "../../workspace/types.ts";
import type { App } from "../app.ts";
import { type Author, decideAuthor } from "./author.ts";
import type { CallTracker, WritingCall } from "./calls.ts";
import {
  changedAt,
  compare,
  type Difference,
  nameIn,
  resolveTargets,
  stampFiles,
  statOf,
  storeFiles,
} from "./compare.ts";
import { append, type Begin } from "./journal.ts";
import { Changes, storeOf } from "./state.ts";
import { findTargets, type Targets } from "./targets.ts";

type WholeTree = Pick<Begin, "snapshot"> & { gap?: string };
const NO_SNAPSHOT: WholeTree = {};

function listTouched(before: Map<string, string>, now: Map<string, string>): string[] {
  return [...new Set([...before.keys(), ...now.keys()])].filter((file) => before.get(file) !== now.get(file));
}

/** A tree that was too large or slow for one call of a fork is not tried for its others. */
async function snapshotFor(app: App, store: Repo, forkID: string): Promise<WholeTree> {
  const { gaps } = app.registry.part(Changes);
  if (gaps.has(forkID)) return { gap: gaps.get(forkID) };
  return takeSnapshot(store).then(
    ({ tree, unseen, stamps }) => ({ snapshot: { tree, unseen: [...unseen], stamps: [...stamps] } }),
    (error: unknown) => ({ gap: gaps.set(forkID, messageOf(error)).get(forkID) }),
  );
}

function record(
  forkID: string,
  call: string,
  { edits, unkept, gap }: Difference,
  authorOf: (name: string) => Author,
): void {
  const kept = edits.map((edit) => ({ edit, author: authorOf(edit.path) })).filter(({ author }) => author !== "other");
  append(forkID, {
    type: "end",
    call,
    edits: kept.map(({ edit }) => edit),
    unknown: kept.flatMap(({ edit, author }) => (author === "unknown" ? edit.path : [])),
    unkept: unkept.filter((name) => authorOf(name) === "fork"),
    gap,
  });
}

async function track(app: App, writing: WritingCall, own: Targets): Promise<CallTracker> {
  const { author: forkID, call } = writing;
  const store = await storeOf(app).catch(messageOf);
  const root = typeof store === "string" ? app.host.root : store.root;
  // A command's scratch files elsewhere are no change to the project, but a file tool's are worth naming.
  const names = own.named.filter((file) => call.effect === "files" || isInside(root, file));
  const stamps = stampFiles(names);
  const needsAll = own.isOpen || !stamps;
  const [entries, { snapshot, gap }] =
    typeof store === "string"
      ? [[], { ...NO_SNAPSHOT, gap: store }]
      : await Promise.all([
          storeFiles(store, stamps?.keys() ?? []),
          needsAll ? snapshotFor(app, store, forkID) : NO_SNAPSHOT,
        ]);
  const named = [...entries].map(([path, before]) => ({ path, before }));
  const absent = names.filter((file) => stamps && !stamps.has(file)).map((file) => ({ path: nameIn(root, file) }));
  const privateFiles = named.flatMap(({ path: name }): Begin["privateFiles"] => {
    const mode = (statOf(path.join(root, name))?.mode ?? 0) & 0o777;
    return mode & 0o004 ? [] : [[name, mode]];
  });
  const begin: Begin = {
    type: "begin",
    call: randomUUID(),
    at: Date.now(),
    named: [...named, ...absent],
    snapshot,
    privateFiles,
  };
  append(forkID, begin);

  const listNamed = (): string[] => (stamps ? listTouched(stamps, stampFiles(names, Infinity) ?? stamps) : []);
  let answer: { at: number; isRejected: boolean; touched: string[] } | undefined;
  let settled: Promise<void> | undefined;
  const settle = async (): Promise<void> => {
    const touched = listNamed();
    const difference: Difference =
      typeof store === "string"
        ? { edits: [], unkept: touched.map((file) => nameIn(root, file)) }
        : await compare(store, begin, touched, (file) => stamps?.has(file) === true);
    const others = (writing.overlaps ?? []).map(({ call, endedAt }) => {
      const targets = resolveTargets(findTargets(call));
      return { ...targets, isOpen: targets.isOpen && isNear(root, call.cwd), endedAt };
    });
    record(forkID, begin.call, { ...difference, gap: gap ?? difference.gap }, (name) => {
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
      answer = { at: Date.now(), isRejected, touched: call.effect === "shell" ? listNamed() : [] };
    },
    settle() {
      settled ??= settle().catch((error: unknown) => void noteGap(app, forkID, error));
      return settled;
    },
  };
}

function isNear(root: string, cwd = root): boolean {
  const real = resolveLinks(cwd);
  return isInside(root, real) || isInside(real, root);
}

function noteGap({ registry }: App, forkID: string, error: unknown): undefined {
  registry.part(Changes).gaps.set(forkID, messageOf(error));
}

/** Undefined for a call that writes nothing. A failure here does not stop the call, and is named in the fork's result. */
export async function trackCall(app: App, writing: WritingCall): Promise<CallTracker | undefined> {
  try {
    const own = resolveTargets(findTargets(writing.call));
    return own.isOpen || own.named.length > 0 ? await track(app, writing, own) : undefined;
  } catch (error) {
    return noteGap(app, writing.author, error);
  }
}

/** How long after its start a call that a crash cut off is taken to have written the files that it names. */
const LIKELY_MS = 10_000;

/** Ends a call that was running when the host died. Anybody may have written since. */
export async function settleAfterCrash(store: Repo, forkID: string, begin: Begin): Promise<void> {
  const files = begin.named.map((file) => path.resolve(store.root, file.path));
  const touched = files.filter((file) => !statOf(file)?.isDirectory() && changedAt(file) >= begin.at - LIKELY_MS);
  const difference = await compare(store, begin, touched, () => false);
  record(forkID, begin.call, difference, (name) => {
    const file = path.resolve(store.root, name);
    return files.includes(file) && changedAt(file) < begin.at + LIKELY_MS ? "fork" : "unknown";
  });
}
