import forkText from "../../prompts/fork.md" with { type: "text" };
import type { Host } from "../host/host.ts";
import { modelName } from "../host/models.ts";
import type { SessionInfo, Usage } from "../host/types.ts";
import { isAlive } from "../util/owner.ts";
import { loadPhrases } from "../util/prompts.ts";
import type { App } from "./app.ts";
import { deliverOwed, deliverResult } from "./deliver.ts";
import { appendHistory } from "./history.ts";
import { KINDS } from "./kinds.ts";
import { claimAbandoned, clearMarker } from "./markers.ts";
import { type Fork, INTERRUPTED_CAUSE, readRecord } from "./record.ts";
import { sumUsage, toView } from "./view.ts";

const say = loadPhrases(forkText);

async function usageOfTree(host: Host, session: SessionInfo): Promise<Usage> {
  const below = await Promise.all((await host.children(session.id)).map((child) => usageOfTree(host, child)));
  return sumUsage([session.usage, ...below]);
}

async function markInterrupted({ host }: App, { session, record }: Fork): Promise<void> {
  const usage = await usageOfTree(host, session);
  const { kind, task } = record;
  const text = say("interrupted", { id: session.id, task, cause: INTERRUPTED_CAUSE });
  const notice = { key: `${session.id}:interrupted:${record.owner.pid}`, text, wake: false };
  const unrecorded = {
    cost: Math.max(0, usage.cost - record.usage.cost),
    tokens: Math.max(0, usage.tokens - record.usage.tokens),
  };
  const model = modelName(record.model);
  await appendHistory({ type: "fork", id: session.id, kind, status: "interrupted", model, ...unrecorded });
  // The parent's own call died with it, so this is how it learns the id to resume.
  const fields = {
    status: "interrupted",
    cause: INTERRUPTED_CAUSE,
    usage,
    undelivered: KINDS[kind].parentHears ? notice : null,
  };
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
