import { messageOf } from "../util/errors.ts";
import type { FailureKind, Outcome } from "./types.ts";

export function unanswered(text: string, cause: string, failure: FailureKind = "other"): Outcome {
  return { kind: "unanswered", cause, failure, text };
}

/** Of a step with no error. Only `stop`, with text, is an answer. */
export function outcomeOf(text: string, finish: string | undefined): Outcome {
  if (!finish) return unanswered(text, "it was stopped", "aborted");
  if (finish === "length") return unanswered(text, "its answer was cut off at the model's output limit");
  if (finish !== "stop") return unanswered(text, `the model ended with "${finish}", not with an answer`);
  return text ? { kind: "answered", text } : unanswered(text, "it ended with no final message");
}

/** A turn that the host did not take. */
export const broken = (error: unknown): Outcome => unanswered("", messageOf(error));

export const UNDONE = broken(
  "it has undone turns, which a message would drop for good. Use /redo there, or write in it",
);
