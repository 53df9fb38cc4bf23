import { classifyFailure } from "../../host/failures.ts";
import { modelName, parseModel } from "../../host/models.ts";
import type { HostEvent, ModelRef } from "../../host/types.ts";
import { formatDuration, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import type { ForkRecord } from "../store/record.ts";

const LAST_RETRY = 3;
const LONGEST_WAIT_MS = 60_000;

type Tried = ForkRecord["tried"];
type NextModel = { model?: ModelRef; tried: Tried };

/** Why a retry is not worth sitting through, if it is not. A brief rate limit is left to the host. */
export function reasonToMoveOn(retry: Extract<HostEvent, { type: "retry" }>): string | undefined {
  const { attempt, waitMs, cause, advice } = retry;
  if (waitMs > LONGEST_WAIT_MS) return `${cause} (asked to wait ${formatDuration(waitMs)})`;
  if ((advice ?? classifyFailure({ message: cause, retryAfterMs: waitMs })) === "move") return cause;
  return attempt >= LAST_RETRY ? `${cause} (failed ${attempt} times)` : undefined;
}

/** `tried` gains those that were passed over for not being connected. */
export async function chooseFallback(app: App, earlier: Tried, failed: ModelRef, cause: string): Promise<NextModel> {
  const others = earlier.filter(({ model }) => model !== modelName(failed));
  const tried = [...others, { model: modelName(failed), cause: oneLine(cause, 300) }];
  const connected = new Set((await app.host.models()).map(modelName));
  for (const name of app.options.fallback) {
    if (tried.some(({ model }) => model === name)) continue;
    if (connected.has(name)) return { model: parseModel(name), tried };
    tried.push({ model: name, cause: "not connected" });
  }
  return { tried };
}

export function describeSpentChain(tried: Tried): string {
  return `no fallback model is left. ${tried.map(({ model, cause }) => `${model}: ${cause}`).join("; ")}`;
}
