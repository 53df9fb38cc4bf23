// The verdict's part of a race's record. See docs/storage.md before changing it.
import { z } from "zod";

/** The user's `--minimize` or `--maximize`. */
export const goalSchema = z.object({ command: z.string(), better: z.enum(["lower", "higher"]) });

const measureSchema = z.object({
  /** One for each round. */
  figures: z.array(z.number()),
  /** The command printed no number, so the figures are seconds. */
  timed: z.boolean(),
  /** Why there are no figures. */
  problem: z.string().optional(),
  /** Of time or size, if the command printed one after the number. */
  unit: z.string().optional(),
  /** The seconds that a timed command took on its first run, which may build and does not count. */
  warmUp: z.number().optional(),
  /** The figures vary, and another race was at work meanwhile. */
  disturbed: z.boolean().optional(),
});

/** One candidate, run with the test files of another. Both go by their first attempt's number. */
const rivalRunSchema = z.object({
  candidate: z.number(),
  author: z.number(),
  result: z.enum(["passed", "failed", "not_loaded", "skipped"]),
  /** Why it was skipped, or the first lines of what failed. Redacted. */
  detail: z.string().optional(),
});

/** What weighing the evidence notes on an attempt. */
export const attemptVerdictShape = {
  score: z.number().optional(),
  reason: z.string().optional(),
  /** What the judge did not see of the change. */
  unseen: z.string().optional(),
  measure: measureSchema.optional(),
  /** Files that it changed, and that the measuring command runs. */
  editsMeasure: z.array(z.string()).optional(),
};

const decisionSchema = z.object({
  /** Attempt numbers, best first. */
  order: z.array(z.number()),
  recommended: z.number().optional(),
  confidence: z
    .object({
      total: z.number(),
      qualitySpread: z.number(),
      testPassRatio: z.number(),
      internalConsistency: z.number(),
    })
    .optional(),
  /** Why the recommendation is not sure enough to be applied unasked. Absent when it is. */
  doubt: z.string().optional(),
  /** No candidate passes the tests with a score of `race.minScore`. */
  noneGood: z.boolean().optional(),
});

/** What weighing the evidence notes on a race. */
export const raceVerdictShape = {
  decision: decisionSchema.optional(),
  baseMeasure: measureSchema.optional(),
  rivals: z.array(rivalRunSchema).optional(),
};

export type Goal = z.infer<typeof goalSchema>;
export type Decision = z.infer<typeof decisionSchema>;
export type Measure = z.infer<typeof measureSchema>;
export type RivalRun = z.infer<typeof rivalRunSchema>;
