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
import { assertRacesRunHere } from "./environment/platform.ts";
import { findTestCommand } from "./evidence/usual-tests.ts";
import { authorizeCommands } from "./permissions.ts";
import { recordRace } from "./ratings.ts";
import { newAttempt, RACE_VERSION, type Race, type RaceRecord } from "./record.ts";
import { refineAfterVerdict } from "./refine.ts";
import { playRound, type StartedRace, startRound } from "./round.ts";
import { toRace } from "./store.ts";
import { snapshotFor } from "./user-tree.ts";
import type { Goal } from "./verdict/record.ts";

const say = loadPhrases(raceText);
const STORED_PROMPT_BYTES = 40_000;
const OTHER_PART_CHARACTERS = 300;

/** What only the user can ask for, by typing it. A model never supplies a command. */
export interface TypedOptions {
  typedTestCommand?: string;
  testTimeoutSeconds?: number;
  goal?: Goal;
  refine?: boolean;
}

export interface RaceRequest extends ForkRequest, TypedOptions {
  kind: RaceRecord["kind"];
  count: number;
  /** One for each attempt: in a split, the parts. */
  approaches?: string[];
  models?: string[];
}

function applyFor({ options }: App, { kind, count, prompt, model, models = [] }: RaceRequest): Application {
  const named = models.length > 0 ? models : [model];
  if (kind === "isolated") return { permission: "fork_session", task: prompt, models: named };
  if (kind === "split") return { permission: "fork_race", task: `${count} parts: ${prompt}`, models: named };
  const judge = options.race.select === "manual" ? [] : [options.race.judgeModel];
  return { permission: "fork_race", task: `${count} attempts: ${prompt}`, models: [...named, ...judge] };
}

function planAttempt(request: RaceRequest, base: string, number: number, brief: Brief): AttemptPlan {
  const { kind, prompt, title, approaches = [] } = request;
  const approach = approaches[number - 1];
  const own = approach && say(kind === "split" ? "part" : "approach", { number, approach });
  const turn = { ...brief.turn };
  if (kind === "split") {
    // All the parts are told this alike, so it belongs to the prefix that they share.
    const list = approaches.map((part, index) => `${index + 1}. ${oneLine(part, OTHER_PART_CHARACTERS)}`).join("\n");
    const { hidden = [], reads = [] } = turn.shared ?? {};
    turn.shared = { hidden: [...hidden, say("parts", { count: approaches.length, list })], reads };
  }
  const text = own ? `${prompt}\n\n${own}` : prompt;
  return {
    number,
    from: { commit: base },
    open: openNew(number, { ...brief, turn }, approach ?? title ?? prompt, text),
  };
}

async function makeRecord(
  request: RaceRequest,
  briefs: Brief[],
  found: Pick<RaceRecord, "source" | "testCommand" | "withheld" | "notes">,
): Promise<RaceRecord> {
  const { kind, files, testTimeoutSeconds, goal } = request;
  const texts = [request.prompt, request.title ?? "", ...(request.approaches ?? [])];
  const [prompt = "", title, ...approaches] = await Promise.all(texts.map(redact));
  return {
    version: RACE_VERSION,
    ...(kind === "split" ? { kind } : { kind, goal, judgeUsage: NO_USAGE }),
    ...found,
    task: oneLine(title || prompt),
    prompt: elide(prompt, STORED_PROMPT_BYTES),
    files,
    testTimeoutSeconds,
    attempts: briefs.map(({ plan }, index) =>
      newAttempt(index + 1, modelName(plan.model), { approach: approaches[index] }),
    ),
    elapsedMs: 0,
  };
}

/** Refuses where races cannot run. */
export async function openRaceRepo({ host, registry, racesBlocked }: App): Promise<Repo> {
  assertRacesRunHere();
  if (racesBlocked) throw new Refusal(racesBlocked, "invalid");
  return openRepo(host.directory, registry);
}

/** Checks everything, snapshots the user's tree, and starts the attempts. */
export async function startRace(app: App, actor: Actor, request: RaceRequest): Promise<StartedRace> {
  const { caller, signal } = actor;
  const { kind, count, models = [], typedTestCommand, goal, background = false } = request;
  const repo = await openRaceRepo(app);
  if (kind === "split") await permit({ caller }, "fork_session");
  const admission = await admit(app, actor, applyFor(app, request));
  const testCommand = typedTestCommand ?? findTestCommand(app, repo);
  const typed = actor.typed ? [typedTestCommand, goal?.command] : [];
  const { commands, notes } = await authorizeCommands(app, repo, actor, { ...request, testCommand }, typed);
  const [base, briefFor] = await Promise.all([
    snapshotFor(app, repo, caller),
    prepareBriefs(app, caller, request, signal),
  ]);
  const modelFor = (index: number): string | undefined => models[index % models.length] ?? request.model;
  const briefs = await Promise.all(
    Array.from({ length: count }, (_, index) => briefFor(pickModel(caller.model, modelFor(index)))),
  );
  signal?.throwIfAborted();

  const { withheld } = base;
  const warnings = base.warnings.map((warning) => `warning: ${warning}`);
  const record = await makeRecord(request, briefs, {
    source: caller.session.id,
    testCommand,
    withheld,
    notes: [...new Set(briefs.flatMap((brief) => brief.notes)), ...warnings, ...notes, ...admission.notes],
  });
  const race = toRace(await createRace(repo, `race_${randomBytes(5).toString("hex")}`, base.commit, record));
  const plans = briefs.map((brief, index) => planAttempt(request, base.commit, index + 1, brief));
  const setup = {
    repo,
    race,
    actor,
    admission,
    commands,
    snapshot: base.commit,
    userTree: base.commit,
    withheld,
    background,
  };
  const { finished, ...started } = startRound(app, setup, async (running) => {
    await playRound(running, { plans, testBase: true });
    if (request.refine) await refineAfterVerdict(running);
  });
  const conclude = async (judged: Race): Promise<Race> => {
    await recordRace(app, judged);
    return started.running.signal.aborted || judged.kind !== "race"
      ? judged
      : applyUnasked(app, repo, judged, actor, background);
  };
  return { ...started, finished: finished.then(conclude) };
}
