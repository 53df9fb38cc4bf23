// One more attempt, from the user's tree as it is now with an earlier attempt merged in.
import raceText from "../../prompts/race.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { type Invocation, permit } from "../fork/start/admit.ts";
import { prepareBriefs } from "../fork/start/start.ts";
import { modelName } from "../host/models.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { listSome, oneLine } from "../util/text.ts";
import { findMarkers, type Snapshot, setAttemptBase } from "../workspace/index.ts";
import { admitLaterRound } from "./again.ts";
import { type AttemptPlan, openNew } from "./attempt.ts";
import { placeOn, rangeOf } from "./change.ts";
import { type Located, pickAttempt } from "./find.ts";
import { totalUsage } from "./format.ts";
import { hasMoved, moveOnto, snapshotFor } from "./ground.ts";
import { type Attempt, hasChanges, nameAttempt, newAttempt, type Race, WHOLE } from "./record.ts";
import { formatEvidence } from "./result.ts";
import { conduct, playRound, type StartedRace } from "./round.ts";
import { describeOverspending, type RunningRace } from "./running.ts";
import { describePartAgain } from "./split/briefing.ts";
import { mergeWhole } from "./split/merge.ts";
import { putAttempt } from "./store.ts";
import { recallTask } from "./task.ts";

const say = loadPhrases(raceText);
/** Labels for the judge run out soon after, and so does the room in a result. */
const MOST_ATTEMPTS = { race: 20, split: 90 };

export interface RefineRequest {
  prompt?: string;
  background?: boolean;
}

/** With none given: a split's parts that were left out, or else its whole; a race's recommended attempt, or else its best. */
function chooseOrigins(race: Race, given: number | undefined): Attempt[] {
  if (given !== undefined) return [pickAttempt(race, given)];
  const { split, decision, attempts } = race;
  const missing = split?.leftOut.filter(({ part }) => !split.unticked.includes(part)) ?? [];
  if (split)
    return (missing.length > 0 ? missing.map(({ part }) => part) : [WHOLE]).map((number) => pickAttempt(race, number));
  return [pickAttempt(race, decision?.recommended ?? decision?.order[0] ?? attempts.findLast(hasChanges)?.number ?? 1)];
}

async function listRevisions({ repo, race }: RunningRace): Promise<Record<string, string>> {
  const saved = race.attempts.filter(({ number }) => number in race.commits);
  const ranges = saved.map(
    async ({ number }) => [`attempt/${number}`, (await rangeOf(repo, race, number)).to] as const,
  );
  return { "attempt/base": race.base, ...Object.fromEntries(await Promise.all(ranges)) };
}

/** `base` is what its change is counted from: the user's tree, with a split's merged parts on top. */
async function findStart(
  running: RunningRace,
  origin: Attempt,
): Promise<{ base: string; commit: string; conflicts: string[] }> {
  const { repo, race, setup } = running;
  const base = (race.split && race.commits[WHOLE]) || setup.ground;
  const isInBase = origin.number === WHOLE || race.split?.merged.includes(origin.number);
  const isSaved = origin.number in race.commits;
  if (!isSaved && origin.refines !== undefined) return findStart(running, pickAttempt(race, origin.refines));
  if (isInBase || !isSaved) return { base, commit: base, conflicts: [] };
  const { commit, conflicts } = await placeOn(repo, race, origin.number, base);
  // An earlier refine may have left markers of its own.
  const inherited = origin.toSettle ? await findMarkers(repo, commit, origin.toSettle) : [];
  return { base, commit, conflicts: [...new Set([...conflicts, ...inherited])] };
}

function describeRefinement(race: Race, origin: Attempt, conflicts: string[], prompt?: string): string[] {
  const start = race.split
    ? describePartAgain(race, origin)
    : say(hasChanges(origin) ? "refine" : "refine-afresh", { number: origin.number });
  return [
    start,
    conflicts.length > 0 ? say("refine-conflicts", { files: oneLine(listSome(conflicts, 30), 2000) }) : "",
    prompt ? say("refine-prompt", { prompt }) : say(race.split ? "refine-part-goal" : "refine-goal"),
  ];
}

