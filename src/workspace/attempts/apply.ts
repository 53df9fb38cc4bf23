import { Refusal } from "../../util/errors.ts";
import { type Applied, findPending, nameTree, readApplies } from "../apply/journal.ts";
import type { Move } from "../apply/move.ts";
import { carryOut } from "../apply/move.ts";
import { lacksApply } from "../apply/plan.ts";
import { checkIndexIsFree } from "../apply/stage.ts";
import { readRaceRefs } from "../git/refs.ts";
import { readBranch } from "../repo.ts";
import type { ApplyOptions, ApplyResult, Repo, StoredRace } from "../types.ts";
import { blameRace, describeRace } from "./races.ts";
import { selectChange } from "./select.ts";
import { readChange } from "./user-work.ts";

/** Merges an attempt, or some of its files, into the user's tree, all or nothing. */
export function applyAttempt(
  repo: Repo,
  raceId: string,
  attempt: number,
  options: ApplyOptions = {},
): Promise<ApplyResult> {
  let chosen: string | undefined;
  return moveRace(repo, raceId, options, async (race, applies) => {
    const change = await readChange(repo, race, attempt);
    chosen ??= change.saved;
    if (chosen !== change.saved)
      throw new Refusal("The saved work changed while the apply waited, so nothing was applied.", "conflict");
    const rivals = applies.slice(await countBuiltOn(repo, race.bases[attempt], attempt, applies));
    const undone = options.swap ? rivals.toReversed() : [];
    const standing = options.swap ? [] : rivals;
    if (!options.files) await checkNoneIsWhole(repo, raceId, attempt, standing);
    // The rest of an attempt is what has not been taken from another. A split's whole contains its parts.
    const skip = standing.flatMap((other) => (other.attempt === attempt || attempt === 0 ? [] : (other.files ?? [])));
    const selection = await selectChange(repo, change, { ...options, skip });
    const kept = applies.slice(0, applies.length - undone.length);
    return { action: "apply", raceId, attempt, kept, undone, selection, stage: options.stage };
  });
}

/** Takes back the race's latest apply and keeps later edits, all or nothing. */
export function undoApply(
  repo: Repo,
  raceId: string,
  options: Pick<ApplyOptions, "authorize"> = {},
): Promise<ApplyResult> {
  return moveRace(repo, raceId, options, async (_race, applies) => {
    const latest = applies.at(-1);
    if (!latest) throw new Refusal(`Nothing of ${raceId} is applied, so there is nothing to undo.`, "not-found");
    return { action: "undo", raceId, attempt: latest.attempt, kept: applies.slice(0, -1), undone: [latest] };
  });
}

/** How many of the oldest applies were in the tree that an attempt started from. It does not replace those. */
async function countBuiltOn(
  repo: Repo,
  ownBase: string | undefined,
  attempt: number,
  applies: Applied[],
): Promise<number> {
  if (!ownBase) return 0;
  for (const [at, applied] of applies.entries()) {
    if (applied.attempt === attempt || (await lacksApply(repo, ownBase, applied))) return at;
  }
  return applies.length;
}

async function checkNoneIsWhole(repo: Repo, raceId: string, attempt: number, applies: Applied[]): Promise<void> {
  for (const applied of applies.filter(({ files }) => !files)) {
    // One attempt may be wanted on two branches.
    const isRepeat = applied.attempt === attempt && applied.branch !== undefined;
    if (isRepeat && applied.branch !== (await readBranch(repo))) continue;
    throw new Refusal(`A whole change of ${raceId} is already applied. Undo it first.`, "conflict");
  }
}

type Choose = (race: StoredRace, applies: Applied[]) => Promise<Move>;

function moveRace(repo: Repo, raceId: string, { authorize }: ApplyOptions, choose: Choose): Promise<ApplyResult> {
  return carryOut(repo, () => prepareMove(repo, raceId, choose), authorize).catch(blameRace(raceId));
}

async function prepareMove(repo: Repo, raceId: string, choose: Choose): Promise<Move> {
  const refs = await readRaceRefs(repo, raceId);
  const race = describeRace(repo, raceId, refs);
  const pending = findPending(raceId, refs);
  if (pending?.worktree === nameTree(repo)) {
    throw new Refusal(`${raceId} is damaged: its interrupted ${pending.action} cannot be rolled back.`, "unreadable");
  }
  if (pending) throw new Refusal(`${raceId} is being applied in another worktree.`, "busy");
  const move = await choose(race, await readApplies(repo, raceId, refs));
  if (move.undone.some(({ worktree }) => worktree !== nameTree(repo))) {
    throw new Refusal(`${raceId} was applied in another worktree of this repository. Undo it there.`, "conflict");
  }
  if (move.stage || move.undone.some(({ staged }) => staged?.length)) checkIndexIsFree(repo);
  return move;
}
