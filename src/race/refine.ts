// One more attempt, from the user's tree as it is now with an earlier attempt merged in.
import raceText from "../../prompts/race.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { permit } from "../fork/start/admit.ts";
import { prepareBriefs } from "../fork/start/start.ts";
import { modelName } from "../host/models.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { listSome, oneLine } from "../util/text.ts";
import { findMarkers, type Snapshot, setAttemptBase } from "../workspace/index.ts";
import type { Actor } from "./actor.ts";
import { type AttemptPlan, openNew } from "./attempt.ts";
import { placeOn, rangeOf } from "./change.ts";
import { type Located, pickWork } from "./find.ts";
import { admitLaterRound } from "./later-rounds.ts";
import { contains, hasChanges, nameWork, newAttempt, numberOf, type Race, type Work, type WorkID } from "./record.ts";
import { moveOnto, playRound, type StartedRace, startRound } from "./round.ts";
import { describeOverspending, type RunningRace } from "./running.ts";
import { mergeWhole } from "./split/merge.ts";
import { putAttempt } from "./store.ts";
import { recallTask } from "./upgrade.ts";
import { snapshotFor } from "./user-tree.ts";

const say = loadPhrases(raceText);
/** Labels for the judge run out soon after, and so does the room in a result. */
const MOST_ATTEMPTS = { race: 20, isolated: 20, split: 90 };

export interface RefineRequest {
  prompt?: string;
  background?: boolean;
}

/** With none given: a split's parts that were left out, or else its whole; a race's recommended attempt, or else its best. */
function chooseOrigins(race: Race, given: WorkID | undefined): Work[] {
  if (given !== undefined) return [pickWork(race, given)];
  if (race.kind === "split") {
    const missing = race.whole?.leftOut.filter(({ reason }) => reason !== "unticked") ?? [];
    return missing.length > 0 ? missing.map(({ part }) => pickWork(race, part)) : [pickWork(race, "whole")];
  }
  const { decision, attempts } = race;
  return [pickWork(race, decision?.recommended ?? decision?.order[0] ?? attempts.findLast(hasChanges)?.number ?? 1)];
}

const partOf = (race: Race, origin: Work): string | undefined =>
  race.kind === "split" && origin.number !== "whole" ? origin.approach : undefined;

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
  origin: Work,
): Promise<{ base: string; commit: string; conflicts: string[] }> {
  const { repo, race, setup } = running;
  const base = race.commits[numberOf("whole")] ?? setup.snapshot;
  const fresh = { base, commit: base, conflicts: [] };
  if (origin.number === "whole" || contains(race, "whole", origin.number)) return fresh;
  if (!(origin.number in race.commits))
    return origin.refines ? findStart(running, pickWork(race, origin.refines)) : fresh;
  const { commit, conflicts } = await placeOn(repo, race, origin.number, base);
  // An earlier refine may have left markers of its own.
  const inherited = origin.toSettle ? await findMarkers(repo, commit, origin.toSettle) : [];
  return { base, commit, conflicts: [...new Set([...conflicts, ...inherited])] };
}

function describeRefinement(race: Race, origin: Work, conflicts: string[], prompt?: string): string[] {
  const { number } = origin;
  const isSplit = race.kind === "split";
  const ofPart = contains(race, "whole", number) ? "refine-merged-part" : "refine-part";
  const ofAttempt = hasChanges(origin) ? "refine" : "refine-afresh";
  return [
    say(number === "whole" ? "refine-whole" : isSplit ? ofPart : ofAttempt, {
      number,
      part: partOf(race, origin) ?? "",
    }),
    conflicts.length > 0 ? say("refine-conflicts", { files: oneLine(listSome(conflicts, 30), 2000) }) : "",
    prompt ? say("refine-prompt", { prompt }) : say(isSplit ? "refine-part-goal" : "refine-goal"),
  ];
}

async function planRefinements(running: RunningRace, origins: Work[], prompt?: string): Promise<AttemptPlan[]> {
  const { app, repo, caller, race, id, signal } = running;
  const [task, revisions] = await Promise.all([recallTask(app, race), listRevisions(running)]);
  // The files are not preloaded: the user's copies are not what this attempt starts from.
  const brief = await (await prepareBriefs(app, caller, { prompt: "", title: race.task, context: "compact" }, signal))(
    caller.model,
  );
  const evidence = say("refine-evidence", { evidence: await redact(running.text.evidence(race)) });
  const turn = { ...brief.turn, hidden: [...(brief.turn.hidden ?? []), evidence] };
  const plans: AttemptPlan[] = [];
  for (const origin of origins) {
    const number = running.race.attempts.length + 1;
    const { base, commit, conflicts } = await findStart(running, origin);
    const wish = prompt && (await redact(prompt));
    const name = origin.number === "whole" ? "the whole" : `attempt ${origin.number}`;
    const approach = partOf(race, origin) ?? `refine ${name}${wish ? `: ${wish}` : ""}`;
    const toSettle = conflicts.length > 0 ? conflicts : undefined;
    const attempt = newAttempt(number, modelName(brief.plan.model), {
      approach,
      refines: origin.number,
      wish,
      toSettle,
    });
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
  given: WorkID | undefined,
  prompt?: string,
): Promise<void> {
  const testBase = await moveOnto(running, now);
  if (running.isSplit()) await running.set({ whole: await mergeWhole(running.repo, running.race, now.commit) });
  const plans = await planRefinements(running, chooseOrigins(running.race, given), prompt);
  await playRound(running, { plans, testBase });
}

/** For `/race --refine`, inside the race's first run. */
export async function refineAfterVerdict(running: RunningRace): Promise<void> {
  const ending = running.whyStop();
  if (ending) return running.update((record) => record.notes.push(`not refined: ${ending.cause}`));
  const now = await snapshotFor(running.app, running.repo, running.caller);
  Object.assign(running.setup, { snapshot: now.commit, withheld: now.withheld });
  await playRefinement(running, now, undefined);
}

export async function refineRace(
  app: App,
  actor: Actor,
  located: Located,
  request: RefineRequest,
): Promise<StartedRace> {
  const { race, attempt } = located;
  const { prompt, background } = request;
  const origins = chooseOrigins(race, attempt);
  const most = MOST_ATTEMPTS[race.kind];
  if (race.attempts.length + origins.length > most)
    throw new Refusal(
      `${race.id} would have more than ${most} attempts. Apply the best so far, and start a new race.`,
      "over-limit",
    );
  const spent = describeOverspending(app, race);
  if (spent) throw new Refusal(`Nothing was started: ${spent}.`, "over-limit");
  // It spends from a budget that was agreed to, so only a denial stands in its way.
  if (race.kind !== "isolated") await permit({ caller: actor.caller }, "fork_race");
  const names = origins.map(({ number }) => nameWork(race, number));
  const { judgeModel, select } = app.options.race;
  const { setup, now } = await admitLaterRound(app, actor, located, {
    permission: origins.length > 1 ? "fork_race" : "fork_session",
    task: `refine ${listSome(names, 5)} of ${race.id}`,
    models: race.kind === "split" || select === "manual" ? [] : [judgeModel],
    retry: "Refine it",
    background,
  });
  return startRound(app, setup, (running) => playRefinement(running, now, attempt, prompt));
}
