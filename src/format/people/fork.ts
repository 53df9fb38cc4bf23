// Forks as the user reads of them. The terminal half loads this too.
import type { Costs, Stopped } from "../../fork/actions/control.ts";
import type { ForkReport, ForkResult } from "../../fork/finish/report.ts";
import { KINDS } from "../../fork/kinds.ts";
import { type ForkView, formatUsage, sumUsage } from "../../fork/view.ts";
import { elide, formatDuration, formatUsd, oneLine, plural, stripControls } from "../../util/text.ts";

const FILES_IN_BRIEF = 8;
const LISTED = 100;
const FOUND_LISTED = 20;

export const joinFacts = (facts: (string | false | undefined)[]): string => facts.filter(Boolean).join(" · ");

export function formatProgress({ step, elapsedMs, usage }: ForkView): string {
  return `${oneLine(step ?? "", 60)} · ${formatDuration(elapsedMs)} · ${formatUsage(usage)}`;
}

/** What the fork spared its chat. Undefined until a result has come back and been counted. */
export function formatSpared({ spared }: Pick<ForkView, "spared">): string | undefined {
  if (!spared?.work) return undefined;
  return `${spared.work.toLocaleString("en-US")} tokens of work, ${spared.returned.toLocaleString("en-US")} came back`;
}

function formatRole({ kind, race }: ForkView): string | undefined {
  if (!race?.attempt) return KINDS[kind].label;
  if (race.kind === "isolated") return `isolated, ${race.id}`;
  return `${race.kind === "split" ? "part" : "attempt"} ${race.attempt} of ${race.id}`;
}

export function formatRow(fork: ForkView): string {
  const { id, status, cause, step, elapsedMs, usage, task } = fork;
  const detail = oneLine(step ?? cause ?? "", 80);
  const state = detail ? `${status} (${detail})` : status;
  return joinFacts([id, formatRole(fork), state, formatDuration(elapsedMs), formatUsage(usage), oneLine(task, 80)]);
}

export function formatTitle({ status, task }: Pick<ForkView, "status" | "task">): string {
  return `Fork ${status.replace("_", " ")}: ${oneLine(task, 80)}`;
}

/** What the user sees in the chat as a background result arrives. */
export function formatEndingLine(report: ForkReport): string {
  const count = report.changes?.paths.length ?? 0;
  const changed = count > 0 && `${plural(count, "file")} changed`;
  return joinFacts([formatTitle(report), changed, formatDuration(report.elapsedMs), formatUsage(report.usage)]);
}

/** What goes below `formatTitle`. With a `limit`, a summary of more bytes loses its middle, and few files are named. */
export function formatResult(fork: ForkView, { summary, changed, unknown = [] }: ForkResult, limit?: number): string {
  const { id, cause, elapsedMs, usage, changedCount = changed.length } = fork;
  const text = stripControls(summary).trim();
  const shown = limit ? elide(text, limit) : text;
  const list = (files: string[], count: number): string => {
    const named = files.slice(0, limit && FILES_IN_BRIEF).map((file) => oneLine(file));
    return named.join(", ") + (count > named.length ? ` and ${count - named.length} more` : "");
  };
  return [
    cause && `Cause: ${oneLine(cause, 300)}`,
    shown || "It left no message.",
    changed.length > 0 && `Changed: ${list(changed, changedCount)}`,
    unknown.length > 0 && `Author unknown: ${list(unknown, unknown.length)}`,
    joinFacts([formatDuration(elapsedMs), formatUsage(usage), formatSpared(fork)]),
    shown !== text && `All of it: /forks show ${id}`,
    fork.status === "interrupted" && changed.length === 0 && `It may have changed files: /forks diff ${id}`,
    changed.length > 0 && `/forks diff | undo ${id}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The newest of them. Attempts are left out: they go beneath their race. */
export function listRows(all: ForkView[]): string[] {
  const forks = all.filter(({ race }) => !race);
  const earlier = forks.length > LISTED ? [`(${plural(forks.length - LISTED, "earlier fork")} not listed)`] : [];
  return [...earlier, ...forks.slice(-LISTED).map((fork) => joinFacts([formatRow(fork), formatSpared(fork)]))];
}

export function listCosts({ forks, spent, budgets }: Costs): string[] {
  const of = (budget?: number): string => (budget ? ` of ${formatUsd(budget)}` : "");
  const sum = (part: "work" | "returned"): number => forks.reduce((all, { spared }) => all + (spared?.[part] ?? 0), 0);
  const spared = formatSpared({ spared: { work: sum("work"), returned: sum("returned") } });
  return [
    ...(forks.length === 0 ? ["This chat has no forks."] : []),
    ...forks
      .slice(-LISTED)
      .map((fork) => joinFacts([fork.id, formatUsage(fork.usage), oneLine(fork.task, 80), formatSpared(fork)])),
    `total: ${formatUsage(sumUsage(forks.map(({ usage }) => usage)))}`,
    ...(spared ? [`kept out of this chat: ${spared}`] : []),
    `all chats' forks, last 24 hours: ${formatUsd(spent.daily)}${of(budgets.daily)}`,
    `all chats' forks, last 7 days: ${formatUsd(spent.weekly)}${of(budgets.weekly)}`,
  ];
}

export function formatStopped({ fork: { id, status, cause }, wasRunning }: Stopped): string {
  const outcome = wasRunning ? cause && `cause: ${oneLine(cause)}` : "It was not running.";
  return [`task_id: ${id}`, `status: ${status}`, outcome].filter(Boolean).join("\n");
}

export function formatMoved(forks: ForkView[]): string {
  if (forks.length === 0)
    return "This chat is not waiting for a fork that can be moved. Races and isolated forks take --bg as they start.";
  const lines = forks.map(({ task }) => `In the background now: ${oneLine(task, 80)}`);
  return [...lines, "Each result will arrive in the chat as its fork ends."].join("\n");
}

export function formatFound(forks: ForkView[]): string {
  const rows = forks.slice(0, FOUND_LISTED).map((fork) => {
    const day = fork.endedAt && new Date(fork.endedAt).toLocaleDateString("sv");
    return joinFacts([formatRow(fork), day || undefined]);
  });
  const more = forks.length > FOUND_LISTED ? [`(${forks.length - FOUND_LISTED} older ones match too: add a word)`] : [];
  return [...rows, ...more, "/forks show | open | diff <task_id>"].join("\n");
}
