import { randomBytes } from "node:crypto";
import pLimit from "p-limit";
import raceText from "../../prompts/race.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import { admit, pickModel } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import type { Fork } from "../fork/record.ts";
import { spawnFork } from "../fork/spawn.ts";
import { type Brief, type ForkRequest, prepareBriefs } from "../fork/start.ts";
import { NO_USAGE } from "../fork/view.ts";
import { modelName } from "../host/models.ts";
import type { Caller } from "../host/types.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { listSome, oneLine } from "../util/text.ts";
import { createRace, listChangesSince, openRepo, setRaceRunning, snapshot } from "../workspace/index.ts";
import { applyUnasked } from "./apply.ts";
import { type AttemptPlan, moveTurn, runAttempt, testBase } from "./attempt.ts";
import { type Authority, authorizeCommand, judgeCommand } from "./authority.ts";
import { Heat, type HeatSetup } from "./heat.ts";
import { judgeRace } from "./judge.ts";
import { recordOutcome } from "./outcomes.ts";
import { type Attempt, RACE_VERSION, type Race, type RaceRecord } from "./record.ts";
import { changeRace, loadRace, saveAttempt, toRace } from "./store.ts";

const say = loadPhrases(raceText);

export interface RaceRequest extends ForkRequest {
  count: number;
  isolated: boolean;
  approaches?: string[];
  models?: string[];
  /** From the user's own `--test`. */
  typedTestCommand?: string;
}

export interface RaceControls extends Pick<HeatSetup, "signal" | "progress"> {
  authority: Authority;
  typed?: boolean;
  onStarted?(fork: Fork): void;
}

/** A denied test command does not stop a race: it counts as tests that could not run. */
export async function authorizeCommands(
  { options }: App,
  authority: Authority,
  testCommand: string | undefined,
  typed: boolean,
): Promise<Pick<HeatSetup, "testCommand" | "testRefusal">> {
  const { setupCommand } = options.race;
  if (setupCommand) await authorizeCommand(authority, setupCommand);
  if (!testCommand) return {};
  if (judgeCommand(authority.rules, testCommand) === "deny")
    return { testRefusal: "this chat's bash permission denies the command" };
  if (!typed) await authorizeCommand(authority, testCommand);
  return { testCommand };
}

function planAttempt(heat: Heat, base: string, { number, approach }: Attempt, brief: Brief): AttemptPlan {
  const { app, caller, repo, id, request } = heat;
  const text = approach ? `${request.prompt}\n\n${say("approach", { approach })}` : request.prompt;
  return {
    base,
    from: { commit: base },
    async open(slot) {
      const worktree = { root: slot.root, userRoot: repo.root };
      const fork = await spawnFork(app, caller, {
        ...brief.plan,
        ...{ kind: "attempt", title: `Attempt ${number}`, task: approach ?? request.prompt, ceiling: caller.rules },
        directory: slot.directory,
        extra: { race: { id, attempt: number }, worktree, background: request.background },
      });
      return { fork, turn: moveTurn({ ...brief.turn, text }, repo.root, slot) };
    },
  };
}

async function runAttempts(heat: Heat, race: Race, briefs: Brief[], controls: RaceControls): Promise<void> {
  const { repo, app, id } = heat;
  const limit = pLimit(app.options.race.maxConcurrent);
  const jobs: Promise<void>[] = briefs.map((brief, index) => {
    const attempt = race.attempts[index] as Attempt;
    heat.setState(attempt.number, "queued");
    const plan = { ...planAttempt(heat, race.base, attempt, brief), onStarted: controls.onStarted };
    return limit(async () => void (await saveAttempt(repo, id, await runAttempt(heat, attempt, plan))));
  });
  if (heat.setup.testCommand) {
    const runBase = async (): Promise<void> => {
      const baseTest = heat.signal.aborted ? undefined : await testBase(heat, race.base);
      await changeRace(repo, id, (record) => void Object.assign(record, { baseTest }));
    };
    jobs.push(limit(runBase));
  }
  // Every attempt must be at rest before a failure to record one is reported.
  const failure = (await Promise.allSettled(jobs)).find((job) => job.status === "rejected");
  if (failure) throw failure.reason;
}

