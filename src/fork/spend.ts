import { z } from "zod";
import { messageOf, Refusal } from "../util/errors.ts";
import { formatUsd } from "../util/text.ts";
import type { App } from "./app.ts";
import { historyFile, readHistory } from "./history.ts";

const DAY_MS = 86_400_000;
const WARN_AT = 0.8;
const spendSchema = z.object({ type: z.literal("fork"), at: z.number(), cost: z.number().nonnegative() });

/** Names the limit that has been reached, if one has. */
export type LimitCheck = () => string | undefined;

export async function readSpend({ registry: { meter } }: App): Promise<{ daily: number; weekly: number }> {
  const spend = { daily: meter.unrecorded, weekly: meter.unrecorded };
  const now = Date.now();
  for await (const { at, cost } of readHistory(spendSchema)) {
    if (now - at < DAY_MS) spend.daily += cost;
    if (now - at < 7 * DAY_MS) spend.weekly += cost;
  }
  return spend;
}

/** Refuses at 100% of the daily or weekly budget and warns from 80%. The check goes on counting while forks run. */
export async function admitSpending(app: App): Promise<{ check: LimitCheck; warnings: string[] }> {
  if (app.blocked) throw new Refusal(app.blocked);
  const budgets = [
    { period: "daily", limit: app.options.dailyBudgetUsd },
    { period: "weekly", limit: app.options.weeklyBudgetUsd },
  ] as const;
  if (budgets.every(({ limit }) => limit === undefined)) return { check: () => undefined, warnings: [] };

  const { meter } = app.registry;
  const metered = meter.total;
  const before = await readSpend(app).catch((error: unknown) => {
    throw new Refusal(`The budget cannot be checked, as ${historyFile()} is unreadable: ${messageOf(error)}`);
  });
  const reached = (share: number): string[] =>
    budgets.flatMap(({ period, limit }) => {
      const spent = before[period] + meter.total - metered;
      if (limit === undefined || spent < limit * share - 1e-9) return [];
      return [`${formatUsd(spent)} of the ${period} budget of ${formatUsd(limit)} is spent (${period}BudgetUsd)`];
    });
  const [exhausted] = reached(1);
  if (exhausted) throw new Refusal(`Nothing was started: ${exhausted}.`);
  const warnings = reached(WARN_AT);
  for (const message of warnings) app.host.notify({ level: "warning", message });
  return { check: () => reached(1)[0], warnings };
}
