// The answers of `/forks` that are about forks alone.
import type { Costs, Stopped } from "../../fork/actions/control.ts";
import { type ForkView, formatUsage, sumUsage } from "../../fork/view.ts";
import { formatUsd, oneLine, plural } from "../../util/text.ts";
import { formatRow, formatSpared, joinFacts } from "./fork.ts";

const LISTED = 100;
const FOUND_LISTED = 20;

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
