import type { ApiError, AssistantMessage } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import { classifyFailure } from "../failures.ts";
import { outcomeOf, unanswered } from "../outcomes.ts";
import type { FailureKind, Outcome } from "../types.ts";
import type { RawMessage } from "./messages.ts";

type ProviderError = NonNullable<AssistantMessage["error"]>;

const NO_RESPONSE: Partial<ApiError["data"]> = {};

export function classifyError(error: ProviderError): { failure: FailureKind; cause: string } {
  const message = messageOf(error);
  if (error.name === "MessageAbortedError") return { failure: "aborted", cause: "it was stopped" };
  if (error.name === "ContextOverflowError") return { failure: "overflow", cause: message };
  if (error.name === "ProviderAuthError") return { failure: "provider", cause: message };
  const {
    statusCode: status,
    responseBody: body,
    responseHeaders,
  } = error.name === "APIError" ? error.data : NO_RESPONSE;
  const retryAfterMs = Number(responseHeaders?.["retry-after"]) * 1000 || undefined;
  return {
    failure: classifyFailure({ status, message, body, retryAfterMs }) === "stay" ? "other" : "provider",
    cause: status ? `${message} (HTTP ${status})` : message,
  };
}

/** The host reports every ending as a normal reply. */
export function classifyReply({ info, parts }: RawMessage): Outcome {
  const text = parts
    .flatMap((part) => (part.type === "text" && info.role === "assistant" && !info.summary ? [part.text] : []))
    .join("\n\n")
    .trim();
  if (info.role !== "assistant") return unanswered(text, "it was stopped before it began", "aborted");
  if (info.error) return { kind: "unanswered", text, ...classifyError(info.error) };
  const toolError = parts.findLast((part) => part.type === "tool" && part.state.status === "error");
  if (toolError?.type === "tool" && toolError.state.status === "error")
    return unanswered(text, `its ${toolError.tool} call ended the turn: ${toolError.state.error}`);
  return outcomeOf(text, info.finish);
}
