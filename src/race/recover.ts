import type { App } from "../fork/app.ts";
import { elapsedUntilCrash } from "../fork/finish/recover.ts";
import { INTERRUPTED_CAUSE, readRecord } from "../fork/store/record.ts";
import { messageOf } from "../util/errors.ts";
import { fromRaw, statIfPresent } from "../workspace/files.ts";
import type { Repo, StoredRace } from "../workspace/index.ts";
import { findMarkers, listExpired, readRace, salvageAndSweep, setRaceRunning } from "../workspace/index.ts";
import { listKept, locateKept } from "../workspace/pool/ignored.ts";
import { listUnsaved } from "../workspace/pool/state.ts";
import { describeChange } from "./change.ts";
import { releaseInstanceIn } from "./instances.ts";
import type { Note } from "./notes.ts";
import { type Attempt, isFinished, type Race, type RaceRecord } from "./record.ts";
import { storeWhole } from "./split/merge.ts";
import { RaceState } from "./state.ts";
import { changeRace, putAttempt, toRace } from "./store.ts";

const NOTICE_MS = 30_000;

async function sweep(app: App, repo: Repo): Promise<void> {
  const report = await salvageAndSweep(repo, (root) => releaseInstanceIn(app, repo, root));
  const expired = report.expired.flatMap(({ id }) => listExpired(repo, [id]));
  const message = await app.races?.describeSweep(report, expired);
  if (message) app.host.notify({ level: "warning", message, durationMs: NOTICE_MS });
}

/** Saves what was left in worktrees, rolls back a half-done apply, and drops races past their age. */
export function tidyUp(app: App, repo: Repo): Promise<void> {
  return app.registry.part(RaceState).sweeping.run(repo.root, () => sweep(app, repo));
}

/** Work that could not be saved when its attempt ended may have been saved since. */
function listUnsettled({ attempts, commits }: Race): Attempt[] {
  return attempts.filter(({ number, status, change }) => status === "running" || (!change && number in commits));
}

/** Whether a split has a finished part that no merge has met. */
function lacksMerge(race: Race): boolean {
  if (race.kind !== "split") return false;
  const { whole, attempts } = race;
  if (!whole) return true;
  const met = [...whole.merged, ...whole.leftOut.map(({ part }) => part), ...attempts.map(({ refines }) => refines)];
  return attempts.some((part) => isFinished(part) && !met.includes(part.number));
}

export async function findIgnored(raceId: string, attempt: number): Promise<Attempt["ignored"]> {
  const folder = locateKept({ raceId, attempt });
  if (!statIfPresent(folder)) return undefined;
  return { paths: (await listKept(folder)).map(fromRaw).sort(), folder };
}

/** What a fork that was cut short had spent, which counts against the race's budget. */
async function readSpending({ host }: App, { source }: Race, sessionID: string): Promise<Partial<Attempt>> {
  // Asking the parent leaves the worktree's instance asleep. But that chat may be gone, or another started the attempt.
  const children = await host.children(source).catch(() => []);
  const session = children.find(({ id }) => id === sessionID) ?? (await host.session(sessionID));
  const record = session && readRecord(session);
  if (!session || !record) return {};
  const usage = record.status === "running" ? session.usage : record.usage;
  return { usage, elapsedMs: await elapsedUntilCrash(host, { session, record }) };
}

/** An attempt with the work that was salvaged for it. Only the race's record says how it ended. */
async function withSalvage(app: App, repo: Repo, race: Race, attempt: Attempt): Promise<Attempt> {
  const { number, status, sessionID, awaitsSave, toSettle = [] } = attempt;
  const commit = race.commits[number];
  const change = commit ? await describeChange(repo, race, number) : undefined;
  const salvaged = { ...attempt, change, ignored: await findIgnored(race.id, number) };
  const isSaved = commit && !listUnsaved(race.id).some(({ job }) => job?.attempt === number);
  if (awaitsSave && isSaved && (await findMarkers(repo, commit, toSettle)).length === 0)
    return { ...salvaged, status: "done", cause: undefined, awaitsSave: undefined };
  if (status !== "running") return salvaged;
  if (!sessionID) return { ...salvaged, status: "interrupted", cause: "never started: OpenCode ended first" };
  const spending = await readSpending(app, race, sessionID).catch(() => ({}));
  return { ...salvaged, ...spending, status: "interrupted", cause: INTERRUPTED_CAUSE };
}

async function recover(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  await tidyUp(app, repo);
  const found = (await readRace(repo, stored.id)) ?? stored;
  const race = toRace(found);
  if (race.running) return race;
  const { unstored } = app.registry.part(RaceState);
  const keyOf = ({ number }: Attempt): string => `${race.id} ${number}`;
  const ended = listUnsettled(race).map((attempt) => unstored.get(keyOf(attempt)) ?? attempt);
  const settled = await Array.fromAsync(ended, (attempt) => withSalvage(app, repo, race, attempt));
  const change = (record: RaceRecord): void => {
    for (const attempt of settled) putAttempt(record, attempt);
    record.elapsedMs = Math.max(record.elapsedMs, ...record.attempts.map(({ elapsedMs }) => elapsedMs));
    if (found.state === "abandoned" && record.kind === "race")
      record.decision = { order: record.decision?.order ?? [], reasons: [{ kind: "interrupted" }] };
  };
  // Such a race is not damaged, and must not be offered for discarding. The next look tries again.
  const showUnstored = (note: Note): Race => {
    change(race);
    return { ...race, notes: [...race.notes, note] };
  };
  if (listUnsaved(race.id).some(({ phase }) => phase === "working")) return showUnstored({ code: "unsaved" });
  try {
    const changed = await changeRace(repo, race, change);
    if (changed.kind === "split") await storeWhole(repo, changed);
    const done = toRace(await setRaceRunning(repo, race.id, false));
    for (const attempt of race.attempts) unstored.delete(keyOf(attempt));
    return done;
  } catch (error) {
    return showUnstored({ code: "record-failed", message: messageOf(error) });
  }
}

/** Brings the record of a race that was cut short into line with what was salvaged. That happens once. */
export async function settle(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  const race = toRace(stored);
  if (race.running || (stored.state === "ended" && listUnsettled(race).length === 0 && !lacksMerge(race))) return race;
  return app.registry.part(RaceState).settling.run(stored.id, () => recover(app, repo, stored));
}
