// Which part of an attempt's change an apply brings.
import path from "node:path";
import { Refusal } from "../../util/errors.ts";
import { listSome, oneLine } from "../../util/text.ts";
import type { Move } from "../apply/move.ts";
import { fromRaw, isWithinAny, listParents, makeInspector, type RawPath, toRaw } from "../files.ts";
import { isSameVersion, listPathChanges, listRenames, type PathChange } from "../git/diff.ts";
import { type Edit, editTree, readEntries } from "../git/objects.ts";
import { readHead } from "../repo.ts";
import { findOrigin } from "../tree/base.ts";
import type { ApplyOptions, Change, Repo } from "../types.ts";

type Selected = Pick<Move, "change" | "files" | "takenAway" | "spared" | "skipped">;

/** Files that the change deletes, and that the user has taken out of their commits since, as by `git reset HEAD~`. */
async function findUncommittedSince(repo: Repo, from: string, deleted: PathChange[]): Promise<RawPath[]> {
  if (deleted.length === 0) return [];
  const [{ head: then }, now] = await Promise.all([findOrigin(repo, from), readHead(repo.root)]);
  if (!then || then === now) return [];
  const [before, after] = await Promise.all([readEntries(repo, then), readEntries(repo, now)]);
  const inspect = makeInspector(repo.root);
  const isUncommitted = ({ path: file, before: version }: PathChange): boolean =>
    ![before.get(file), version].some((one) => isSameVersion(one, after.get(file)));
  return deleted.filter((change) => isUncommitted(change) && inspect(change.path)).map((change) => change.path);
}

/** The files among `changed` that each name stands for. Refuses a name that stands for none. */
function resolveNames(names: string[], changed: RawPath[]): { exact: Set<string>; named: Set<RawPath> } {
  if (names.length === 0) throw new Refusal("Nothing was changed: the list of files to apply is empty.", "invalid");
  const exact = new Set(names.map((name) => name && path.posix.normalize(name).replace(/\/$/, "")));
  const listNames = (file: RawPath): string[] => [".", ...[...listParents(file), file].map(fromRaw)];
  const known = new Set(changed.flatMap(listNames));
  const unknown = [...exact].filter((name) => !known.has(name)).map((name) => `"${oneLine(name)}"`);
  if (unknown.length > 0) {
    const actual = listSome(changed.map(fromRaw), 20) || "nothing";
    const lead = `Nothing was changed: the change does not touch ${listSome(unknown, 10)}.`;
    throw new Refusal(`${lead} It touches ${actual}.`, "invalid");
  }
  return { exact, named: new Set(changed.filter((file) => listNames(file).some((name) => exact.has(name)))) };
}

/** Whether a path takes the place of one of `files`: under its name, inside it, or as a file where its folder was. */
function makeDisplaces(files: Set<RawPath>): (file: RawPath) => boolean {
  const folders = new Set([...files].flatMap(listParents));
  return (file) => isWithinAny(files, file) || folders.has(file);
}

/** `skip` are the files that a whole apply leaves alone. */
export async function selectChange(repo: Repo, change: Change, asked: ApplyOptions, skip: string[]): Promise<Selected> {
  const { from, to, saved } = change;
  const changes = await listPathChanges(repo, from, to);
  const deleted = changes.filter(({ after }) => !after);
  const renames = deleted.length > 0 ? await listRenames(repo, from, to) : new Map<RawPath, RawPath>();
  const gone = deleted.filter(({ path: file }) => !renames.has(file));
  const guarded = new Set([...change.takesAway.map(toRaw), ...(await findUncommittedSince(repo, from, gone))]);
  const original = to === saved ? changes : await listPathChanges(repo, from, saved);
  const changed = [...new Set([...changes, ...original].map(({ path: file }) => file))].sort();
  const withPartners = (files: Set<RawPath>): Set<RawPath> =>
    new Set([...files, ...[...renames].filter((pair) => pair.some((file) => files.has(file))).flat()]);

  const resolved = asked.files && resolveNames(asked.files, changed);
  const skipped = resolved ? new Set<RawPath>() : withPartners(new Set(skip.map(toRaw)));
  const chosen = withPartners(resolved?.named ?? new Set(changed.filter((file) => !skipped.has(file))));
  const taken = new Set([...guarded].filter((file) => !asked.keepUserWork && resolved?.exact.has(fromRaw(file))));
  const spared = new Set([...guarded].filter((file) => !taken.has(file)));
  const safe = new Map(changes.map(({ path: file, after }) => [file, after]));
  const [displacesSpared, displacesTaken] = [makeDisplaces(spared), makeDisplaces(taken)];
  const edits = original.flatMap(({ path: file, after }): Edit[] => {
    if (!chosen.has(file)) return [];
    if (spared.has(file)) return safe.get(file) ? [[file, safe.get(file)]] : [];
    if (after && displacesSpared(file)) return [];
    // What only undoes the work of a checkout, such as its line endings, is put back without being named.
    const isPutBack = !safe.has(file) && !displacesTaken(file);
    return isPutBack ? [] : [[file, after]];
  });
  const isAll = guarded.size === 0 && to === saved && edits.length === changes.length;
  return {
    change: { from, to: isAll ? to : await editTree(repo, from, edits) },
    files: resolved && [...new Set(edits.map(([file]) => fromRaw(file)))],
    takenAway: [...taken].map(fromRaw),
    spared: [...spared].filter((file) => chosen.has(file)).map(fromRaw),
    skipped: changed.filter((file) => skipped.has(file)).map(fromRaw),
  };
}
