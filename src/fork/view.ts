import { modelName } from "../host/models.ts";
import type { Usage } from "../host/types.ts";
import { formatUsd } from "../util/text.ts";
import type { Fork, ForkRecord } from "./store/record.ts";

type Identity = Pick<ForkRecord, "source" | "kind" | "task" | "race" | "background" | "closed">;
type Progress = Pick<ForkRecord, "status" | "cause" | "elapsedMs" | "endedAt" | "usage" | "changedCount">;

/** A fork as lists, the sidebar and panes show it. Every string is one line, safe for a terminal. */
export interface ForkView extends Identity, Progress {
  id: string;
  /** What it is doing now. */
  step?: string;
  /** It is held up by a permission ask or a question. */
  waiting?: boolean;
  /** It is "running", but still waits for one of the `maxConcurrent` places. */
  queued?: boolean;
  model: string;
  directory: string;
  /** When this view was made; a running fork's clock goes on from here. */
  at: number;
  /** The tokens of all its work, and those of the summaries that came back, as its provider counted them. */
  spared?: { work: number; returned: number };
}

export function toView({ session, record }: Fork): ForkView {
  const { source, kind, task, race, background, closed, status, elapsedMs, usage, changedCount } = record;
  const identity: Identity = { source, kind, task, race, background, closed };
  const [cause, endedAt] = [record.cause || undefined, status === "running" ? undefined : record.endedAt];
  const progress: Progress = { status, cause, elapsedMs, endedAt, usage, changedCount };
  const { id, directory } = session;
  const returned = record.returnedTokens;
  const spared = returned === undefined ? undefined : { work: usage.tokens, returned };
  return { id, directory, ...identity, ...progress, model: modelName(record.model), at: Date.now(), spared };
}

export const NO_USAGE: Usage = { cost: 0, tokens: 0 };

export function sumUsage(usages: Iterable<Usage>): Usage {
  const sum = { cost: 0, tokens: 0, cached: 0 };
  for (const { cost, tokens, cached = 0 } of usages) {
    sum.cost += cost;
    sum.tokens += tokens;
    sum.cached += cached;
  }
  return sum.cached > 0 ? sum : { cost: sum.cost, tokens: sum.tokens };
}

/** "$0.00" would read as free, when the model only has no price. */
export function formatUsage({ cost, tokens }: Usage): string {
  return cost === 0 && tokens > 0 ? `no price reported, ${tokens.toLocaleString("en-US")} tokens` : formatUsd(cost);
}

/** For a result's `cost:` line, where a user can see whether their provider's cache held. */
export function formatCost(usage: Usage): string {
  const [cached, tokens] = [usage.cached ?? 0, usage.tokens].map((count) => count.toLocaleString("en-US"));
  return usage.cached ? `${formatUsage(usage)} (${cached} of ${tokens} tokens cached)` : formatUsage(usage);
}
