// The user's way to any fork of the project, whichever chat it belongs to. A model is held to `findOwnFork`.
import { Refusal } from "../../util/errors.ts";
import { isInside } from "../../util/paths.ts";
import { elide, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import type { ForkResult } from "../finish/report.ts";
import { readSteps, SUMMARY_BYTES, summarize } from "../finish/summary.ts";
import { currentView, findOwnFork, toFork } from "../store/family.ts";
import type { Fork } from "../store/record.ts";
import type { ForkView } from "../view.ts";

const fold = (text: string): string => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** The project's plain forks that have each of `words` in their title, newest first. */
export async function searchForks(app: App, words = ""): Promise<ForkView[]> {
  const wanted = fold(words).split(/\s+/);
  const forks = (await app.host.projectSessions()).flatMap((session) => toFork(session) ?? []);
  return forks
    .filter(({ session, record }) => {
      const title = fold(`${record.task} ${session.title.replace(/^Fork: /, "")}`);
      return record.kind === "fork" && wanted.every((word) => title.includes(word));
    })
    .sort((a, b) => b.record.createdAt - a.record.createdAt)
    .map((fork) => currentView(app, fork));
}

/** One of the chat's own, or any that works in this project's tree. */
export async function findProjectFork(app: App, chatID: string, id: string): Promise<Fork> {
  const session = /^ses_\w+$/.test(id) ? await app.host.session(id) : undefined;
  const fork = session && isInside(app.host.root, session.directory) && toFork(session);
  return fork || findOwnFork(app, chatID, id);
}

/** Of its latest run. It is read from the fork's own session, so it outlasts a restart. */
export async function readResult({ host }: App, { session, record }: Fork): Promise<ForkResult> {
  if (record.status === "running")
    throw new Refusal(`"${oneLine(record.task, 60)}" is still running, and has no result yet.`, "busy");
  const { text } = summarize(await readSteps(host, session.id, record.startedAt ?? 0));
  return { summary: elide(text, SUMMARY_BYTES), changed: record.changed ?? record.origins?.at(-1)?.changed ?? [] };
}
