// Races belong to the workspace: any of its chats may list them and act on them.
import type { App } from "../fork/app.ts";
import { isRaceID } from "../fork/races.ts";
import { chatsBehind } from "../fork/store/chat-notes.ts";
import { findOwnFork } from "../fork/store/family.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { followFiles, stampFiles } from "../workspace/attempts/standing.ts";
import {
  type ExpiredWork,
  listExpired,
  openRepo,
  type Repo,
  readRace,
  type StoredRace,
  surveyRaces,
} from "../workspace/index.ts";
import { hasUnsavedWork } from "../workspace/pool/sweep.ts";
import type { RaceRequest } from "./actions/outcome.ts";
import { publishChange } from "./events.ts";
import { recordUndo } from "./ratings.ts";
import { type Race, titleWork, type Work, type WorkID, workOf } from "./record.ts";
import { settle, tidyUp } from "./recover.ts";
import { RunningRace } from "./running.ts";
import { RaceState } from "./state.ts";
import { toRace } from "./store.ts";

type Target = Pick<RaceRequest, "id" | "attempt">;

export interface Located {
  repo: Repo;
  race: Race;
  attempt?: WorkID;
}

export interface Survey {
  /** This chat's first, then the others'. Each group is newest first. */
  races: (Race & { own: boolean })[];
  damaged: { id: string; reason: string }[];
  expired?: ExpiredWork[];
}

/** Undefined outside a git repository. */
export const findRepo = ({ host, registry }: App): Promise<Repo | undefined> =>
  openRepo(host.directory, registry).catch(() => undefined);

/** What counts as applied goes by the user's files, whoever changed them: the host's undo and redo, git, or the user. */
function followApplies(app: App, repo: Repo, id: string, afterHostUndo = false): Promise<StoredRace | undefined> {
  const { agreed, following } = app.registry.part(RaceState);
  const follow = async (): Promise<StoredRace | undefined> => {
    const { changed, ...seen } = await followFiles(repo, id, afterHostUndo);
    const stored = await readRace(repo, id);
    if (!stored) return undefined;
    const race = toRace(stored);
    if (changed) await recordUndo(app, id, race.applies).then(() => publishChange(app, race.source, race));
    agreed.set(id, { ...seen, applies: JSON.stringify(stored.applies) });
    return stored;
  };
  // If it fails, as on a full disk, the record stands until the next look. An apply or undo reads the files itself.
  return following.run(id, follow).catch(() => undefined);
}

/** Ratings and screens must not wait until a race is next read. */
export async function followHostUndo(app: App): Promise<void> {
  const repo = await findRepo(app);
  if (!repo) return;
  const races = (await surveyRaces(repo)).races.filter(({ wasApplied }) => wasApplied);
  await Promise.all(races.map(({ id }) => followApplies(app, repo, id, true)));
}

/** A stored race, brought into line with what was salvaged, the user's files and what is running. */
async function bringUpToDate(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  // Following the files costs a few merges, so it is done only when they or the applies have changed.
  const last = app.registry.part(RaceState).agreed.get(stored.id);
  const isAgreed = last?.applies === JSON.stringify(stored.applies) && last.stamp === stampFiles(repo, last.paths);
  const followed = stored.wasApplied && !isAgreed ? await followApplies(app, repo, stored.id) : undefined;
  const race = await settle(app, repo, followed ?? stored);
  const running = app.registry.races.get(race.id);
  return running instanceof RunningRace ? { ...race, ...running.progress.now() } : race;
}

export async function loadRace(app: App, repo: Repo, id: string): Promise<Race> {
  // A save that failed, as on a full disk, may work now.
  if (hasUnsavedWork(repo)) await tidyUp(app, repo);
  const stored = /^[\w-]+$/.test(id) ? await readRace(repo, id) : undefined;
  if (!stored)
    throw new Refusal(`"${oneLine(id, 60)}" is not a race of this workspace, or it was discarded.`, "not-found");
  return bringUpToDate(app, repo, stored);
}

/** Outside a git repository there are none. */
export async function surveyWorkspace(app: App, sessionID?: string): Promise<Survey> {
  const repo = await findRepo(app);
  if (!repo) return { races: [], damaged: [] };
  if (hasUnsavedWork(repo)) await tidyUp(app, repo);
  const { races: stored, damaged } = await surveyRaces(repo);
  const chats = sessionID ? await chatsBehind(app.host, sessionID) : [];
  const races: Survey["races"] = [];
  for (const one of stored) {
    await bringUpToDate(app, repo, one).then(
      (race) => races.push({ ...race, own: chats.includes(race.source) }),
      (error: unknown) => damaged.push({ id: one.id, reason: messageOf(error) }),
    );
  }
  return { races: races.toSorted((a, b) => Number(b.own) - Number(a.own)), damaged, expired: listExpired(repo) };
}

async function findByTask(app: App, sessionID: string, id: string): Promise<Target & { id: string }> {
  for (const race of (await surveyWorkspace(app, sessionID)).races) {
    const attempt = race.attempts.find((one) => one.sessionID === id);
    if (attempt) return { id: race.id, attempt: attempt.number };
  }
  const { race } = (await findOwnFork(app, sessionID, id)).record;
  if (race) return race;
  const why = `${id} worked in the user's own tree, and is part of no race.`;
  throw new Refusal(`${why} diff and undo take its id.`, "invalid");
}

/** With no id, the chat's only race. */
export async function locate(app: App, sessionID: string, { id, attempt }: Target): Promise<Located> {
  const repo = await openRepo(app.host.directory, app.registry);
  if (id) {
    const link = isRaceID(id) ? { id, attempt } : await findByTask(app, sessionID, id);
    return { repo, race: await loadRace(app, repo, link.id), attempt: attempt ?? link.attempt };
  }
  const { races } = await surveyWorkspace(app, sessionID);
  const [race, ...others] = races.filter(({ own }) => own);
  if (race && others.length === 0) return { repo, race, attempt };
  if (race) throw new Refusal("This chat has several races. Give the race_id of one.", "invalid");
  const elsewhere = races.length > 0 ? " Other chats have: list them, and give the race_id of one." : "";
  throw new Refusal(`This chat has no races or isolated forks.${elsewhere}`, "not-found");
}

/** With none given: a split's whole, or the only attempt. */
export function pickWork(race: Race, given: WorkID | undefined): Work {
  const { kind, id, attempts } = race;
  const wanted = given ?? (kind === "split" ? "whole" : attempts.length === 1 ? 1 : undefined);
  const work = wanted && workOf(race, wanted);
  if (work) return work;
  if (kind === "split" && wanted === "whole") throw new Refusal(`The parts of ${id} have not been merged yet.`, "busy");
  const noun = kind === "split" ? "part" : "attempt";
  throw new Refusal(`Say which ${noun} of ${id}: a number from 1 to ${attempts.length}.`, "invalid");
}

export function pickSaved(race: Race, given: WorkID | undefined): Work {
  const work = pickWork(race, given);
  if (work.number === "whole" || work.number in race.commits) return work;
  const why = work.status === "running" ? "it is still running" : (work.cause ?? work.status);
  throw new Refusal(`${titleWork(race, work.number)} has no saved work: ${why}`, "not-found");
}

export function assertAtRest({ registry }: App, { id, running }: Race, what: string): void {
  if (running || registry.races.has(id))
    throw new Refusal(`${id} is still running. ${what} when it has ended.`, "busy");
}
