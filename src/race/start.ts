import { randomBytes } from "node:crypto";
import raceText from "../../prompts/race.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import type { App } from "../fork/app.ts";
import { type Application, admit, type Invocation, permit, pickModel } from "../fork/start/admit.ts";
import { type Brief, type ForkRequest, prepareBriefs } from "../fork/start/start.ts";
import { NO_USAGE } from "../fork/view.ts";
import { modelName } from "../host/models.ts";
import { loadPhrases } from "../util/prompts.ts";
import { elide, oneLine } from "../util/text.ts";
import { createRace, openRepo } from "../workspace/index.ts";
import { applyUnasked } from "./actions/auto-apply.ts";
import { type AttemptPlan, openNew } from "./attempt.ts";
import { authorizeCommands } from "./authority.ts";
import { snapshotFor } from "./ground.ts";
import { recordOutcome } from "./outcomes.ts";
import { newAttempt, RACE_VERSION, type Race, type RaceRecord } from "./record.ts";
import { refineAfterVerdict } from "./refine.ts";
import { conduct, playRound, type StartedRace } from "./round.ts";
import { describePart, describeParts } from "./split/briefing.ts";
import { toRace } from "./store.ts";
import type { Goal } from "./verdict/record.ts";

const say = loadPhrases(raceText);
const STORED_PROMPT_BYTES = 40_000;

/** What only the user can ask for, by typing it. A model never supplies a command. */
export interface TypedOptions {
  typedTestCommand?: string;
  testTimeoutSeconds?: number;
  goal?: Goal;
  refine?: boolean;
}

export interface RaceRequest extends ForkRequest, TypedOptions {
  form: "race" | "isolated" | "split";
  count: number;
  /** One for each attempt: in a split, the parts. */
  approaches?: string[];
  models?: string[];
}

function applyFor({ options }: App, { form, count, prompt, model, models = [] }: RaceRequest): Application {
  const named = models.length > 0 ? models : [model];
  if (form === "isolated") return { permission: "fork_session", task: prompt, models: named };
  if (form === "split") return { permission: "fork_race", task: `${count} parts: ${prompt}`, models: named };
  const judge = options.race.select === "manual" ? [] : [options.race.judgeModel];
  return { permission: "fork_race", task: `${count} attempts: ${prompt}`, models: [...named, ...judge] };
}

function planAttempt(
  { form, prompt, title, approaches = [] }: RaceRequest,
  base: string,
  number: number,
  brief: Brief,
): AttemptPlan {
  const approach = approaches[number - 1];
  const own = form === "split" ? describePart(approaches, number) : approach && say("approach", { approach });
  const text = own ? `${prompt}\n\n${own}` : prompt;
  const { hidden = [], reads = [] } = brief.turn.shared ?? {};
  const turn =
    form === "split"
      ? { ...brief.turn, shared: { hidden: [...hidden, describeParts(approaches)], reads } }
      : brief.turn;
  return {
    number,
    from: { commit: base },
    open: openNew(number, { ...brief, turn }, approach ?? title ?? prompt, text),
  };
}

async function describeRequest(request: RaceRequest, briefs: Brief[]): Promise<Omit<RaceRecord, "source" | "notes">> {
  const { form, files, testTimeoutSeconds, goal } = request;
  const [prompt, title, ...approaches] = await Promise.all(
    [request.prompt, request.title ?? "", ...(request.approaches ?? [])].map(redact),
  );
  return {
    version: RACE_VERSION,
    task: oneLine(title || (prompt ?? "")),
    prompt: elide(prompt ?? "", STORED_PROMPT_BYTES),
    files,
    isolated: form === "isolated",
    split: form === "split" ? { merged: [], leftOut: [], unticked: [] } : undefined,
    testTimeoutSeconds,
    goal,
    attempts: briefs.map(({ plan }, index) =>
      newAttempt(index + 1, modelName(plan.model), { approach: approaches[index] }),
    ),
    judgeUsage: NO_USAGE,
    elapsedMs: 0,
  };
}

/** Checks everything, snapshots the user's tree, and starts the attempts. */
export async function startRace(app: App, invocation: Invocation, request: RaceRequest): Promise<StartedRace> {
  const { caller, signal } = invocation;
  const { form, count, models = [], typedTestCommand, goal, background = false } = request;
  const repo = await openRepo(app.host.directory);
  if (form === "split") await permit({ caller }, "fork_session");
  const admission = await admit(app, invocation, applyFor(app, request));
  const testCommand = typedTestCommand ?? app.options.race.testCommand;
  const typed = invocation.typed ? [typedTestCommand, goal?.command] : [];
  const { commands, notes } = await authorizeCommands(app, repo, invocation, { ...request, testCommand }, typed);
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
  const record: RaceRecord = {
    ...(await describeRequest(request, briefs)),
    source: caller.session.id,
    testCommand,
    withheld,
    notes: [...new Set(briefs.flatMap((brief) => brief.notes)), ...warnings, ...notes, ...admission.notes],
  };
  const race = toRace(await createRace(repo, `race_${randomBytes(5).toString("hex")}`, base.commit, record));
  const plans = briefs.map((brief, index) => planAttempt(request, base.commit, index + 1, brief));
  const setup = { repo, race, invocation, admission, commands, ground: base.commit, withheld, background };
  const { finished, ...started } = conduct(app, setup, async (running) => {
    await playRound(running, { plans, testBase: true, userTree: base.commit });
    if (request.refine) await refineAfterVerdict(running);
  });
  const conclude = async (judged: Race): Promise<Race> => {
    await recordOutcome(app, judged);
    return started.wasStopped() || form !== "race" ? judged : applyUnasked(app, repo, judged, invocation, background);
  };
  return { ...started, finished: finished.then(conclude) };
}
