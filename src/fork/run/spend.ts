import type { Usage } from "../../host/types.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { formatUsd } from "../../util/text.ts";
import type { App } from "../app.ts";
import { appendHistory, historyFile } from "../store/history.ts";
import { Ledger, type Spend } from "../store/ledger.ts";

const WARN_AT = 0.8;

/** Names the limit that has been reached, if one has. */
export type LimitCheck = () => string | undefined;

/** Moves a run's cost from the meter to the history. No reading may fall between the two, or it would count twice. */
export function recordSpend({ registry }: App, entry: Usage & Record<string, unknown>): Promise<void> {
  return registry.accounts.run(historyFile(), async () => {
    await appendHistory({ type: "fork", ...entry });
    registry.meter.unrecorded -= entry.cost;
  });
}

/** `metered` is how much of the meter's total the figures hold. */
export function readSpend({ registry }: App): Promise<Spend & { metered: number }> {
  return registry.accounts.run(historyFile(), async () => {
    const { daily, weekly } = await registry.part(Ledger).read(historyFile());
    const { unrecorded, total } = registry.meter;
    return { daily: daily + unrecorded, weekly: weekly + unrecorded, metered: total };
  });
}

/** Refuses at 100% of the daily or weekly budget and warns from 80%. The check goes on counting while forks run. */
export async function admitSpending(app: App): Promise<{ check: LimitCheck; warnings: string[] }> {
  if (app.blocked) throw new Refusal(app.blocked, "invalid");
  const budgets = [
    { period: "daily", limit: app.options.dailyBudgetUsd },
    { period: "weekly", limit: app.options.weeklyBudgetUsd },
  ] as const;
  if (budgets.every(({ limit }) => limit === undefined)) return { check: () => undefined, warnings: [] };

  const { meter } = app.registry;
  const before = await readSpend(app).catch((error: unknown) => {
    throw new Refusal(
      `The budget cannot be checked, as ${historyFile()} is unreadable: ${messageOf(error)}`,
      "unreadable",
    );
  });
  const reached = (share: number): string[] =>
    budgets.flatMap(({ period, limit }) => {
      const spent = before[period] + meter.total - before.metered;
      if (limit === undefined || spent < limit * share - 1e-9) return [];
      return [`${formatUsd(spent)} of the ${period} budget of ${formatUsd(limit)} is spent (${period}BudgetUsd)`];
    });
  const [exhausted] = reached(1);
  if (exhausted) throw new Refusal(`Nothing was started: ${exhausted}.`, "over-limit");
  const warnings = reached(WARN_AT);
  for (const message of warnings) app.host.notify({ level: "warning", message });
  return { check: () => reached(1)[0], warnings };
}
