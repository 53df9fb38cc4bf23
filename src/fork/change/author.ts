// Who wrote a file that changed during a fork's call. No system tells that, so it is worked out from who could have.
import { isInside } from "../../util/paths.ts";
import type { Targets } from "./targets.ts";

export type Author = "fork" | "other" | "unknown";

export interface Circumstances {
  own: Targets;
  /** Other sessions' calls that ran at the same time. */
  others: (Targets & { endedAt?: number })[];
  /** When the call was allowed to start, if it had to ask. */
  allowedAt?: number;
}

/** File times lag the clock, and the news of an answer may lag the call. */
const SLACK_MS = 1000;

const names = ({ named }: Targets, file: string): boolean => named.some((name) => isInside(name, file));

/** `changedAt` is the time of the file's last change. */
export function decideAuthor(file: string, changedAt: number, { own, others, allowedAt = 0 }: Circumstances): Author {
  const rivals = others.filter((other) => names(other, file));
  if (!own.isOpen && !names(own, file)) return "other";
  if (own.named.includes(file)) return rivals.length > 0 ? "unknown" : "fork";
  if (rivals.length > 0) return rivals.some(({ endedAt = Infinity }) => changedAt <= endedAt + 1) ? "other" : "unknown";
  if (changedAt < allowedAt - SLACK_MS) return "other";
  const couldBeTheirs = others.some(({ isOpen, endedAt = Infinity }) => isOpen && endedAt >= allowedAt);
  return changedAt < allowedAt || couldBeTheirs ? "unknown" : "fork";
}
