// A race's first round.
import { randomBytes } from "node:crypto";
import raceText from "../../prompts/race.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { type Application, admit, permit, pickModel } from "../fork/start/admit.ts";
import { type Brief, type ForkRequest, prepareBriefs } from "../fork/start/start.ts";
import { NO_USAGE } from "../fork/view.ts";
import { modelName } from "../host/models.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { elide, oneLine } from "../util/text.ts";
import { createRace, openRepo, type Repo } from "../workspace/index.ts";
import { applyUnasked } from "./actions/apply.ts";
import type { Actor } from "./actor.ts";
import { type AttemptPlan, openNew } from "./attempt.ts";
import { assertRacesRunHere } from "./environment/sandbox.ts";
import { findTestCommand } from "./evidence/usual-tests.ts";
import { authorizeCommands } from "./permissions.ts";
import { recordRace } from "./ratings.ts";
import { newAttempt, RACE_VERSION, type Race, type RaceRecord } from "./record.ts";
import { refineAfterVerdict } from "./refine.ts";
import { listJudges, playRound, type StartedRace, startRound } from "./round.ts";
import { toRace } from "./store.ts";
import { snapshotFor } from "./user-tree.ts";
import type { Goal } from "./verdict/record.ts";

const say = loadPhrases(raceText);
const STORED_PROMPT_BYTES = 40_000;
const OTHER_PART_CHARACTERS = 300;

export interface RaceWish extends ForkRequest {
  kind: RaceRecord["kind"];
  count: number;
  /** One for each attempt: in a split, the parts. */
  approaches?: string[];
  models?: string[];
  /** Only the user can ask for these four, by typing them. A model never supplies a command. */
  typedTestCommand?: string;
  testTimeoutSeconds?: number;
  goal?: Goal;
  refine?: boolean;
}

function applyFor(app: App, { kind, count, prompt, model, models = [] }: RaceWish): Application {
  const named = models.length > 0 ? models : [model];
  if (kind === "isolated") return { permission: "fork_session", task: prompt, models: named };
  if (kind === "split") return { permission: "fork_race", task: `${count} parts: ${prompt}`, models: named };
  return { permission: "fork_race", task: `${count} attempts: ${prompt}`, models: [...named, ...listJudges(app)] };
}

function planAttempt(request: RaceWish, commit: string, number: number, brief: Brief): AttemptPlan {
  const { kind, prompt, title, approaches = [] } = request;
  const approach = approaches[number - 1];
  const own = approach && say(kind === "split" ? "part" : "approach", { number, approach });
  const turn = { ...brief.turn, text: own ? `${prompt}\n\n${own}` : prompt };
  if (kind === "split") {
    // All the parts are told this alike, so it belongs to the prefix that they share.
    const list = approaches.map((part, index) => `${index + 1}. ${oneLine(part, OTHER_PART_CHARACTERS)}`).join("\n");
    const { hidden = [], reads = [] } = turn.shared ?? {};
    turn.shared = { hidden: [...hidden, say("parts", { count: approaches.length, list })], reads };
  }
  return { number, from: { commit }, open: openNew(number, brief, approach ?? title ?? prompt, turn) };
}

/** Refuses where races cannot run. */
export async function openRaceRepo({ host, registry, racesBlocked }: App): Promise<Repo> {
  assertRacesRunHere();
  if (racesBlocked) throw new Refusal(racesBlocked, "invalid");
  return openRepo(host.directory, registry);
}

/** Checks everything, snapshots the user's tree, and starts the attempts. */
export async function startRace(app: App, actor: Actor, request: RaceWish): Promise<StartedRace> {
  const { caller, signal } = actor;
  const { kind, count, models = [], typedTestCommand, goal, background } = request;
  const repo = await openRaceRepo(app);
  if (kind === "split") await permit({ caller }, "fork_session");
  const admission = await admit(app, actor, applyFor(app, request));
  const testCommand = typedTestCommand ?? findTestCommand(app, repo);
  const typed = actor.typed ? [typedTestCommand, goal?.command] : [];
  const { commands, notes } = await authorizeCommands(app, repo, actor, { ...request, testCommand }, typed);
  const [{ commit: snapshot, withheld, warnings }, briefFor] = await Promise.all([
    snapshotFor(app, repo, caller),
    prepareBriefs(app, caller, request, signal),
  ]);
  const dealt = Array.from({ length: count }, (_, index) => models[index % models.length] ?? request.model);
  const briefs = await Promise.all(dealt.map((name) => briefFor(pickModel(caller.model, name))));
  signal?.throwIfAborted();

  const texts = [request.prompt, request.title ?? "", ...(request.approaches ?? [])];
  const [prompt = "", title, ...approaches] = await Promise.all(texts.map(redact));
  const record: RaceRecord = {
    version: RACE_VERSION,
    ...(kind === "split" ? { kind } : { kind, goal, judgeUsage: NO_USAGE }),
    source: caller.session.id,
    task: oneLine(title || prompt),
    prompt: elide(prompt, STORED_PROMPT_BYTES),
    files: request.files,
    testCommand,
    testTimeoutSeconds: request.testTimeoutSeconds,
    withheld,
    attempts: briefs.map(({ plan }, at) => newAttempt(at + 1, modelName(plan.model), { approach: approaches[at] })),
    elapsedMs: 0,
    notes: [
      ...new Set(briefs.flatMap((one) => app.format.notes(one.notes))),
      ...warnings,
      ...notes,
      ...app.format.notes(admission.notes),
    ],
  };
  const race = toRace(await createRace(repo, `race_${randomBytes(5).toString("hex")}`, snapshot, record));
  const plans = briefs.map((brief, index) => planAttempt(request, snapshot, index + 1, brief));
  const setup = { repo, race, actor, admission, commands, snapshot, withheld, background };
  const { running, finished } = startRound(app, setup, async (running) => {
    await playRound(running, { plans, testBase: true });
    if (request.refine) await refineAfterVerdict(running);
  });
  const conclude = async (judged: Race): Promise<Race> => {
    await recordRace(app, judged);
    return running.signal.aborted || judged.kind !== "race" ? judged : applyUnasked(running, judged);
  };
  return { running, finished: finished.then(conclude) };
}
