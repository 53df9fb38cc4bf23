// Which forks belong to a chat: its own, those of the chats that it carries on from, and those that it was cloned with.
import { storedReports } from "../../context/fork-reports.ts";
import { redactValue } from "../../context/redact/index.ts";
import type { Part, SessionInfo } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { isThisProcess } from "../../util/owner.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { isRaceID } from "../races.ts";
import { type ForkView, toView } from "../view.ts";
import { chatsBehind } from "./chat-notes.ts";
import { type Fork, findUnreadable, readRecord, withTrueStatus } from "./record.ts";

export function toFork(session: SessionInfo): Fork | undefined {
  const record = readRecord(session);
  return record && { session, record: withTrueStatus(record) };
}

/** The forks and races that this gives the result or the start of. An id that is merely mentioned does not count. */
function listStarted(part: Part): string[] {
  if (part.type === "file") return [];
  const ids = storedReports(part)?.map(({ id }) => id);
  // A chat also hears of another's race, if its user acts on that.
  if (part.type === "text") return ids?.filter((id) => !isRaceID(id)) ?? [];
  if (part.name !== "fork_session" && part.name !== "fork_race") return [];
  // A result from before `details` has only its text.
  return ids ?? /^(?:task|race)_id: (\w+)\n/.exec(part.output)?.slice(1) ?? [];
}

/** Hosts do not say that a chat is a clone. So its history is read, once, and only when a fork is looked for. */
export async function readInherited({ host, registry }: App, chatID: string): Promise<Set<string>> {
  const known = registry.inherited.get(chatID);
  if (known) return known;
  const ids = new Set<string>();
  for await (const { parts } of host.transcript(chatID)) for (const id of parts.flatMap(listStarted)) ids.add(id);
  registry.inherited.set(chatID, ids);
  return ids;
}

async function findInherited(app: App, chatID: string, id: string): Promise<SessionInfo | undefined> {
  const session = await app.host.session(id);
  if (!session) return undefined;
  const raceID = readRecord(session)?.race?.id;
  for (const chat of await chatsBehind(app.host, chatID)) {
    const ids = await readInherited(app, chat);
    if (raceID && ids.has(raceID)) ids.add(id);
    if (ids.has(id)) return session;
  }
  return undefined;
}

/** Asking the parent leaves an attempt's idle worktree asleep. */
async function sessionsOf({ host, registry }: App, chatID: string): Promise<SessionInfo[]> {
  const chats = await chatsBehind(host, chatID);
  const children = (await Promise.all(chats.map((id) => host.children(id)))).flat();
  const known = new Set(children.map(({ id }) => id));
  const inherited = new Set(chats.flatMap((id) => [...(registry.inherited.get(id) ?? [])]));
  const others = await Promise.all(
    [...inherited].flatMap((id) => (known.has(id) || isRaceID(id) ? [] : host.session(id))),
  );
  return [...children, ...others.filter((session) => session !== undefined)];
}

/** Oldest first. */
export async function forksOf(app: App, chatID: string): Promise<Fork[]> {
  const forks = (await sessionsOf(app, chatID)).flatMap((session) => toFork(session) ?? []);
  return forks.sort((a, b) => a.record.createdAt - b.record.createdAt);
}

export function currentView({ registry }: App, fork: Fork): ForkView {
  return registry.runs.get(fork.session.id)?.watch.view() ?? toView(fork);
}

/** Another chat's are redacted, as this one may be on another provider. */
export async function viewsOf(app: App, chatID: string): Promise<ForkView[]> {
  const views = (await forksOf(app, chatID)).map(async (fork) => {
    const view = currentView(app, fork);
    const { source, task, cause, step } = view;
    return source === chatID ? view : { ...view, ...(await redactValue({ task, cause, step })) };
  });
  return Promise.all(views);
}

export async function findOwnFork(app: App, chatID: string, id: string): Promise<Fork> {
  const session =
    (await sessionsOf(app, chatID)).find((one) => one.id === id) ?? (await findInherited(app, chatID, id));
  const fork = session && toFork(session);
  if (fork) return fork;
  const unreadable = session && findUnreadable(session);
  if (unreadable) throw new Refusal(unreadable, "unreadable");
  throw new Refusal(`"${oneLine(id, 60)}" is not a fork of this chat.`, "not-found");
}

export function assertNotElsewhere({ session, record }: Fork): void {
  if (record.status !== "running" || isThisProcess(record.owner)) return;
  throw new Refusal(`${session.id} is running in another OpenCode process (pid ${record.owner.pid}).`, "busy");
}

/** Resolves once the fork has ended. False if it was not running. */
export async function stopFork(app: App, fork: Fork, cause: string): Promise<boolean> {
  assertNotElsewhere(fork);
  const run = app.registry.runs.get(fork.session.id);
  run?.watch.stop({ status: "stopped", cause });
  await run?.finished;
  return run !== undefined;
}
