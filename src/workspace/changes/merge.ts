import { Refusal } from "../../util/errors.ts";
import type { Move } from "../apply/move.ts";
import { carryOut } from "../apply/move.ts";
import { toRaw } from "../files.ts";
import { Conflict } from "../git/merge.ts";
import { storeSides } from "../git/objects.ts";
import type { ApplyOptions, ApplyResult, Repo } from "../types.ts";
import { readSavedChange } from "./saved.ts";

interface MergeOptions extends Pick<ApplyOptions, "authorize"> {
  /** Takes the change out of the tree. */
  reverse: boolean;
  /** Only these of its files, each by its exact path. */
  files?: string[];
}

/** Merges a plain fork's change into the user's tree, all or nothing. Later edits stay, and so does the index. */
export function mergeSavedChange(
  store: Repo,
  id: string,
  { reverse, files, authorize }: MergeOptions,
): Promise<Pick<ApplyResult, "paths" | "warnings">> {
  const prepare = async (): Promise<Move> => {
    const change = await readSavedChange(store, id);
    if (!change) throw new Refusal(`No change of ${id} is stored.`, "not-found");
    const named = files && new Set(files);
    const edits = change.edits.filter(({ path }) => named?.has(path) ?? true);
    const mixed = change.mixed.filter((file) => edits.some(({ path }) => path === file));
    if (mixed.length > 0) throw new Conflict("it is mixed with edits that others made meanwhile to", mixed.map(toRaw));
    const { before, after } = await storeSides(
      store,
      undefined,
      edits.map((edit) => ({ ...edit, path: toRaw(edit.path) })),
    );
    const sides = reverse ? { from: after, to: before } : { from: before, to: after };
    const selection = { ...sides, isPartial: true, takenAway: [], spared: [], skipped: [] };
    return {
      action: reverse ? "undo" : "apply",
      raceId: id,
      attempt: 0,
      kept: [],
      undone: [],
      selection,
      leavesNoRecord: true,
    };
  };
  return carryOut(store, prepare, authorize);
}
