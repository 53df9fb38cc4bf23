import { Refusal } from "../../util/errors.ts";
import { type Applied, belongsHere, findPending, nameTree, readApplies } from "../apply/journal.ts";
import { carryOut, type Move } from "../apply/move.ts";
import { lacksApply } from "../apply/plan.ts";
import { checkIndexIsFree } from "../apply/stage.ts";
import { readRaceRefs } from "../git/refs.ts";
import { readBranch } from "../repo.ts";
import type { ApplyOptions, ApplyResult, Repo, StoredRace } from "../types.ts";
import { blameRace, describeRace } from "./races.ts";
import { selectChange } from "./select.ts";
import { readChange } from "./user-work.ts";

type Authorized = Pick<ApplyOptions, "authorize">;
type Choose = (race: StoredRace, applies: Applied[]) => Promise<Move>;

/** Merges an attempt, or some of its files, into the user's tree, all or nothing. */
export function applyAttempt(repo: Repo, id: string, attempt: number, asked: ApplyOptions = {}): Promise<ApplyResult> {
  let chosen: string | undefined;
  return moveRace(repo, id, asked, async (race, applies) => {
    const change = await readChange(repo, race, attempt);
    chosen ??= change.saved;
    if (chosen !== change.saved)
      throw new Refusal("The saved work changed while the apply waited, so nothing was applied.", "conflict");
    const rivals = await findRivals(repo, race, attempt, applies);
    const undone = asked.swap ? rivals.toReversed() : [];
    const standing = asked.swap ? [] : rivals;
    if (!asked.files) await checkNoneIsWhole(repo, id, attempt, standing);
    // The rest of an attempt is what has not been taken from another. A split's whole contains its parts.
    const skip = standing.flatMap((other) => (other.attempt === attempt || attempt === 0 ? [] : (other.files ?? [])));
    const selected = await selectChange(repo, change, asked, skip);
    const kept = applies.slice(0, applies.length - undone.length);
    return { ...selected, id, action: "apply", attempt, kept, undone, stage: asked.stage };
  });
}

/** Takes back the race's latest apply and keeps later edits, all or nothing. */
export function undoApply(repo: Repo, id: string, asked: Authorized = {}): Promise<ApplyResult> {
  return moveRace(repo, id, asked, async (_race, applies) => {
    const latest = applies.at(-1);
    if (!latest) throw new Refusal(`Nothing of ${id} is applied, so there is nothing to undo.`, "not-found");
    return { id, action: "undo", attempt: latest.attempt, kept: applies.slice(0, -1), undone: [latest] };
  });
}

/** The applies that an attempt would replace: all but the oldest ones, if those were in the tree that it started from. */
async function findRivals(repo: Repo, { bases }: StoredRace, attempt: number, applies: Applied[]): Promise<Applied[]> {
  const ownBase = bases[attempt];
  for (const [at, applied] of applies.entries()) {
    if (!ownBase || applied.attempt === attempt || (await lacksApply(repo, ownBase, applied))) return applies.slice(at);
  }
  return [];
}

async function checkNoneIsWhole(repo: Repo, id: string, attempt: number, applies: Applied[]): Promise<void> {
  for (const applied of applies.filter(({ files }) => !files)) {
    // One attempt may be wanted on two branches.
    const isRepeat = applied.attempt === attempt && applied.branch !== undefined;
    if (isRepeat && applied.branch !== (await readBranch(repo))) continue;
    throw new Refusal(`A whole change of ${id} is already applied. Undo it first.`, "conflict");
  }
}

function moveRace(repo: Repo, id: string, { authorize }: Authorized, choose: Choose): Promise<ApplyResult> {
  const prepare = async (): Promise<Move> => {
    const refs = await readRaceRefs(repo, id);
    const race = describeRace(repo, id, refs);
    const pending = findPending(id, refs);
    if (pending?.worktree === nameTree(repo)) {
      throw new Refusal(`${id} is damaged: its interrupted ${pending.action} cannot be rolled back.`, "unreadable");
    }
    if (pending) throw new Refusal(`${id} is being applied in another worktree.`, "busy");
    const move = await choose(race, await readApplies(repo, id, refs.get("applied")));
    if (!move.undone.every((applied) => belongsHere(repo, applied))) {
      throw new Refusal(`${id} was applied in another worktree of this repository. Undo it there.`, "conflict");
    }
    if (move.stage || move.undone.some(({ staged }) => staged?.length)) checkIndexIsFree(repo);
    return move;
  };
  return carryOut(repo, prepare, authorize).catch(blameRace(id));
}
