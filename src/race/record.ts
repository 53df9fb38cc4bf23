import { z } from "zod";
import { statusSchema, usageSchema } from "../fork/store/record.ts";
import { NO_USAGE } from "../fork/view.ts";
import { attemptVerdictShape, goalSchema, raceVerdictShape } from "./verdict/record.ts";

/** Version 2 only adds optional fields, so a version 1 record is read as it is, and written back as 2. */
export const RACE_VERSION = 2;
/** The attempt number of a split's merged whole. */
export const WHOLE = 0;
export const STORED_SUMMARY_BYTES = 24_000;

const testSchema = z.object({
  result: z.enum(["passed", "failed", "timed_out", "not_run"]),
  exitCode: z.number().nullable(),
  /** The end of the output, or why the command did not run. Redacted. */
  output: z.string(),
  /** The lines that say what failed. Redacted. */
  excerpt: z.string().optional(),
  /** What the user can do about a failure that may come from working in a copy. */
  hints: z.array(z.string()).optional(),
  /** Whether they fail once the change is spoiled. Absent if that was not tried. */
  reaches: z.boolean().optional(),
  /** Another attempt's commands ran at the same time. */
  disturbed: z.boolean().optional(),
  /** Ignored files of the attempt's that this run made again, and that are therefore build output. */
  rebuilt: z.array(z.string()).optional(),
  durationMs: z.number().optional(),
});

const changeSchema = z.object({
  /** Equal for attempts with identical changes. */
  tree: z.string(),
  fileCount: z.number(),
  firstFiles: z.array(z.string()),
  added: z.number(),
  removed: z.number(),
  /** Tests of the base that it deleted, or changed or removed lines of. */
  touchedTests: z.array(z.string()),
  /** Files in which it took away the user's uncommitted work. That is no part of the change. */
  takesAway: z.array(z.string()).optional(),
});

const attemptSchema = z.object({
  number: z.number(),
  model: z.string(),
  /** In a split, its part. */
  approach: z.string().optional(),
  /** The attempt that it started from. */
  refines: z.number().optional(),
  sessionID: z.string().optional(),
  status: statusSchema,
  cause: z.string().optional(),
  providerFailed: z.boolean().optional(),
  summary: z.string(),
  notes: z.array(z.string()),
  usage: usageSchema,
  elapsedMs: z.number(),
  /** Absent when its work was not, or could not be, saved. */
  change: changeSchema.optional(),
  /** Files that it wrote and git ignores, and where they are kept. */
  ignored: z.object({ paths: z.array(z.string()), folder: z.string() }).optional(),
  /** It started with conflict markers in these files. */
  toSettle: z.array(z.string()).optional(),
  /** Where it conflicts with the user's tree, as that was at the last check or refine. */
  conflicts: z.array(z.string()).optional(),
  test: testSchema.optional(),
  ...attemptVerdictShape,
});

const splitSchema = z.object({
  /** Absent until the parts have been merged. */
  whole: attemptSchema.optional(),
  merged: z.array(z.number()),
  leftOut: z.array(z.object({ part: z.number(), why: z.string() })),
  /** Left out by the user. */
  unticked: z.array(z.number()),
  /** Which part or pair makes the whole fail its tests, in words. */
  culprit: z.string().optional(),
});

/** Stored in git beside the race's refs. See docs/storage.md before changing it. */
export const raceSchema = z.object({
  version: z.literal([1, RACE_VERSION]),
  source: z.string(),
  /** One line. */
  task: z.string(),
  /** The whole task, redacted, and the files named with it. */
  prompt: z.string().optional(),
  files: z.array(z.string()).optional(),
  /** `/fork --isolate`: a race of one, with no judge. */
  isolated: z.boolean(),
  /** `/fork --split`: the attempts are merged, not ranked. */
  split: splitSchema.optional(),
  testCommand: z.string().optional(),
  /** From the user's `--timeout`. */
  testTimeoutSeconds: z.number().optional(),
  goal: goalSchema.optional(),
  /** Uncommitted files that `read` rules protect. They are in the folders, and in no commit. */
  withheld: z.array(z.string()).optional(),
  attempts: z.array(attemptSchema),
  baseTest: testSchema.optional(),
  /** The tree that `baseTest` ran on, once that is no longer the race's base. */
  checkedOn: z.string().optional(),
  ...raceVerdictShape,
  judgeUsage: usageSchema,
  elapsedMs: z.number(),
  notes: z.array(z.string()),
});

export type RaceRecord = z.infer<typeof raceSchema>;
export type Attempt = z.infer<typeof attemptSchema>;
export type Split = z.infer<typeof splitSchema>;
export type TestRun = z.infer<typeof testSchema>;
export type Change = z.infer<typeof changeSchema>;

export type Stage =
  "queued" | "preparing" | "setting up" | "working" | "saving" | "waiting to test" | "testing" | "measuring";

/** What is going on for an attempt, the base or a split's whole. It is not stored. */
export interface Live {
  who: number | "base";
  stage: Stage;
  /** Which run of the tests this is, if not the graded one. */
  detail?: string;
  startedAt: number;
  lastLine?: string;
}

/** A race as tools and the review screen see it. */
export interface Race extends RaceRecord {
  id: string;
  base: string;
  /** For attempts that started from another commit than `base`. */
  bases: Record<number, string>;
  commits: Record<number, string>;
  running: boolean;
  /** The attempt of the latest of `applies`. */
  applied?: number;
  /** Oldest first. */
  applies: { attempt: number; files?: string[] }[];
  createdAt: number;
  /** Only while this process runs it. `phase` is such as "judging". */
  live?: Live[];
  phase?: string;
}

export function newAttempt(number: number, model: string, more: Partial<Attempt> = {}): Attempt {
  return { number, model, status: "running", summary: "", notes: [], usage: NO_USAGE, elapsedMs: 0, ...more };
}

export function attemptOf(race: RaceRecord, number: number): Attempt | undefined {
  return number === WHOLE ? race.split?.whole : race.attempts[number - 1];
}

export function hasChanges(attempt: Attempt): boolean {
  return (attempt.change?.fileCount ?? 0) > 0;
}

/** There is something to look at or get, even if an apply would bring nothing. */
export function hasWork(attempt: Attempt): boolean {
  return hasChanges(attempt) || attempt.ignored !== undefined || (attempt.change?.takesAway?.length ?? 0) > 0;
}

export function isFinished(attempt: Attempt): boolean {
  return attempt.status === "done" && hasChanges(attempt);
}

/** The ignored files that it wrote, apart from build output. An apply does not bring them. */
export function listStranded({ ignored, test }: Pick<Attempt, "ignored" | "test">): string[] {
  return (ignored?.paths ?? []).filter((file) => !test?.rebuilt?.includes(file));
}

/** "attempt 2", "part 2" or "the whole". */
export function nameAttempt({ split }: Pick<RaceRecord, "split">, number: number): string {
  return number === WHOLE ? "the whole" : `${split ? "part" : "attempt"} ${number}`;
}
