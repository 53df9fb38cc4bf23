// One more attempt, from the user's tree as it is now with an earlier attempt merged in.
import raceText from "../../prompts/race.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { permit } from "../fork/start/admit.ts";
import { prepareBriefs } from "../fork/start/start.ts";
import { modelName } from "../host/models.ts";
import { Refusal } from "../util/errors.ts";
import { ifAny, present } from "../util/lists.ts";
import { loadPhrases } from "../util/prompts.ts";
import { listSome, oneLine } from "../util/text.ts";
import { findMarkers, setAttemptBase } from "../workspace/index.ts";
import type { RaceRequest } from "./actions/outcome.ts";
import type { Actor } from "./actor.ts";
import { type AttemptPlan, openNew } from "./attempt.ts";
import { placeOn, rangeOf } from "./change.ts";
import { type Located, pickWork } from "./find.ts";
import { startLater } from "./later-rounds.ts";
import { contains, hasChanges, nameWork, newAttempt, numberOf, type Race, type Work, type WorkID } from "./record.ts";
import { listJudges, moveOn, playRound, type StartedRace } from "./round.ts";
import { describeOverspending, type RunningRace } from "./running.ts";
import { mergeWhole } from "./split/merge.ts";
import { recallTask } from "./upgrade.ts";
import { snapshotFor } from "./user-tree.ts";

const say = loadPhrases(raceText);
/** Labels for the judge run out soon after, and so does the room in a result. */
const MOST_ATTEMPTS = { race: 20, isolated: 20, split: 90 };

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

/** `base` is the user's tree, with a split's merged parts on top. */
async function findStart(running: RunningRace, origin: Work, base: string): ReturnType<typeof placeOn> {
  const { repo, race } = running;
  const fresh = { commit: base, conflicts: [] };
  if (origin.number === "whole" || contains(race, "whole", origin.number)) return fresh;
  if (!(origin.number in race.commits))
    return origin.refines ? findStart(running, pickWork(race, origin.refines), base) : fresh;
  const { commit, conflicts } = await placeOn(repo, race, origin.number, base);
  // An earlier refine may have left markers of its own.
  const inherited = origin.toSettle ? await findMarkers(repo, commit, origin.toSettle) : [];
  return { commit, conflicts: [...new Set([...conflicts, ...inherited])] };
}

function describeRefinement(race: Race, origin: Work, conflicts: string[], prompt?: string): string[] {
  const { number } = origin;
  const isSplit = race.kind === "split";
  const ofPart = contains(race, "whole", number) ? "refine-merged-part" : "refine-part";
  const ofAttempt = hasChanges(origin) ? "refine" : "refine-afresh";
  const ofOne = isSplit ? ofPart : ofAttempt;
  return present([
    say(number === "whole" ? "refine-whole" : ofOne, { number, part: partOf(race, origin) ?? "" }),
    conflicts.length > 0 && say("refine-conflicts", { files: oneLine(listSome(conflicts, 30), 2000) }),
    prompt ? say("refine-prompt", { prompt }) : say(isSplit ? "refine-part-goal" : "refine-goal"),
  ]);
}

async function playRefinement(running: RunningRace, given?: WorkID, prompt?: string): Promise<void> {
  const { app, repo, caller, id, signal, setup } = running;
  const testBase = await moveOn(running);
  if (running.isSplit()) await running.set({ whole: await mergeWhole(repo, running.race, setup.snapshot) });
  const { race } = running;
  const base = race.commits[numberOf("whole")] ?? setup.snapshot;
  const revisions: Record<string, string> = { "attempt/base": race.base };
  for (const { number } of race.attempts)
    if (number in race.commits) revisions[`attempt/${number}`] = (await rangeOf(repo, race, number)).to;
  // The files are not preloaded: the user's versions are not what this attempt starts from.
  const briefFor = await prepareBriefs(app, caller, { prompt: "", title: race.task, context: "compact" }, signal);
  const [brief, task] = await Promise.all([briefFor(caller.model), recallTask(app, race)]);
  const evidence = say("refine-evidence", { evidence: await redact(running.text.evidence(race)) });
  const hidden = [...(brief.turn.hidden ?? []), evidence];
  const wish = prompt && (await redact(prompt));
  const plans: AttemptPlan[] = [];
  for (const origin of chooseOrigins(race, given)) {
    const number = running.race.attempts.length + 1;
    const { commit, conflicts } = await findStart(running, origin, base);
    const name = origin.number === "whole" ? "the whole" : `attempt ${origin.number}`;
    const approach = partOf(race, origin) ?? `refine ${name}${wish ? `: ${wish}` : ""}`;
    const about = { approach, refines: origin.number, wish, toSettle: ifAny(conflicts) };
    await setAttemptBase(repo, id, number, base);
    await running.put(newAttempt(number, modelName(brief.plan.model), about));
    const text = present([task, ...describeRefinement(race, origin, conflicts, prompt)]).join("\n\n");
    const turn = { ...brief.turn, hidden, text };
    plans.push({ number, from: { commit, revisions }, open: openNew(number, brief, approach, turn) });
  }
  await playRound(running, { plans, testBase });
}

/** For `/race --refine`, inside the race's first run. */
export async function refineAfterVerdict(running: RunningRace): Promise<void> {
  const ending = running.whyStop();
  if (ending) return running.update((record) => record.notes.push({ code: "not-refined", cause: ending.cause }));
  const now = await snapshotFor(running.app, running.repo, running.caller);
  Object.assign(running.setup, { snapshot: now.commit, withheld: now.withheld });
  await playRefinement(running);
}

export async function refineRace(app: App, actor: Actor, located: Located, request: RaceRequest): Promise<StartedRace> {
  const { race, attempt } = located;
  const names = chooseOrigins(race, attempt).map(({ number }) => nameWork(race, number));
  const most = MOST_ATTEMPTS[race.kind];
  const tooMany = `${race.id} would have more than ${most} attempts. Apply the best so far, and start a new race.`;
  if (race.attempts.length + names.length > most) throw new Refusal(tooMany, "over-limit");
  const spent = describeOverspending(app, race);
  if (spent) throw new Refusal(`Nothing was started: ${spent}.`, "over-limit");
  // It spends from a budget that was agreed to, so only a denial stands in its way.
  if (race.kind !== "isolated") await permit({ caller: actor.caller }, "fork_race");
  return startLater(app, actor, located, {
    permission: names.length > 1 ? "fork_race" : "fork_session",
    task: `refine ${listSome(names, 5)} of ${race.id}`,
    models: race.kind === "split" ? [] : listJudges(app),
    retry: "Refine it",
    background: request.background,
    play: (running) => playRefinement(running, attempt, request.prompt),
  });
}
