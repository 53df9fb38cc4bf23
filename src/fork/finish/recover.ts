import type { Host } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import type { SessionInfo, Usage } from "../../host/types.ts";
import { isAlive } from "../../util/owner.ts";
import type { App } from "../app.ts";
import { listUnreported } from "../change/finish.ts";
import { KINDS } from "../kinds.ts";
import { appendHistory } from "../store/history.ts";
import { claimAbandoned, clearMarker } from "../store/markers.ts";
import { type Fork, INTERRUPTED_CAUSE, readRecord } from "../store/record.ts";
import { sumUsage, toView } from "../view.ts";
import { deliverOwed, deliverResult } from "./deliver.ts";
import { describeChanges } from "./report.ts";

async function usageOfTree(host: Host, session: SessionInfo): Promise<Usage> {
  const below = await Promise.all((await host.children(session.id)).map((child) => usageOfTree(host, child)));
  return sumUsage([session.usage, ...below]);
}

/** Its time over all its runs. One that a crash cut short counts from its first message to its last. */
export async function elapsedUntilCrash(host: Host, { session, record }: Fork): Promise<number> {
  // The record in hand may only seem settled, by `withTrueStatus`.
  const { status, elapsedMs } = readRecord(session) ?? record;
  let [first, last] = [0, 0];
  for await (const { time } of status === "running" ? host.transcript(session.id) : []) {
    if (time < (record.startedAt ?? 0)) break;
    [first, last] = [time, last || time];
  }
  return elapsedMs + (last ? Math.max(1, last - first) : 0);
}

async function markInterrupted(app: App, fork: Fork): Promise<void> {
  const { host, format } = app;
  const { session, record } = fork;
  const [usage, elapsedMs] = await Promise.all([usageOfTree(host, session), elapsedUntilCrash(host, fork)]);
  const { kind } = record;
  const found = await listUnreported(app, session.id).catch(() => undefined);
  // An older release kept no list, so "none" may not be true.
  const changes = found?.paths.length || found?.unknown?.length ? found : undefined;
  const described = describeChanges(record, changes);
  const unrecorded = {
    cost: Math.max(0, usage.cost - record.usage.cost),
    tokens: Math.max(0, usage.tokens - record.usage.tokens),
    cached: Math.max(0, (usage.cached ?? 0) - (record.usage.cached ?? 0)) || undefined,
  };
  const model = modelName(record.model);
  await appendHistory({ type: "fork", id: session.id, kind, status: "interrupted", model, ...unrecorded });
  const ending = { status: "interrupted", cause: INTERRUPTED_CAUSE, usage, elapsedMs } as const;
  const key = `${session.id}:interrupted:${record.owner.pid}:${elapsedMs}`;
  // The parent's own call died with it, so this is how it learns the id to resume.
  const notice = { ...format.interruption({ ...toView(fork), ...ending }, changes), key, wake: false };
  const origin = record.origins?.at(-1);
  if (origin && record.background && changes) origin.changed = described.changed;
  const undelivered = KINDS[kind].parentHears ? notice : null;
  const fields = { ...ending, ...described, endedAt: Date.now(), origins: record.origins, undelivered };
  Object.assign(record, fields);
  await host.store(session.id, fields);
}

async function recoverFork(app: App, sessionID: string): Promise<void> {
  const session = await app.host.session(sessionID);
  const record = session && readRecord(session);
  if (!session || !record) return clearMarker({ sessionID });
  // An earlier run's result comes before the news of a later one.
  if (!(await deliverResult(app, { session, record }, true)) || app.registry.runs.has(sessionID)) return;
  if (record.status !== "running" || isAlive(record.owner)) return clearMarker({ sessionID });
  const fork = { session, record };
  await markInterrupted(app, fork);
  app.publish({ type: "changed", fork: toView(fork) });
  if (record.undelivered) await deliverResult(app, fork, true);
  else clearMarker({ sessionID });
}

/** Settles the forks that a killed OpenCode left in this directory. */
export async function recoverForks(app: App): Promise<void> {
  const abandoned = await claimAbandoned(app.host.directory);
  await Promise.all(abandoned.map((one) => (one.owed ? deliverOwed(app, one, true) : recoverFork(app, one.sessionID))));
}
