import type { Usage } from "../../host/types.ts";
import { elide, oneLine } from "../../util/text.ts";
import type { OwnChanges } from "../change/finish.ts";
import type { ForkNote } from "../notes.ts";
import type { ForkRecord, Status } from "../store/record.ts";
import { sumUsage } from "../view.ts";
import { SUMMARY_BYTES } from "./summary.ts";

const MOST_CHANGED_FILES = 200;

/** A call that did not run. It was refused `by` a rule or the user, or for want of anyone to ask. */
export interface RefusedCall {
  description: string;
  by: "rule" | "user" | "nobody";
}

export interface FailedCommand {
  command: string;
  /** Null if it was killed. */
  exitCode: number | null;
}

/** What the user said to a fork. `about` is the question that they answered, or the call that they refused. */
export interface UserWords {
  kind: "answer" | "reason" | "message";
  about?: string;
  text: string;
}

/** What a person reads of a fork that has ended. */
export interface ForkResult {
  summary: string;
  changed: string[];
  /** Files that changed while it worked, and whose author cannot be known. */
  unknown?: string[];
}

/** What a record keeps of a run's changes. */
export function describeChanges(
  { hasChanged }: ForkRecord,
  { paths, unknown = [] }: OwnChanges = { paths: [] },
): Pick<ForkRecord, "changed" | "changedCount" | "unknown" | "hasChanged"> {
  return {
    changed: paths.slice(0, MOST_CHANGED_FILES),
    changedCount: paths.length,
    unknown: unknown.slice(0, MOST_CHANGED_FILES),
    hasChanged: hasChanged || paths.length > 0,
  };
}

export function toResult({ changed, unknown, origins }: ForkRecord, summary: string): ForkResult {
  // An older record has no `changed`, and only the files of a background run.
  return { summary: elide(summary, SUMMARY_BYTES), changed: changed ?? origins?.at(-1)?.changed ?? [], unknown };
}

/** How one run of a fork ended, and what the plugin saw of it. */
export interface ForkReport {
  id: string;
  task: string;
  status: Status;
  cause?: string;
  /** Its summary, or for an ending without one the last thing it said. */
  text: string;
  providerFailed: boolean;
  changes?: OwnChanges;
  failedCommands: FailedCommand[];
  refusals: RefusedCall[];
  userWords: UserWords[];
  notes: ForkNote[];
  model: string;
  elapsedMs: number;
  usage: Usage;
}

/** What a record keeps of a run that has ended. */
export function describeEnding(record: ForkRecord, report: ForkReport): Partial<ForkRecord> {
  return {
    status: report.status,
    cause: oneLine(report.cause ?? "", 1000),
    endedAt: Date.now(),
    usage: sumUsage([record.usage, report.usage]),
    elapsedMs: record.elapsedMs + Math.max(1, report.elapsedMs),
    ...(report.changes && describeChanges(record, report.changes)),
  };
}
