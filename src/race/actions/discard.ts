// Stopping a race, and giving room back: one race, or every worktree that holds no work.
import type { App } from "../../fork/app.ts";
import { askToApply, assertMayApply } from "../../fork/change/permissions.ts";
import { isByHand } from "../../fork/start/admit.ts";
import { Refusal } from "../../util/errors.ts";
import { discardRace, measureRaceBytes, openRepo } from "../../workspace/index.ts";
import { cleanFolders, measureFolders } from "../../workspace/pool/disk.ts";
import { listUnsaved } from "../../workspace/pool/state.ts";
import type { Actor } from "../actor.ts";
import { findRepo, type Located, locate, surveyWorkspace } from "../find.ts";
import { releaseInstanceIn } from "../instances.ts";
import { type Attempt, contains, hasChanges, listIgnored, nameWork, type Race } from "../record.ts";
import type { RaceOutcome, RaceRequest } from "./outcome.ts";

/** Stops a race or one attempt. */
export async function stop(app: App, actor: Actor, { race, attempt }: Located): Promise<RaceOutcome> {
  const running = app.registry.races.get(race.id);
  if (!running) return { action: "stop", race, found: race.running ? "elsewhere" : "at rest" };
  const work = attempt === "whole" ? undefined : attempt;
  if (work && !race.attempts[work - 1]) throw new Refusal(`${race.id} has no attempt ${work}.`, "not-found");
  running.stop({ status: "stopped", cause: `it was stopped by ${isByHand(actor) ? "the user" : "its parent"}` }, work);
  if (!work) await running.ended;
  return { action: "stop", race, work, found: "running" };
}

/** Names the attempts of which something is in the race alone. */
function listUnapplied({ text }: Actor, race: Race): string[] {
  const isBrought = ({ number, change }: Attempt): boolean => {
    const applies = race.applies.filter(({ work }) => contains(race, work, number));
    const brought = new Set(applies.flatMap(({ files }) => files ?? []));
    const isEachNamed = change?.firstFiles.filter((file) => brought.has(file)).length === change?.fileCount;
    return applies.some(({ files }) => !files) || (applies.length > 0 && isEachNamed);
  };
  const trees = new Set(race.attempts.filter(isBrought).map(({ change }) => change?.tree));
  const kept = listUnsaved(race.id).map(({ job }) => job?.attempt);
  return race.attempts.flatMap((attempt) => {
    const { number, sessionID, change } = attempt;
    const isUnsaved = sessionID !== undefined && !change;
    const isUnapplied = !trees.has(change?.tree);
    if (isUnsaved || listIgnored(attempt).length > 0 || (hasChanges(attempt) && isUnapplied))
      return text.work(race, attempt);
    // An attempt that did nothing at all is saved as its base.
    const didSomething = ![undefined, race.base, race.bases[number]].includes(race.commits[number]);
    const isAside = kept.includes(number) || (didSomething && isUnapplied);
    return isAside ? `${nameWork(race, number)} (work that is in no diff, as in a submodule or a stash)` : [];
  });
}

/** Undefined for a race that is too damaged to read. */
async function findDiscardable(app: App, { caller }: Actor, target: RaceRequest): Promise<Race | undefined> {
  const located = await locate(app, caller.session.id, target).catch(async (error: unknown) => {
    if (!(await surveyWorkspace(app)).damaged.some(({ id }) => id === target.id)) throw error;
  });
  if (!located) return undefined;
  const { id, running, attempts } = located.race;
  const notOne = `Discarding drops every attempt of ${id}, not one. To do that, give its race_id alone.`;
  if (located.attempt !== undefined && attempts.length > 1) throw new Refusal(notOne, "invalid");
  if (running) throw new Refusal(`${id} is still running. Stop it first.`, "busy");
  return located.race;
}

/** An agent asks before it drops work that is nowhere else, whichever chat the race is from. */
export async function discard(app: App, actor: Actor, target: RaceRequest): Promise<RaceOutcome> {
  if (!target.id) throw new Refusal("Give the race_id to discard.", "invalid");
  const race = await findDiscardable(app, actor, target);
  const id = race?.id ?? target.id;
  const lost = race ? listUnapplied(actor, race) : ["whatever it still holds"];
  if (actor.ask && lost.length > 0) {
    assertMayApply(actor, id);
    const warnings = ["this cannot be undone"];
    await askToApply(actor, { id, action: "discard the unapplied work", paths: lost, warnings });
    if (JSON.stringify((await findDiscardable(app, actor, target))?.commits) !== JSON.stringify(race?.commits))
      throw new Refusal(`Nothing was discarded: ${id} has new work since the user was asked.`, "conflict");
  }
  const repo = await openRepo(app.host.directory, app.registry);
  await discardRace(repo, id, (root) => releaseInstanceIn(app, repo, root));
  return { action: "discard", id, lost, wasApplied: (race?.applies.length ?? 0) > 0 };
}

/** Undefined outside a git repository. */
export async function measureDisk(app: App): Promise<{ bytes: number; freeable: number } | undefined> {
  const repo = await findRepo(app);
  if (!repo) return undefined;
  const [{ bytes, idleBytes }, stored] = await Promise.all([measureFolders(repo), measureRaceBytes(repo)]);
  return { bytes: bytes + stored, freeable: idleBytes };
}

export async function cleanUp(app: App): Promise<RaceOutcome> {
  const repo = await openRepo(app.host.directory, app.registry);
  return { action: "clean", ...(await cleanFolders(repo, (root) => releaseInstanceIn(app, repo, root))) };
}
