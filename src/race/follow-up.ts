import { admit } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import { reopen } from "../fork/follow-up.ts";
import type { Fork } from "../fork/record.ts";
import type { ForkRequest } from "../fork/start.ts";
import type { Caller } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { openRepo, setRaceRunning, snapshot } from "../workspace/index.ts";
import { type AttemptPlan, moveTurn, runAttempt } from "./attempt.ts";
import { totalUsage } from "./format.ts";
import { Heat } from "./heat.ts";
import type { Attempt, Race } from "./record.ts";
import { authorizeCommands, noteOutsideChanges, type RaceControls } from "./run.ts";
import { changeRace, loadRace } from "./store.ts";

async function conduct(heat: Heat, race: Race, attempt: Attempt, plan: AttemptPlan): Promise<Race> {
  const { app, repo, id } = heat;
  try {
    await setRaceRunning(repo, id, true);
    const before = await snapshot(repo);
    let opened = false;
    const onStarted = (fork: Fork): void => {
      opened = true;
      plan.onStarted?.(fork);
    };
    const result = await runAttempt(heat, attempt, { ...plan, onStarted });
    // The earlier result still stands.
    if (!opened) throw new Refusal(`Attempt ${attempt.number} was not continued: ${result.cause}`);
    result.notes.push(...(await noteOutsideChanges(heat, before.commit)));
    await changeRace(repo, id, (record) => {
      record.attempts[attempt.number - 1] = result;
      const doubt = `attempt ${attempt.number} changed after the race was judged`;
      if (record.decision) record.decision = { order: record.decision.order, doubt };
    });
  } finally {
    await setRaceRunning(repo, id, false).finally(() => heat.end());
  }
  return loadRace(app, repo, race.source, id);
}

/** Restores an attempt's saved work in the folder its session belongs to, and runs it again there. */
export async function followUpAttempt(
  app: App,
  caller: Caller,
  fork: Fork,
  request: ForkRequest,
  controls: RaceControls,
): Promise<{ id: string; finished: Promise<Race> }> {
  const { race: { id = "", attempt: number = 0 } = {}, worktree } = fork.record;
  const [repo, admission] = await Promise.all([
    openRepo(app.host.directory),
    admit(
      app,
      { caller, ask: controls.authority.ask, typed: controls.typed },
      { permission: "fork_session", task: request.prompt, models: [request.model] },
    ),
  ]);
  const race = await loadRace(app, repo, caller.session.id, id);
  const [attempt, commit] = [race.attempts[number - 1], race.commits[number]];
  if (!attempt || !commit) throw new Refusal(`Attempt ${number} of ${id} has no saved work to restore.`);
  if (race.applied === number)
    throw new Refusal(`Attempt ${number} is applied. Undo it first, or start a new fork from the tree as it is now.`);
  const commands = await authorizeCommands(app, controls.authority, race.testCommand, false);
  if (race.running || app.registry.races.has(id))
    throw new Refusal(`Race ${id} is still running. Send the follow-up when it has ended.`);

  const spentBefore = totalUsage(race).cost;
  const heat = new Heat({
    app,
    repo,
    caller,
    id,
    request,
    ...commands,
    ...controls,
    spentBefore,
    admission,
  });
  const plan: AttemptPlan = {
    base: race.base,
    from: { commit, root: worktree?.root },
    onStarted: controls.onStarted,
    async open(slot) {
      const opening = await reopen(app, caller, fork, request);
      return { ...opening, turn: moveTurn(opening.turn, repo.root, slot) };
    },
  };
  return { id, finished: conduct(heat, race, attempt, plan) };
}
