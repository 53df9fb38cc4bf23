// What races add to the history file, and the model ratings that are derived from it.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import { appendHistory, readHistory } from "../fork/store/history.ts";
import { messageOf } from "../util/errors.ts";
import { type Attempt, type Race, totalUsage, verdictOf } from "./record.ts";

const START_RATING = 1200;
const K = 32;

const lineSchema = z.object({ race: z.string(), attempt: z.number().optional() });
const choiceSchema = z.discriminatedUnion("type", [
  lineSchema.extend({ type: z.literal("pick"), by: z.string(), winner: z.string(), losers: z.array(z.string()) }),
  // `restores` says that one whole attempt is now all that is applied: `attempt`, or else the one last picked.
  lineSchema.extend({ type: z.literal("undo"), restores: z.boolean().optional() }),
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

export function recordRace(app: App, race: Race): Promise<void> {
  const { id, task, testCommand, baseTest } = race;
  const attempts = race.attempts.map(({ summary: _, notes: __, test, ...rest }) => ({ ...rest, test: test?.result }));
  const evidence = { testCommand, baseTest: baseTest?.result, attempts, decision: verdictOf(race).decision };
  const { select } = app.options.race;
  return append(app, { type: "race", race: id, task, ...evidence, select, ...totalUsage(race) });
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

/** After an undo, ours or the host's. `applies` are those that stand now. */
export function recordUndo(app: App, id: string, [first, ...others]: Race["applies"]): Promise<void> {
  const attempt = first && !first.files && others.length === 0 && first.work !== "whole" ? first.work : undefined;
  return append(app, { type: "undo", race: id, restores: attempt ? true : undefined, attempt });
}

/** For each race, the pick of a whole attempt, while that is all that is applied of the race. Oldest first. */
function listStandingPicks(choices: Choice[]): Choice[] {
  const picks: Choice[] = [];
  const standing = new Map<string, Choice | undefined>();
  for (const choice of choices) {
    const { race, attempt } = choice;
    const isRestored = (pick: Choice): boolean => pick.race === race && (!attempt || pick.attempt === attempt);
    if (choice.type === "undo") standing.set(race, choice.restores ? picks.findLast(isRestored) : undefined);
    else if (choice.by === "mix") standing.delete(race);
    else {
      picks.push(choice);
      standing.set(race, choice);
    }
  }
  return picks.filter((pick) => standing.get(pick.race) === pick);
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
  return computeRatings(await Array.fromAsync(readHistory(choiceSchema)));
}
