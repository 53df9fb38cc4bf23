import { Refusal } from "./errors.ts";
import { oneLine } from "./text.ts";

const LONGEST_SECONDS = 86_400;

/** A time limit as a user types it. `what` names it in a refusal. */
export function readSeconds(text: string, what: string): number {
  const seconds = /^\d+(\.\d+)?s?$/.test(text.trim()) ? Number.parseFloat(text) : 0;
  if (seconds > 0 && seconds <= LONGEST_SECONDS) return seconds;
  const given = oneLine(text, 40);
  throw new Refusal(`${what} needs a number of seconds, up to ${LONGEST_SECONDS}, not "${given}".`, "invalid");
}
