import { z } from "zod";
import { statusSchema, usageSchema } from "../fork/store/record.ts";
import { NO_USAGE, sumUsage } from "../fork/view.ts";
import type { Usage } from "../host/types.ts";
import { hintSchema, noteSchema } from "./notes.ts";
import { attemptVerdictShape, goalSchema, raceVerdictShape } from "./verdict/record.ts";

export const RACE_VERSION = 3;

const testSchema = z.object({
  result: z.enum(["passed", "failed", "timed_out", "not_run"]),
  exitCode: z.number().nullable(),
  /** The end of the output, or why the command did not run. Redacted. */
  output: z.string(),
  /** The lines that say what failed. Redacted. */
  excerpt: z.string().optional(),
  hints: z.array(hintSchema).optional(),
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
  /** Every file in which it took away the user's uncommitted work. That is no part of the change. */
  takesAway: z.array(z.string()).optional(),
});

/** What an attempt and a split's merged whole both have. */
const workShape = {
  status: statusSchema,
  notes: z.array(noteSchema),
  /** Absent when its work was not, or could not be, saved. */
  change: changeSchema.optional(),
  /** Files that it wrote and git ignores, and where they are kept. */
  ignored: z.object({ paths: z.array(z.string()), folder: z.string() }).optional(),
  /** Where it conflicts with the user's tree, as that was at the last check or refine. */
  conflicts: z.array(z.string()).optional(),
  test: testSchema.optional(),
};

const attemptSchema = z.object({
  number: z.number(),
  ...workShape,
  model: z.string(),
  /** In a split, its part. */
  approach: z.string().optional(),
  /** What it started from, and what was asked of it then. */
  refines: z.union([z.number(), z.literal("whole")]).optional(),
  wish: z.string().optional(),
  sessionID: z.string().optional(),
  cause: z.string().optional(),
  providerFailed: z.boolean().optional(),
  /** Its fork has finished, so it is done as soon as its work is saved. */
  awaitsSave: z.boolean().optional(),
  summary: z.string(),
  /** Apart from `notes`, since a split has no room for it. */
  failedCommands: z.string().optional(),
  usage: usageSchema,
  elapsedMs: z.number(),
  /** It started with conflict markers in these files. */
  toSettle: z.array(z.string()).optional(),
  ...attemptVerdictShape,
});

/** Why a part is not in the whole. `rival` is the part that it conflicts with. */
const omissionSchema = z.object({
  part: z.number(),
  reason: z.enum(["unticked", "unfinished", "conflicts-with-tree", "conflicts-with-parts"]),
  rival: z.number().optional(),
  files: z.array(z.string()).optional(),
});

const wholeSchema = z.object({
  number: z.literal("whole"),
  ...workShape,
  merged: z.array(z.number()),
  leftOut: z.array(omissionSchema),
  /** The fewest parts that fail the tests together. */
  culprits: z.array(z.number()).optional(),
});

/** What changed in the user's tree while a round ran. `earlier` is a folder with those files as they were. */
const treeChangeSchema = z.object({
  files: z.array(z.string()),
  count: z.number(),
  sandboxed: z.boolean(),
  earlier: z.string().optional(),
});

const commonSchema = z.object({
  version: z.literal(RACE_VERSION),
  source: z.string(),
  /** One line. */
  task: z.string(),
  /** The whole task, redacted, and the files named with it. */
  prompt: z.string().optional(),
  files: z.array(z.string()).optional(),
  testCommand: z.string().optional(),
  /** From the user's `--timeout`. */
  testTimeoutSeconds: z.number().optional(),
  /** Uncommitted files that `read` rules protect. They are in the worktrees, and in no commit. */
  withheld: z.array(z.string()).optional(),
  attempts: z.array(attemptSchema),
  baseTest: testSchema.optional(),
  /** The tree that `baseTest` ran on, once that is no longer the race's base. */
  checkedOn: z.string().optional(),
  treeChanges: z.array(treeChangeSchema).optional(),
  elapsedMs: z.number(),
  notes: z.array(noteSchema),
});

const rankedShape = { goal: goalSchema.optional(), judgeUsage: usageSchema, ...raceVerdictShape };

/** A stored format: see docs/architecture.md. `upgrade.ts` reads the earlier versions. */
export const raceSchema = z.discriminatedUnion("kind", [
  commonSchema.extend({ kind: z.literal("race"), ...rankedShape }),
  // It is ranked only once a refine has given it a rival.
  commonSchema.extend({ kind: z.literal("isolated"), ...rankedShape }),
  // Its whole is absent until the parts have been merged.
  commonSchema.extend({ kind: z.literal("split"), whole: wholeSchema.optional() }),
]);