async function planRefinements(running: RunningRace, origins: Attempt[], prompt?: string): Promise<AttemptPlan[]> {
  const { app, repo, caller, race, id, signal } = running;
  const [task, revisions] = await Promise.all([recallTask(app, race), listRevisions(running)]);
  // The files are not preloaded: the user's copies are not what this attempt starts from.
  const brief = await (await prepareBriefs(app, caller, { prompt: "", context: "compact" }, signal))(caller.model);
  const evidence = say("refine-evidence", { evidence: await redact(formatEvidence(race)) });
  const turn = { ...brief.turn, hidden: [...(brief.turn.hidden ?? []), evidence] };
  const plans: AttemptPlan[] = [];
  for (const origin of origins) {
    const number = running.race.attempts.length + 1;
    const { base, commit, conflicts } = await findStart(running, origin);
    const isPart = race.split && origin.number !== WHOLE;
    const wish = isPart ? origin.approach : `refine ${nameAttempt(race, origin.number)}${prompt ? `: ${prompt}` : ""}`;
    const approach = await redact(wish ?? "");
    const toSettle = conflicts.length > 0 ? conflicts : undefined;
    const attempt = newAttempt(number, modelName(brief.plan.model), { approach, refines: origin.number, toSettle });
    await setAttemptBase(repo, id, number, base);
    await running.update((record) => putAttempt(record, attempt));
    const text = [task, ...describeRefinement(race, origin, conflicts, prompt)].filter(Boolean).join("\n\n");
    plans.push({ number, from: { commit, revisions }, open: openNew(number, { ...brief, turn }, approach, text) });
  }
  return plans;
}

async function playRefinement(
  running: RunningRace,
  now: Snapshot,
  given: number | undefined,
  prompt?: string,
): Promise<void> {
  const testBase = await hasMoved(running.repo, running.race, now);
  await moveOnto(running, now);
  if (running.race.split) await running.update(await mergeWhole(running.repo, running.race, now.commit));
  const plans = await planRefinements(running, chooseOrigins(running.race, given), prompt);
  await playRound(running, { plans, testBase, userTree: now.commit });
}

/** For `/race --refine`, inside the race's first run. */
export async function refineAfterVerdict(running: RunningRace): Promise<void> {
  const hindrance = running.hindrance();
  if (hindrance)
    return void (await running.update((record) => void record.notes.push(`not refined: ${hindrance.cause}`)));
  const now = await snapshotFor(running.app, running.repo, running.caller);
  Object.assign(running.setup, { ground: now.commit, withheld: now.withheld });
  await playRefinement(running, now, undefined);
}

export async function refineRace(
  app: App,
  invocation: Invocation,
  located: Located,
  request: RefineRequest,
): Promise<StartedRace> {
  const { race, attempt } = located;
  const { prompt, background } = request;
  const origins = chooseOrigins(race, attempt);
  const most = MOST_ATTEMPTS[race.split ? "split" : "race"];
  if (race.attempts.length + origins.length > most)
    throw new Refusal(`${race.id} would have more than ${most} attempts. Apply the best so far, and start a new race.`);
  const spent = describeOverspending(app, totalUsage(race).cost);
  if (spent) throw new Refusal(`Nothing was started: ${spent}.`);
  // It spends from a budget that was agreed to, so only a denial stands in its way.
  if (!race.isolated) await permit({ caller: invocation.caller }, "fork_race");
  const { judgeModel, select } = app.options.race;
  const { setup, now } = await admitLaterRound(app, invocation, located, {
    permission: origins.length > 1 ? "fork_race" : "fork_session",
    task: `refine ${listSome(
      origins.map(({ number }) => nameAttempt(race, number)),
      5,
    )} of ${race.id}`,
    models: race.split || select === "manual" ? [] : [judgeModel],
    retry: "Refine it",
    background,
  });
  return conduct(app, setup, (running) => playRefinement(running, now, attempt, prompt));
}
