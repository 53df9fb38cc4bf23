import type { ApiError, AssistantMessage } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import { classifyFailure } from "../failures.ts";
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

/** The host reports every ending as a normal reply. Only `stop`, with text and no error, is an answer. */
export function classifyReply({ info, parts }: RawMessage): Outcome {
  const text = parts
    .flatMap((part) => (part.type === "text" && info.role === "assistant" && !info.summary ? [part.text] : []))
    .join("\n\n")
    .trim();
  const unanswered = (cause: string, failure: FailureKind = "other"): Outcome => ({
    kind: "unanswered",
    cause,
    failure,
    text,
  });
  if (info.role !== "assistant") return unanswered("it was stopped before it began", "aborted");
  if (info.error) return { kind: "unanswered", text, ...classifyError(info.error) };
  const toolError = parts.findLast((part) => part.type === "tool" && part.state.status === "error");
  if (toolError?.type === "tool" && toolError.state.status === "error") {
    return unanswered(`its ${toolError.tool} call ended the turn: ${toolError.state.error}`);
  }
  if (!info.finish) return unanswered("it was stopped", "aborted");
  if (info.finish === "length") return unanswered("its answer was cut off at the model's output limit");
  if (info.finish !== "stop") return unanswered(`the model ended with "${info.finish}", not with an answer`);
  return text ? { kind: "answered", text } : unanswered("it ended with no final message");
}
