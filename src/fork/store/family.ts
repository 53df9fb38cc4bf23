import type { SessionInfo } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { isThisProcess } from "../../util/owner.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { chatsBehind } from "../finish/successor.ts";
import { type ForkView, toView } from "../view.ts";
import { type Fork, findUnreadable, readRecord, withTrueStatus } from "./record.ts";

/** With those of the chats that it carries on from. Asking the parent leaves an attempt's idle folder asleep. */
async function childrenOf({ host }: App, sessionID: string): Promise<SessionInfo[]> {
  return (await Promise.all((await chatsBehind(host, sessionID)).map((id) => host.children(id)))).flat();
}

/** Oldest first. */
export async function forksOf(app: App, sessionID: string): Promise<Fork[]> {
  const forks = (await childrenOf(app, sessionID)).flatMap((session) => {
    const record = readRecord(session);
    return record ? [{ session, record: withTrueStatus(record) }] : [];
  });
  return forks.sort((a, b) => a.record.createdAt - b.record.createdAt);
}

/** A later chat may be on another provider. */
async function redactView(view: ForkView): Promise<ForkView> {
  const { redact } = await import("../../context/redact/index.ts");
  const [cause, step] = await Promise.all([view.cause, view.step].map((text) => text && redact(text)));
  return { ...view, task: await redact(view.task), cause, step };
}

export async function viewsOf(app: App, sessionID: string): Promise<ForkView[]> {
  const views = (await forksOf(app, sessionID)).map(
    (fork) => app.registry.runs.get(fork.session.id)?.watch.view() ?? toView(fork),
  );
  return Promise.all(views.map((view) => (view.source === sessionID ? view : redactView(view))));
}

export async function findOwnFork(app: App, sessionID: string, id: string): Promise<Fork> {
  const session = (await childrenOf(app, sessionID)).find((child) => child.id === id);
  const record = session && readRecord(session);
  if (session && record) return { session, record: withTrueStatus(record) };
  throw new Refusal((session && findUnreadable(session)) ?? `"${oneLine(id, 60)}" is not a fork of this chat.`);
}

export function assertNotElsewhere({ session, record }: Fork): void {
  if (record.status !== "running" || isThisProcess(record.owner)) return;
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
