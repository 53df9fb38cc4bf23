import type { Remedy } from "../failure-table.ts";
import { classifyFailure } from "../failures.ts";
import { outcomeOf, unanswered } from "../outcomes.ts";
import type { FailureKind, Outcome } from "../types.ts";
import type { RawError, RawMessage, RawStep } from "./api.ts";
import { DECLINED, textIn } from "./messages.ts";

export function adviseOn({ type, message, status, response, retryAfterMs }: RawError): Remedy {
  return classifyFailure({ code: type, status, message, body: response?.body, retryAfterMs });
}

export function classifyError(error: RawError): { failure: FailureKind; cause: string } {
  const { type, message, status } = error;
  if (type === "aborted") return { failure: "aborted", cause: "it was stopped" };
  return {
    failure: adviseOn(error) === "stay" ? "other" : "provider",
    cause: status ? `${message} (HTTP ${status})` : message,
  };
}

/** The host records a rejected ask as it does a stop. Only the call's own error tells them apart. */
function findDeclined(step?: RawStep): string | undefined {
  for (const part of step?.content ?? []) {
    if (part.type === "tool" && part.state.status === "error" && DECLINED.test(part.state.error.message))
      return `its ${part.name} call ended the turn: ${part.state.error.message}.`;
  }
  return undefined;
}

/** How the latest turn ended. */
export function classifyTurn(messages: RawMessage[]): Outcome {
  const turn = messages.slice(messages.findLastIndex(({ type }) => type === "user") + 1);
  const step = turn.findLast((message) => message.type === "assistant");
  const rest = turn.slice(step ? turn.indexOf(step) : 0).find((message) => message.type === "idle");
  const text = textIn(step?.content ?? []).trim();
  const declined = findDeclined(step);
  if (declined) return unanswered(text, declined);
  const error = rest?.error ?? step?.error;
  if (error) return { kind: "unanswered", text, ...classifyError(error) };
  return outcomeOf(text, rest?.outcome === "succeeded" ? step?.finish : undefined);
}
