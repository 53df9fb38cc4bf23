// What races add to the history file, and the model ratings that are derived from it.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import { appendHistory, readHistory } from "../fork/store/history.ts";
import { messageOf } from "../util/errors.ts";
import { totalUsage } from "./format.ts";
import type { Attempt, Race } from "./record.ts";

const START_RATING = 1200;
const K = 32;

const choiceSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("pick"),
    race: z.string(),
    by: z.string(),
    winner: z.string(),
    losers: z.array(z.string()),
  }),
  // `restores` says that the undo took back a mix, and left the whole attempt that was under it.
  z.object({ type: z.literal("undo"), race: z.string(), restores: z.boolean().optional() }),
]);

export type Choice = z.infer<typeof choiceSchema>;

export interface Rating {
  model: string;
  rating: number;
  wins: number;
  losses: number;
}

async function append({ host }: App, entry: Parameters<typeof appendHistory>[0]): Promise<void> {
  await appendHistory(entry).catch((error: unknown) =>
    host.notify({ level: "warning", message: `The history file was not updated: ${messageOf(error)}` }),
  );
}

export function recordOutcome(app: App, race: Race): Promise<void> {
  const { id, task, testCommand, baseTest, decision } = race;
  const attempts = race.attempts.map(({ summary: _summary, notes: _notes, test, ...attempt }) => ({
    ...attempt,
    test: test?.result,
  }));
  const { select } = app.options.race;
  return append(app, {
    type: "race",
    race: id,
    task,
    testCommand,
    baseTest: baseTest?.result,
    attempts,
    decision,
    select,
    ...totalUsage(race),
  });
}

/**
 * A model loses only if it had a fair run: not to an outage, a stop, or an attempt identical to its own.
 * A refine saw the other attempts, so it neither wins nor loses.
 */
export function listLosers(race: Race, winner: Attempt): string[] {
  if (winner.refines !== undefined) return [];
  const firstRuns = race.attempts.filter(({ refines }) => refines === undefined);
  const hadFairRun = ({ status, providerFailed, sessionID }: Attempt): boolean =>
    sessionID !== undefined && !providerFailed && !["stopped", "interrupted", "running"].includes(status);
  const tied = firstRuns.filter(({ change }) => change?.tree === winner.change?.tree).map(({ model }) => model);
  return [...new Set(firstRuns.filter(hadFairRun).map(({ model }) => model))].filter((model) => !tied.includes(model));
}

export function recordPick(app: App, race: Race, attempt: Attempt, by: string): Promise<void> {
  const losers = listLosers(race, attempt);
  return append(app, { type: "pick", race: race.id, attempt: attempt.number, by, winner: attempt.model, losers });
}

/** `race` is as it was before the undo. */
export function recordUndo(app: App, { id, applies }: Race): Promise<void> {
  const restores = (applies.length === 2 && !applies[0]?.files) || undefined;
  return append(app, { type: "undo", race: id, restores });
}

/** Each race's latest pick of a whole attempt, while that is all that is applied of the race. Oldest first. */
function listStandingPicks(choices: Choice[]): Choice[] {
  const latest = new Map<string, Choice>();
  const withdrawn = new Set<string>();
  for (const choice of choices) {
    const isWhole = choice.type === "pick" && choice.by !== "mix";
    if (isWhole) {
      latest.delete(choice.race);
      latest.set(choice.race, choice);
    }
    if (isWhole || (choice.type === "undo" && choice.restores)) withdrawn.delete(choice.race);
    else withdrawn.add(choice.race);
  }
  return [...latest.values()].filter(({ race }) => !withdrawn.has(race));
}

/** Elo, best first, from the standing picks that the user made. */
export function computeRatings(choices: Choice[]): Rating[] {
  const ratings = new Map<string, Rating>();
  const rate = (model: string): Rating => {
    const rating = ratings.get(model) ?? { model, rating: START_RATING, wins: 0, losses: 0 };
    ratings.set(model, rating);
    return rating;
  };
  for (const choice of listStandingPicks(choices)) {
    if (choice.type !== "pick" || choice.by !== "user" || choice.losers.length === 0) continue;
    const winner = rate(choice.winner);
    // Every game is scored from the ratings before the race, so the order of the losers does not matter.
    const before = winner.rating;
    for (const loser of choice.losers.toSorted().map(rate)) {
      const gain = K / (1 + 10 ** ((before - loser.rating) / 400));
      Object.assign(winner, { rating: winner.rating + gain, wins: winner.wins + 1 });
      Object.assign(loser, { rating: loser.rating - gain, losses: loser.losses + 1 });
    }
  }
  return [...ratings.values()].sort((a, b) => b.rating - a.rating);
}

export async function readRatings(): Promise<Rating[]> {
  return computeRatings(await Array.fromAsync(readHistory(choiceSchema, /"(pick|undo)"/)));
}
