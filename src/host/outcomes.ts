import { messageOf } from "../util/errors.ts";
import type { Outcome } from "./types.ts";

/** A turn that the host did not take. */
export function broken(error: unknown): Outcome {
  return { kind: "unanswered", failure: "other", cause: messageOf(error), text: "" };
}

export const UNDONE = broken(
  "it has undone turns, which a message would drop for good. Use /redo there, or write in it",
);
