import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { App } from "./app.ts";
import { type Fork, findUnreadable, readRecord, withTrueStatus } from "./record.ts";
import { type ForkView, toView } from "./view.ts";

/** A chat's own forks, oldest first. Asking the parent leaves an attempt's idle folder asleep. */
export async function forksOf({ host }: App, sessionID: string): Promise<Fork[]> {
  const forks = (await host.children(sessionID)).flatMap((session) => {
    const record = readRecord(session);
    return record ? [{ session, record: withTrueStatus(record) }] : [];
  });
  return forks.sort((a, b) => a.record.createdAt - b.record.createdAt);
}

export async function viewsOf(app: App, sessionID: string): Promise<ForkView[]> {
  return (await forksOf(app, sessionID)).map(
    (fork) => app.registry.runs.get(fork.session.id)?.watch.view() ?? toView(fork),
  );
}

export async function findOwnFork(app: App, sessionID: string, id: string): Promise<Fork> {
  const children = await app.host.children(sessionID);
  const session = children.find((child) => child.id === id);
  const record = session && readRecord(session);
  if (session && record) return { session, record: withTrueStatus(record) };
  throw new Refusal((session && findUnreadable(session)) ?? `"${oneLine(id, 60)}" is not a fork of this chat.`);
}

export function assertNotElsewhere({ session, record }: Fork): void {
  if (record.status !== "running" || record.owner.pid === process.pid) return;
  throw new Refusal(`${session.id} is running in another OpenCode process (pid ${record.owner.pid}).`);
}

/** Resolves once the fork has ended. False if it was not running. */
export async function stopFork(app: App, fork: Fork, cause: string): Promise<boolean> {
  assertNotElsewhere(fork);
  const run = app.registry.runs.get(fork.session.id);
  run?.watch.stop({ status: "stopped", cause });
  await run?.finished;
  return run !== undefined;
}
