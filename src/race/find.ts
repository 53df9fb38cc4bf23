// Races belong to the workspace: any of its chats may list them and act on them.
import type { App } from "../fork/app.ts";
import { chatsBehind } from "../fork/finish/successor.ts";
import { findOwnFork } from "../fork/store/family.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { openRepo, type Repo, readRace, surveyRaces } from "../workspace/index.ts";
import { hasUnsavedWork } from "../workspace/pool/sweep.ts";
import { listExpired } from "./expired.ts";
import { type Attempt, attemptOf, nameAttempt, type Race, WHOLE } from "./record.ts";
import { settle, tidyUp } from "./recover.ts";
import { RunningRace } from "./running.ts";

export interface Target {
  /** A race_id, or an attempt's task_id. */
  id?: string;
  attempt?: number;
}

export interface Located {
  repo: Repo;
  race: Race;
  attempt?: number;
}

export interface Survey {
  /** This chat's first, then the others'. Each group is newest first. */
  races: (Race & { own: boolean })[];
  damaged: { id: string; reason: string }[];
  /** Sentences about work that was lately removed for its age. */
  expired?: string[];
}

export const isRaceID = (id: string): boolean => id.startsWith("race_");

function withLive({ registry }: App, race: Race): Race {
  const running = registry.races.get(race.id);
  return running instanceof RunningRace ? { ...race, ...running.progress.now() } : race;
}

/** A save that failed, as on a full disk, may work now. */
async function saveWhatIsLeft(app: App, repo: Repo): Promise<void> {
  if (hasUnsavedWork(repo)) await tidyUp(app, repo);
}

export async function loadRace(app: App, repo: Repo, id: string): Promise<Race> {
  await saveWhatIsLeft(app, repo);
  const stored = /^[\w-]+$/.test(id) ? await readRace(repo, id) : undefined;
  if (!stored) throw new Refusal(`"${oneLine(id, 60)}" is not a race of this workspace, or it was discarded.`);
  return withLive(app, await settle(app, repo, stored));
}

/** Outside a git repository there are none. */
export async function surveyWorkspace(app: App, sessionID: string): Promise<Survey> {
  const repo = await openRepo(app.host.directory).catch(() => undefined);
  if (!repo) return { races: [], damaged: [] };
  await saveWhatIsLeft(app, repo);
  const [{ races: stored, damaged }, chats] = await Promise.all([surveyRaces(repo), chatsBehind(app.host, sessionID)]);
  const races: Survey["races"] = [];
  for (const one of stored) {
    await settle(app, repo, one).then(
      (race) => races.push({ ...withLive(app, race), own: chats.includes(race.source) }),
      (error: unknown) => damaged.push({ id: one.id, reason: messageOf(error) }),
    );
  }
  return { races: races.toSorted((a, b) => Number(b.own) - Number(a.own)), damaged, expired: listExpired(repo) };
}

async function findByTask(app: App, sessionID: string, id: string): Promise<Required<Pick<Target, "id">> & Target> {
  for (const race of (await surveyWorkspace(app, sessionID)).races) {
    const attempt = race.attempts.find((one) => one.sessionID === id);
    if (attempt) return { id: race.id, attempt: attempt.number };
  }
  const { race } = (await findOwnFork(app, sessionID, id)).record;
  if (race) return race;
  throw new Refusal(`${id} worked in the user's own tree, so it has no separate change to show, apply or drop.`);
}

/** With no id, the chat's only race. */
export async function locate(app: App, sessionID: string, { id, attempt }: Target): Promise<Located> {
  const repo = await openRepo(app.host.directory);
  if (id) {
    const link = isRaceID(id) ? { id, attempt } : await findByTask(app, sessionID, id);
    return { repo, race: await loadRace(app, repo, link.id), attempt: attempt ?? link.attempt };
  }
  const { races } = await surveyWorkspace(app, sessionID);
  const [race, ...others] = races.filter(({ own }) => own);
  if (race && others.length === 0) return { repo, race, attempt };
  if (race) throw new Refusal("This chat has several races. Give the race_id of one.");
  const elsewhere = races.length > 0 ? " Other chats have: list them, and give the race_id of one." : "";
  throw new Refusal(`This chat has no races or isolated forks.${elsewhere}`);
}

/** With no number: a split's whole, or the only attempt. */
export function pickAttempt(race: Race, given: number | undefined): Attempt {
  const count = race.attempts.length;
  const number = given ?? (race.split ? WHOLE : count === 1 ? 1 : -1);
  const attempt = attemptOf(race, number);
  if (attempt) return attempt;
  if (race.split && number === WHOLE) throw new Refusal(`The parts of ${race.id} have not been merged yet.`);
  throw new Refusal(`Say which ${race.split ? "part" : "attempt"} of ${race.id}: a number from 1 to ${count}.`);
}

export function pickSaved(race: Race, given: number | undefined): Attempt {
  const attempt = pickAttempt(race, given);
  if (attempt.number in race.commits) return attempt;
  const why = attempt.status === "running" ? "it is still running" : (attempt.cause ?? attempt.status);
  throw new Refusal(`${titleAttempt(race, attempt.number)} has no saved work: ${why}`);
}

export function titleAttempt(race: Race, number: number): string {
  return nameAttempt(race, number).replace(/^./, (first) => first.toUpperCase());
}

export function assertAtRest({ registry }: App, race: Race, what: string): void {
  if (race.running || registry.races.has(race.id))
    throw new Refusal(`Race ${race.id} is still running. ${what} when it has ended.`);
}
