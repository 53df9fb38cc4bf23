// The host's /undo knows nothing of work in the background. This stops what an undone turn started, and names its edits.
import { listSome, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { KINDS } from "../kinds.ts";
import type { Ending } from "../run/watch.ts";
import { type Span, storeChatNotes } from "../store/chat-notes.ts";
import { forksOf } from "../store/family.ts";
import type { Fork } from "../store/record.ts";

const UNDONE: Ending = { status: "stopped", cause: "the turn that started it was undone" };
const READING_TIME_MS = 30_000;
const LISTED_FORKS = 8;

const holds = ({ from, to }: Span, time?: number): boolean => time !== undefined && from <= time && time <= to;

function stopRaces({ registry }: App, chatID: string, span: Span): string[] {
  const undone = [...registry.races].filter(
    ([, { background, source, request }]) => background && source === chatID && holds(span, request?.time),
  );
  for (const [, race] of undone) race.stop(UNDONE);
  return undone.map(([id]) => `Stopped ${id}. It worked in worktrees, and its work so far is kept.`);
}

/** Stops the fork if it is running for an undone turn. Returns what the user should know of it. */
async function undoFork(app: App, stored: Fork, chatID: string, span: Span): Promise<string[]> {
  const run = app.registry.runs.get(stored.session.id);
  const { record } = run?.watch.fork ?? stored;
  const { origins = [], kind, task } = record;
  const latest = origins.at(-1);
  // A result that is undone leaves the model as unaware of the edits as an undone start does.
  const undone = origins.filter(
    (origin) =>
      origin.chat === chatID && (holds(span, origin.time) || (origin === latest && holds(span, record.deliveredAt))),
  );
  const stops = run && KINDS[kind].parentHears && latest?.chat === chatID && holds(span, latest.time);
  if (stops) {
    run.watch.stop(UNDONE);
    await run.finished;
  }
  const name = `"${oneLine(task, 60)}"`;
  const files = [...new Set(undone.flatMap(({ changed = [] }) => changed))].map((file) => oneLine(file));
  const wayBack = KINDS[kind].tracksChanges ? `\nTo take that back: /forks undo ${stored.session.id}` : "";
  if (files.length > 0)
    return [`${stops ? `Stopped ${name}. It` : name} had changed: ${listSome(files, 20)}${wayBack}`];
  if (stops) return [`Stopped ${name}. It had changed no files.`];
  const isUnknown = record.status === "interrupted" && record.background && KINDS[kind].tracksChanges;
  return isUnknown && latest && !latest.changed && undone.includes(latest)
    ? [`${name} may have changed files.${wayBack}`]
    : [];
}

/** After an undo or a redo. `span` is what is newly undone. */
export async function followUndo(app: App, sessionID: string, span: Span | undefined): Promise<void> {
  const { host, registry } = app;
  const races = span ? stopRaces(app, sessionID, span) : [];
  const [forks, turns] = await Promise.all([forksOf(app, sessionID), registry.undone.load(host, sessionID)]);
  if (forks.length === 0 && races.length === 0) return;
  const [told] = await Promise.all([
    Promise.all(span ? forks.map((fork) => undoFork(app, fork, sessionID, span)) : []),
    storeChatNotes(host, sessionID, { undone: turns.spans }),
  ]);
  const lines = [...races, ...told.flat()];
  if (lines.length === 0) return;
  const more = lines.length > LISTED_FORKS ? [`And ${lines.length - LISTED_FORKS} more: see /forks.`] : [];
  const advice = "Undo does not take back what is done in the background.";
  const message = [...lines.slice(0, LISTED_FORKS), ...more, advice].join("\n");
  host.notify({ title: "Undo", level: "warning", message, durationMs: READING_TIME_MS });
}
