import { Refusal } from "../util/errors.ts";
import { listSome } from "../util/text.ts";
import { readChange } from "./change.ts";
import { fromRaw, makeInspector, type RawPath, stampOf } from "./files.ts";
import { isDamage } from "./git.ts";
import { type Applied, findPending, nameWorktree, readApplies, recoverTree, withTreeLock } from "./journal.ts";
import { type Move, writeMove } from "./move.ts";
import { removeEmptyObjects } from "./objects.ts";
import { lacksApply, planMove } from "./plan.ts";
import { blameRace, describeRace } from "./races.ts";
import { readRaceRefs } from "./refs.ts";
import { readBranch } from "./repo.ts";
import { selectChange } from "./select.ts";
import { checkIndexIsFree } from "./stage.ts";
import type { ApplyOptions, ApplyResult, Recovery, Repo, StoredRace } from "./types.ts";

const MAX_ROUNDS = 5;

/** Merges an attempt, or some of its files, into the user's tree, all or nothing. */
export function applyAttempt(
  repo: Repo,
  raceId: string,
  attempt: number,
  options: ApplyOptions = {},
): Promise<ApplyResult> {
  let chosen: string | undefined;
  return carryOut(repo, raceId, options, async (race, applies) => {
    const change = await readChange(repo, race, attempt);
    chosen ??= change.saved;
    if (chosen !== change.saved)
      throw new Refusal(`Attempt ${attempt} changed while the apply waited, so nothing was applied.`);
    const rivals = applies.slice(await countBuiltOn(repo, race.bases[attempt], attempt, applies));
    const undone = options.swap ? rivals.toReversed() : [];
    const standing = options.swap ? [] : rivals;
    if (!options.files) await checkNoneIsWhole(repo, raceId, attempt, standing);
    // The rest of an attempt is what has not been taken from another. A split's whole contains its parts.
    const skip = standing.flatMap((other) => (other.attempt === attempt || attempt === 0 ? [] : (other.files ?? [])));
    const selection = await selectChange(repo, change, { ...options, attempt, skip });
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
  return carryOut(repo, raceId, options, async (_race, applies) => {
    const latest = applies.at(-1);
    if (!latest) throw new Refusal(`No attempt of race ${raceId} is applied.`);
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
    throw new Refusal(`Attempt ${applied.attempt} of race ${raceId} is already applied. Undo it first.`);
  }
}

type Choose = (race: StoredRace, applies: Applied[]) => Promise<Move>;

async function prepareMove(repo: Repo, raceId: string, choose: Choose): Promise<Move> {
  const refs = await readRaceRefs(repo, raceId);
  const race = describeRace(repo, raceId, refs);
  const pending = findPending(raceId, refs);
  if (pending?.worktree === nameWorktree(repo)) {
    throw new Refusal(`Race ${raceId} is damaged: its interrupted ${pending.action} cannot be rolled back.`);
  }
  if (pending) throw new Refusal(`Race ${raceId} is being applied in another worktree.`);
  const move = await choose(race, await readApplies(repo, raceId, refs));
  if (move.undone.some(({ worktree }) => worktree !== nameWorktree(repo))) {
    throw new Refusal(`Race ${raceId} was applied in another worktree of this repository. Undo it there.`);
  }
  if (move.stage || move.undone.some(({ staged }) => staged?.length)) checkIndexIsFree(repo);
  return move;
}

interface Round {
  move: Move;
  files: RawPath[];
  takenAway: string[];
  outcome: "ask" | "retry" | "done";
}

/** Plans, asks, and plans again, because the tree may change while the user is asked. */
async function carryOut(repo: Repo, raceId: string, { authorize }: ApplyOptions, choose: Choose): Promise<ApplyResult> {
  const warnings: string[] = [];
  let allowed = { files: new Set<RawPath>(), takenAway: new Set<string>() };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const play = async (): Promise<Round> => {
      warnings.push(...(await recoverTree(repo)).map(describeRecovery));
      const move = await prepareMove(repo, raceId, choose);
      const stampAll = (): string => [...allowed.files].map(makeInspector(repo.root)).map(stampOf).join();
      const stamps = stampAll();
      const plan = await planMove(repo, move.undone, move.selection);
      const files = plan.changes.map((change) => change.path);
      const takenAway = move.selection?.takenAway ?? [];
      const isAllowed =
        files.every((file) => allowed.files.has(file)) && takenAway.every((file) => allowed.takenAway.has(file));
      if (files.length > 0 && !isAllowed) return { move, files, takenAway, outcome: "ask" };
      const isIdle = files.length === 0 && move.undone.length === 0;
      const isDone = isIdle || (await writeMove(repo, move, plan, () => stampAll() === stamps));
      if (isDone) warnings.push(...plan.warnings);
      return { move, files, takenAway, outcome: isDone ? "done" : "retry" };
    };
    const playAgainIfMended = async (error: unknown): Promise<Round> =>
      isDamage(error) && (await removeEmptyObjects(repo)) ? play() : Promise.reject(error);
    const { move, files, takenAway, outcome } = await withTreeLock(repo, () =>
      play().catch(playAgainIfMended).catch(blameRace(raceId)),
    );
    if (outcome === "done") {
      const { spared = [], skipped = [] } = move.selection ?? {};
      if (skipped.length > 0) warnings.push(`Left as applied from another attempt: ${listSome(skipped, 10)}.`);
      return { attempt: move.attempt, paths: files.map(fromRaw), spared, warnings };
    }
    if (outcome === "retry") continue;
    await authorize?.(files.map(fromRaw), takenAway);
    allowed = { files: new Set(files), takenAway: new Set(takenAway) };
  }
  throw new Refusal("Nothing was changed: the files kept changing while the merge was prepared. Try again.");
}

function describeRecovery({ action, attempt, raceId, leftAlone }: Recovery): string {
  const rest = leftAlone.length > 0 ? `, except in ${listSome(leftAlone, 10)}, edited since` : "";
  return `An interrupted ${action} of attempt ${attempt} of race ${raceId} was rolled back${rest}.`;
}
