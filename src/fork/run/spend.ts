// What forks have spent in the last week, and the budgets on that. However long the history, a look reads only its new end.
import { type FileHandle, open } from "node:fs/promises";
import { z } from "zod";
import type { Usage } from "../../host/types.ts";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import { formatUsd } from "../../util/text.ts";
import type { App } from "../app.ts";
import type { Admission } from "../start/admit.ts";
import { appendHistory, historyFile, parseLine } from "../store/history.ts";

const WARN_AT = 0.8;
const DAY_MS = 86_400_000;
const WEEK_MS = 7 * DAY_MS;
const BLOCK_BYTES = 256 * 1024;
const CHECKED_BYTES = 256;

const datedSchema = z.object({ at: z.number() });
const spentSchema = datedSchema.extend({ type: z.literal("fork"), cost: z.number().nonnegative() });

export type Spend = Record<"daily" | "weekly", number>;

/** Names the limit that has been reached, if one has. */
export type LimitCheck = () => string | undefined;

function parseLines<Line>(schema: z.ZodType<Line>, bytes: Buffer): Line[] {
  const lines = bytes.toString().split("\n");
  return lines.flatMap((line) => schema.safeParse(parseLine(line)).data ?? []);
}

async function readRange(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(to - from), 0, to - from, from);
  return buffer.subarray(0, bytesRead);
}

/** Reads backwards from `to`, until a block is all over a week old, as everything before it then is. */
async function readRecent(file: FileHandle, from: number, to: number): Promise<Buffer> {
  const blocks: Buffer[] = [];
  for (let end = to; end > from; end -= BLOCK_BYTES) {
    const block = await readRange(file, Math.max(from, end - BLOCK_BYTES), end);
    blocks.unshift(block);
    const lines = parseLines(datedSchema, block);
    if (lines.length > 0 && lines.every(({ at }) => at < Date.now() - WEEK_MS)) break;
  }
  return Buffer.concat(blocks);
}

export class Ledger {
  private spent: z.infer<typeof spentSchema>[] = [];
  private offset = 0;
  /** The bytes before `offset`. They differ once somebody has trimmed or replaced the file. */
  private lastBytes: Buffer = Buffer.alloc(0);

  /** One call at a time. */
  async read(path: string): Promise<Spend> {
    const file = await open(path).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    if (!file) return { daily: 0, weekly: 0 };
    const unfinished = await this.catchUp(file).finally(() => file.close());
    const spent = [...this.spent, ...parseLines(spentSchema, unfinished)];
    const sum = (since: number): number => spent.reduce((all, { at, cost }) => (at > since ? all + cost : all), 0);
    return { daily: sum(Date.now() - DAY_MS), weekly: sum(Date.now() - WEEK_MS) };
  }

  /** Returns a last line that has no newline. That is read again next time. */
  private async catchUp(file: FileHandle): Promise<Buffer> {
    const { size } = await file.stat();
    const isSame = this.lastBytes.equals(await readRange(file, this.offset - this.lastBytes.length, this.offset));
    const added = await readRecent(file, isSame ? this.offset : 0, size);
    const whole = added.lastIndexOf("\n") + 1;
    const offset = size - added.length + whole;
    this.lastBytes = await readRange(file, Math.max(0, offset - CHECKED_BYTES), offset);
    this.offset = offset;
    const spent = [...(isSame ? this.spent : []), ...parseLines(spentSchema, added.subarray(0, whole))];
    this.spent = spent.filter(({ at }) => at > Date.now() - WEEK_MS);
    return added.subarray(whole);
  }
}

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
export async function admitSpending(app: App): Promise<Admission> {
  if (app.blocked) throw new Refusal(app.blocked, "invalid");
  const budgets = [
    { period: "daily", limit: app.options.dailyBudgetUsd },
    { period: "weekly", limit: app.options.weeklyBudgetUsd },
  ] as const;
  if (budgets.every(({ limit }) => limit === undefined)) return { spending: () => undefined, notes: [] };

  const { meter } = app.registry;
  const before = await readSpend(app).catch((error: unknown) => {
    const cause = `${historyFile()} is unreadable: ${messageOf(error)}`;
    throw new Refusal(`The budget cannot be checked, as ${cause}`, "unreadable");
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
  return { spending: () => reached(1)[0], notes: warnings.map((cause) => ({ code: "budget", cause })) };
}
