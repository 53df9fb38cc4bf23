import { Refusal } from "../util/errors.ts";
import { listSome } from "../util/text.ts";
import { fromRaw, makeInspector, type RawPath, stampOf } from "./files.ts";
import { isDamage } from "./git.ts";
import { recoverTree, withTreeLock } from "./journal.ts";
import { type Move, writeMove } from "./move.ts";
import { removeEmptyObjects } from "./objects.ts";
import { planMove } from "./plan.ts";
import type { ApplyOptions, ApplyResult, Recovery, Repo } from "./types.ts";

const MAX_ROUNDS = 5;

interface Round {
  move: Move;
  files: RawPath[];
  takenAway: string[];
  outcome: "ask" | "retry" | "done";
}

/** Plans, asks, and plans again, because the tree may change while the user is asked. */
export async function carryOut(
  repo: Repo,
  prepare: () => Promise<Move>,
  authorize: ApplyOptions["authorize"],
): Promise<ApplyResult> {
  const warnings: string[] = [];
  let allowed = { files: new Set<RawPath>(), takenAway: new Set<string>() };
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const play = async (): Promise<Round> => {
      warnings.push(...(await recoverTree(repo)).map(describeRecovery));
      const move = await prepare();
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
    const { move, files, takenAway, outcome } = await withTreeLock(repo, () => play().catch(playAgainIfMended));
    if (outcome === "done") {
      const { spared = [], skipped = [] } = move.selection ?? {};
      if (skipped.length > 0) warnings.push(`Left as applied from another attempt: ${listSome(skipped, 10)}.`);
      return { attempt: move.attempt, paths: files.map(fromRaw), spared, warnings };
    }
    if (outcome === "retry") continue;
    await authorize?.(files.map(fromRaw), takenAway);
    allowed = { files: new Set(files), takenAway: new Set(takenAway) };
  }
  throw new Refusal("Nothing was changed: the files kept changing while the merge was prepared. Try again.", "busy");
}

function describeRecovery({ action, raceId, leftAlone }: Recovery): string {
  const rest = leftAlone.length > 0 ? `, except in ${listSome(leftAlone, 10)}, edited since` : "";
  return `An interrupted ${action} of ${raceId} was rolled back${rest}.`;
}
