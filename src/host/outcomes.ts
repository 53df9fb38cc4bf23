import { messageOf } from "../util/errors.ts";
import { classifyFailure, type Failure } from "./failures.ts";
import type { FailureKind, Outcome } from "./types.ts";

export type Cause = { failure: FailureKind; cause: string };

export const STOPPED: Cause = { failure: "aborted", cause: "it was stopped" };

export function causeOf(error: Failure): Cause {
  const cause = error.status ? `${error.message} (HTTP ${error.status})` : error.message;
  return { failure: classifyFailure(error) === "stay" ? "other" : "provider", cause };
}

export function unanswered(text: string, cause: string, failure: FailureKind = "other"): Outcome {
  return { kind: "unanswered", cause, failure, text };
}

/** Of a step with no error. Only `stop`, with text, is an answer. */
export function outcomeOf(text: string, finish: string | undefined): Outcome {
  if (!finish) return { kind: "unanswered", text, ...STOPPED };
  if (finish === "length") return unanswered(text, "its answer was cut off at the model's output limit");
  if (finish !== "stop") return unanswered(text, `the model ended with "${finish}", not with an answer`);
  return text ? { kind: "answered", text } : unanswered(text, "it ended with no final message");
}

/** A turn that the host did not take. */
export const broken = (error: unknown): Outcome => unanswered("", messageOf(error));

export const UNDONE = broken(
  "it has undone turns, which a message would drop for good. Use /redo there, or write in it",
);