export async function noteOutsideChanges({ repo }: Heat, since: string): Promise<string[]> {
  const changed = await listChangesSince(repo, since);
  if (changed.length === 0) return [];
  return [
    `warning: the user's tree changed meanwhile, by their hand or by an attempt's shell command: ${listSome(changed, 10)}`,
  ];
}

async function conduct(heat: Heat, created: Race, briefs: Brief[], controls: RaceControls): Promise<Race> {
  const { app, repo, id } = heat;
  try {
    await runAttempts(heat, created, briefs, controls);
    const notes = await noteOutsideChanges(heat, created.base);
    const finished = await changeRace(repo, id, (record) => void record.notes.push(...notes));
    if (!created.isolated) await judgeRace(heat, finished);
    await changeRace(repo, id, (record) => void Object.assign(record, { elapsedMs: Date.now() - created.createdAt }));
  } catch (error) {
    throw new Refusal(`Race ${id} broke off: ${messageOf(error)}. What was saved can be reviewed with /forks.`);
  } finally {
    await setRaceRunning(repo, id, false).finally(() => heat.end());
  }
  const judged = await loadRace(app, repo, created.source, id);
  await recordOutcome(app, judged);
  return heat.signal.aborted ? judged : applyUnasked(app, repo, judged, controls.authority);
}

/** Checks everything, snapshots the user's tree, and starts the attempts. */
export async function startRace(
  app: App,
  caller: Caller,
  request: RaceRequest,
  controls: RaceControls,
): Promise<{ id: string; finished: Promise<Race> }> {
  const { count, models = [], approaches = [], typedTestCommand } = request;
  const repo = await openRepo(app.host.directory);
  const names = models.length > 0 ? models : [request.model];
  const admission = await admit(
    app,
    { caller, ask: controls.authority.ask, typed: controls.typed },
    {
      permission: request.isolated ? "fork_session" : "fork_race",
      task: request.isolated ? request.prompt : `${count} attempts: ${request.prompt}`,
      models: request.isolated ? names : [...names, app.options.race.judgeModel],
    },
  );
  const resolved = names.map((name) => pickModel(caller.model, name));
  const testCommand = typedTestCommand ?? app.options.race.testCommand;
  const commands = await authorizeCommands(app, controls.authority, testCommand, typedTestCommand !== undefined);
  const [base, briefFor] = await Promise.all([snapshot(repo), prepareBriefs(app, caller, request, controls.signal)]);
  const briefs = await Promise.all(
    Array.from({ length: count }, (_, index) => briefFor(resolved[index % resolved.length] ?? caller.model)),
  );
  controls.signal?.throwIfAborted();

  const record: RaceRecord = {
    ...{ version: RACE_VERSION, source: caller.session.id, isolated: request.isolated, testCommand },
    task: oneLine(await redact(request.prompt)),
    attempts: briefs.map(({ plan }, index) => ({
      ...{ number: index + 1, model: modelName(plan.model), approach: approaches[index], status: "running" },
      ...{ summary: "", notes: [], usage: NO_USAGE, elapsedMs: 0 },
    })),
    judgeUsage: NO_USAGE,
    elapsedMs: 0,
    notes: [
      ...new Set(briefs.flatMap(({ notes }) => notes)),
      ...base.warnings.map((warning) => `warning: ${warning}`),
      ...admission.notes,
    ],
  };
  const id = `race_${randomBytes(5).toString("hex")}`;
  const race = toRace(await createRace(repo, id, base.commit, record));
  const heat = new Heat({
    app,
    repo,
    caller,
    id,
    request,
    ...commands,
    ...controls,
    spentBefore: 0,
    admission,
  });
  return { id, finished: conduct(heat, race, briefs, controls) };
}
