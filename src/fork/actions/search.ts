// The user's way to any fork of the project, whichever chat it belongs to. A model is held to `findOwnFork`.
import type { SessionInfo } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { isInside } from "../../util/paths.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { type ForkResult, toResult } from "../finish/report.ts";
import { readSteps, summarize } from "../finish/summary.ts";
import { isRaceID } from "../races.ts";
import { type Invocation, isByHand } from "../start/admit.ts";
import { currentView, findOwnFork, forksOf, readInherited, toFork } from "../store/family.ts";
import type { Fork } from "../store/record.ts";
import type { ForkView } from "../view.ts";

const simplify = (text: string): string => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** To a host, every folder outside git is the same project. */
function toProjectFork({ host }: App, session: SessionInfo): Fork | undefined {
  return isInside(host.root, session.directory) ? toFork(session) : undefined;
}

/** The project's plain forks that have each of `words` in their title, newest first. */
export async function searchForks(app: App, words = ""): Promise<ForkView[]> {
  const wanted = simplify(words).split(/\s+/);
  const forks = (await app.host.projectSessions()).flatMap((session) => toProjectFork(app, session) ?? []);
  return forks
    .filter(({ session, record }) => {
      const title = simplify(`${record.task} ${session.title.replace(/^Fork: /, "")}`);
      return record.kind === "fork" && wanted.every((word) => title.includes(word));
    })
    .sort((a, b) => b.record.createdAt - a.record.createdAt)
    .map((fork) => currentView(app, fork));
}

/** One of the chat's own, or any that works in this project's tree. */
export async function findProjectFork(app: App, chatID: string, id: string): Promise<Fork> {
  const session = await app.host.session(id);
  const fork = session && toProjectFork(app, session);
  return fork ?? findOwnFork(app, chatID, id);
}

export function findForkFor(app: App, invocation: Invocation, id: string): Promise<Fork> {
  return (isByHand(invocation) ? findProjectFork : findOwnFork)(app, invocation.caller.session.id, id);
}

/**
 * The plain fork whose change is meant: the one with that id, or else the chat's latest to have changed files.
 * Undefined if a race is meant.
 */
export async function findChanged(app: App, invocation: Invocation, id?: string): Promise<string | undefined> {
  if (id && isRaceID(id)) return undefined;
  try {
    if (id) return (await findForkFor(app, invocation, id)).record.race ? undefined : id;
    await readInherited(app, invocation.caller.session.id);
    const forks = await forksOf(app, invocation.caller.session.id);
    if (forks.some(({ record }) => record.race)) return undefined;
    const changed = forks.filter(({ record }) => record.hasChanged);
    const [latest] = changed.sort((a, b) => (b.record.endedAt ?? 0) - (a.record.endedAt ?? 0));
    if (latest) return latest.session.id;
    throw new Refusal("No fork of this chat has changed files, and it has no races or isolated forks.", "not-found");
  } catch (error) {
    // Any chat may act on the workspace's races, also by an attempt's id.
    if (error instanceof Refusal && error.code === "not-found" && (await app.races?.areStored())) return undefined;
    throw error;
  }
}

/** Of its latest run. It is read from the fork's own session, so it outlasts a restart. */
export async function readResult({ host }: App, { session, record }: Fork): Promise<ForkResult> {
  if (record.status === "running")
    throw new Refusal(`"${oneLine(record.task, 60)}" is still running, and has no result yet.`, "busy");
  const { text } = summarize(await readSteps(host, session.id, record.startedAt ?? 0));
  return toResult(record, text);
}
