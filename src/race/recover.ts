// What a killed OpenCode, or a full disk, left of races.
import type { App } from "../fork/app.ts";
import { messageOf } from "../util/errors.ts";
import { SharedJobs } from "../util/queue.ts";
import { listSome, oneLine } from "../util/text.ts";
import { type Repo, readRace, type StoredRace, salvageAndSweep, setRaceRunning } from "../workspace/index.ts";
import { noteExpiry } from "./expired.ts";
import { releaseFolder } from "./instances.ts";
import { listUnsaved, mendAttempt } from "./mend.ts";
import { type Attempt, hasChanges, type Race, type RaceRecord } from "./record.ts";
import { mergeWhole } from "./split/merge.ts";
import { changeRace, putAttempt, toRace } from "./store.ts";

const NOTICE_MS = 30_000;
const settling = new SharedJobs<Race>();
const sweeping = new SharedJobs<void>();

async function sweep(app: App, repo: Repo): Promise<void> {
  const report = await salvageAndSweep(repo, (root) => releaseFolder(app, repo, root));
  const saved = [...new Set(report.salvaged.map(({ raceId }) => raceId))];
  const messages = [
    ...saved.map((id) => `The work of a race that was cut short has been saved. Review it with /forks review ${id}.`),
    ...report.kept.map(({ root, reason }) => `An interrupted attempt is kept in ${root}: ${reason}`),
    ...report.recovered.map(({ action, raceId, leftAlone }) => {
      const except = leftAlone.length > 0 ? `, except files edited since: ${listSome(leftAlone, 10)}` : "";
      return `A half-done ${action} of ${raceId} was rolled back${except}.`;
    }),
    ...report.expired.flatMap(({ id, commits }) => noteExpiry(repo, id, commits)),
    ...report.warnings,
  ];
  if (messages.length > 0) app.host.notify({ level: "warning", message: messages.join("\n"), durationMs: NOTICE_MS });
}

/** Saves what was left in worktrees, rolls back a half-done apply, and drops races past their age. */
export function tidyUp(app: App, repo: Repo): Promise<void> {
  return sweeping.run(repo.root, () => sweep(app, repo));
}

/** Work that could not be saved when its attempt ended may have been saved since. */
function listUnsettled({ attempts, commits }: Race): Attempt[] {
  return attempts.filter(({ number, status, change }) => status === "running" || (!change && number in commits));
}

/** Whether a split has a finished part that no merge has met. */
function lacksMerge({ split, attempts }: Race): boolean {
  if (!split?.whole) return split !== undefined;
  const met = [...split.merged, ...split.leftOut.map(({ part }) => part), ...attempts.map(({ refines }) => refines)];
  return attempts.some((part) => part.status === "done" && hasChanges(part) && !met.includes(part.number));
}

async function store(repo: Repo, id: string, change: (record: RaceRecord) => void): Promise<Race> {
  const race = await changeRace(repo, id, change);
  if (race.split) await changeRace(repo, id, await mergeWhole(repo, race));
  return toRace(await setRaceRunning(repo, id, false));
}

async function mend(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  await tidyUp(app, repo);
  const found = (await readRace(repo, stored.id)) ?? stored;
  const race = toRace(found);
  if (race.running) return race;
  const mended: Attempt[] = [];
  for (const attempt of listUnsettled(race)) mended.push(await mendAttempt(app.host, repo, race, attempt));
  const change = (record: RaceRecord): void => {
    for (const attempt of mended) putAttempt(record, attempt);
    record.elapsedMs = Math.max(record.elapsedMs, ...record.attempts.map(({ elapsedMs }) => elapsedMs));
    if (found.state !== "abandoned" || record.isolated || record.split) return;
    record.decision = { order: record.decision?.order ?? [], doubt: "OpenCode ended before the verdict" };
  };
  // Such a race is not damaged, and must not be offered for discarding. The next look tries again.
  const showUnstored = (warning: string): Race => {
    change(race);
    return { ...race, notes: [...race.notes, `warning: ${oneLine(warning, 400)}`] };
  };
  if (listUnsaved(race.id).some(({ phase }) => phase === "working"))
    return showUnstored("some of its work is still only in its folder. It is saved once the disk has room.");
  return store(repo, race.id, change).catch((error: unknown) =>
    showUnstored(`its record could not be brought up to date: ${messageOf(error)}`),
  );
}

/** Brings the record of a race that was cut short into line with what was salvaged. That happens once. */
export async function settle(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  const race = toRace(stored);
  if (race.running || (stored.state === "ended" && listUnsettled(race).length === 0 && !lacksMerge(race))) return race;
  return settling.run(stored.id, () => mend(app, repo, stored));
}
