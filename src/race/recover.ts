// What a killed OpenCode, or a full disk, left of races.
import type { App } from "../fork/app.ts";
import { INTERRUPTED_CAUSE, readRecord } from "../fork/record.ts";
import { elapsedUntilCrash } from "../fork/recover.ts";
import type { SessionInfo } from "../host/types.ts";
import { SharedJobs } from "../util/queue.ts";
import { listSome } from "../util/text.ts";
import { type Repo, readRace, type StoredRace, salvageAndSweep, setRaceRunning } from "../workspace/index.ts";
import { describeChange } from "./change.ts";
import { releaseFolder } from "./instances.ts";
import { type Attempt, attemptOf, type Race } from "./record.ts";
import { mergeWhole } from "./split/merge.ts";
import { changeRace, putAttempt, toRace } from "./store.ts";

const NOTICE_MS = 30_000;
const settling = new SharedJobs<Race>();
const sweeping = new SharedJobs<void>();

async function sweep(app: App, repo: Repo): Promise<void> {
  const report = await salvageAndSweep(repo, (root) => releaseFolder(app, repo, root));
  for (const { raceId, attempt, ignored } of report.salvaged)
    if (ignored)
      await changeRace(repo, raceId, (record) => void Object.assign(attemptOf(record, attempt) ?? {}, { ignored }));
  const saved = [...new Set(report.salvaged.map(({ raceId }) => raceId))];
  const messages = [
    ...saved.map((id) => `The work of a race that was cut short has been saved. Review it with /forks review ${id}.`),
    ...report.kept.map(({ root, reason }) => `An interrupted attempt is kept in ${root}: ${reason}`),
    ...report.recovered.map(({ action, raceId, leftAlone }) => {
      const except = leftAlone.length > 0 ? `, except files edited since: ${listSome(leftAlone, 10)}` : "";
      return `A half-done ${action} of ${raceId} was rolled back${except}.`;
    }),
    ...report.expired.flatMap(({ id, commits }) => {
      const named = Object.entries(commits).map(([number, commit]) => `attempt ${number} ${commit.slice(0, 12)}`);
      const where = `Until git prunes them, these commits still hold its work: ${listSome(named, 30)}.`;
      return named.length > 0 ? [`${id} was removed for its age. ${where}`] : [];
    }),
    ...report.warnings,
  ];
  if (messages.length > 0) app.host.notify({ level: "warning", message: messages.join("\n"), durationMs: NOTICE_MS });
}

/** Saves what was left in worktrees, rolls back a half-done apply, and drops races past their age. */
export function tidyUp(app: App, repo: Repo): Promise<void> {
  return sweeping.run(repo.root, () => sweep(app, repo));
}

async function markInterrupted({ host }: App, attempt: Attempt, session?: SessionInfo): Promise<Attempt> {
  const record = session && readRecord(session);
  return {
    ...attempt,
    sessionID: session?.id ?? attempt.sessionID,
    status: "interrupted",
    cause: session || attempt.sessionID ? INTERRUPTED_CAUSE : "never started: OpenCode ended first",
    usage: session?.usage ?? attempt.usage,
    elapsedMs: session && record ? await elapsedUntilCrash(host, { session, record }) : attempt.elapsedMs,
  };
}

/** Work that could not be saved when its attempt ended may have been saved since. */
const lacksChange = ({ commits }: Race, { number, change }: Attempt): boolean => !change && number in commits;

async function mend(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  await tidyUp(app, repo);
  const found = (await readRace(repo, stored.id)) ?? stored;
  const before = toRace(found);
  if (before.running) return before;
  const children = await app.host.children(before.source);
  const sessionOf = ({ number }: Attempt): SessionInfo | undefined =>
    children.find((child) => {
      const link = readRecord(child)?.race;
      return link?.id === before.id && link.attempt === number;
    });
  const mended: Attempt[] = [];
  for (const attempt of before.attempts) {
    const wasCut = attempt.status === "running";
    if (!wasCut && !lacksChange(before, attempt)) continue;
    const change = attempt.number in before.commits ? await describeChange(repo, before, attempt.number) : undefined;
    mended.push({ ...(wasCut ? await markInterrupted(app, attempt, sessionOf(attempt)) : attempt), change });
  }
  const race = await changeRace(repo, before.id, (record) => {
    for (const attempt of mended) putAttempt(record, attempt);
    if (found.state !== "abandoned" || record.isolated || record.split) return;
    record.decision = { order: record.decision?.order ?? [], doubt: "OpenCode ended before the verdict" };
  });
  if (race.split) await changeRace(repo, race.id, await mergeWhole(repo, race));
  return toRace(await setRaceRunning(repo, race.id, false));
}

/** Brings the record of a race that was cut short into line with what was salvaged. That happens once. */
export async function settle(app: App, repo: Repo, stored: StoredRace): Promise<Race> {
  const race = toRace(stored);
  const isUnsettled = (attempt: Attempt): boolean => attempt.status === "running" || lacksChange(race, attempt);
  if (race.running || (stored.state === "ended" && !race.attempts.some(isUnsettled))) return race;
  return settling.run(stored.id, () => mend(app, repo, stored));
}