export type RaceRecord = z.infer<typeof raceSchema>;
export type SplitRecord = Extract<RaceRecord, { kind: "split" }>;
export type RankedRecord = Exclude<RaceRecord, SplitRecord>;
export type Attempt = z.infer<typeof attemptSchema>;
export type Whole = z.infer<typeof wholeSchema>;
export type Omission = z.infer<typeof omissionSchema>;
export type TestRun = z.infer<typeof testSchema>;
export type ChangeSummary = z.infer<typeof changeSchema>;

/** Whatever can be shown, tested and applied. */
export type Work = Attempt | Whole;
export type WorkID = Work["number"];

export type Stage =
  "queued" | "preparing" | "setting up" | "working" | "saving" | "waiting to test" | "testing" | "measuring";

/** What is going on for an attempt, the base or a split's whole. It is not stored. */
export interface Live {
  who: WorkID | "base";
  stage: Stage;
  /** Which run of the tests this is, if not the graded one. */
  detail?: string;
  startedAt: number;
  lastLine?: string;
}

/** A race as tools and the review screen see it: its record, and what the store knows. */
export type Race<Stored extends RaceRecord = RaceRecord> = Stored & {
  id: string;
  base: string;
  /** By `numberOf`. `bases` has those that started from another commit than `base`. */
  bases: Record<number, string>;
  commits: Record<number, string>;
  running: boolean;
  /** Oldest first. `files` is absent if all of the work was applied. */
  applies: { work: WorkID; files?: string[] }[];
  createdAt: number;
  /** Only while this process runs it. `phase` is such as "judging". */
  live?: Live[];
  phase?: string;
};

/** In the store, in a tool's arguments and in typed words, 0 stands for a split's whole. */
export const numberOf = (id: WorkID): number => (id === "whole" ? 0 : id);
export const toWorkID = (number: number): WorkID => number || "whole";

export const asAttempt = (work: Work): Attempt | undefined => (work.number === "whole" ? undefined : work);
export const verdictOf = (race: RaceRecord): Partial<RankedRecord> => (race.kind === "split" ? {} : race);
export const wholeOf = (race: RaceRecord): Whole | undefined => (race.kind === "split" ? race.whole : undefined);
export const hasChanges = ({ change }: Work): boolean => (change?.fileCount ?? 0) > 0;
export const isFinished = (work: Work): boolean => work.status === "done" && hasChanges(work);
export const notRun = (why: string): TestRun => ({ result: "not_run", exitCode: null, output: why });

/** They ran, and did not pass. */
export const hasFailed = (test?: TestRun): test is TestRun & { result: "failed" | "timed_out" } =>
  test?.result === "failed" || test?.result === "timed_out";

export function newAttempt(number: number, model: string, more: Partial<Attempt> = {}): Attempt {
  return { number, model, status: "running", summary: "", notes: [], usage: NO_USAGE, elapsedMs: 0, ...more };
}

export const workOf = (race: RaceRecord, id: WorkID): Work | undefined =>
  id === "whole" ? wholeOf(race) : race.attempts[id - 1];

/** An isolated fork that nothing has been added to. */
export const isSingle = ({ kind, attempts }: RaceRecord): boolean => kind === "isolated" && attempts.length === 1;

/** There is something to look at or get, even if an apply would bring nothing. */
export function hasWork(work: Work): boolean {
  return hasChanges(work) || work.ignored !== undefined || work.change?.takesAway !== undefined;
}

/** Whether applying `applied` brings the change of `id` too. */
export function contains(race: RaceRecord, applied: WorkID, id: WorkID): boolean {
  return applied === id || (applied === "whole" && wholeOf(race)?.merged.some((part) => part === id) === true);
}

export function listUnticked(race: RaceRecord): number[] {
  return wholeOf(race)?.leftOut.flatMap(({ part, reason }) => (reason === "unticked" ? part : [])) ?? [];
}

/** The ignored files that it wrote, apart from build output. An apply does not bring them. */
export function listIgnored({ ignored, test }: Pick<Work, "ignored" | "test">): string[] {
  return (ignored?.paths ?? []).filter((file) => !test?.rebuilt?.includes(file));
}

export function totalUsage(race: RaceRecord): Usage {
  return sumUsage([verdictOf(race).judgeUsage ?? NO_USAGE, ...race.attempts.map(({ usage }) => usage)]);
}

/** "attempt 2", "part 2", "the whole" or "the fork's change". */
export function nameWork(race: RaceRecord, id: WorkID): string {
  if (id === "whole") return "the whole";
  return isSingle(race) ? "the fork's change" : `${race.kind === "split" ? "part" : "attempt"} ${id}`;
}

export const titleWork = (race: RaceRecord, id: WorkID): string =>
  nameWork(race, id).replace(/^./, (first) => first.toUpperCase());
