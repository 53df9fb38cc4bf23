// The verdict's part of a race's record. See docs/storage.md before changing it.
import { z } from "zod";

/** The user's `--minimize` or `--maximize`. */
export const goalSchema = z.object({ command: z.string(), better: z.enum(["lower", "higher"]) });

export const measureSchema = z.object({
  /** One for each round. */
  figures: z.array(z.number()),
  /** The command printed no number, so the figures are seconds. */
  timed: z.boolean(),
  /** Why there are no figures. */
  problem: z.string().optional(),
});

/** One candidate, run with the test files of another. Both go by their first attempt's number. */
export const rivalRunSchema = z.object({
  candidate: z.number(),
  author: z.number(),
  result: z.enum(["passed", "failed", "not_loaded", "skipped"]),
});

/** What weighing the evidence notes on an attempt. */
export const attemptVerdictShape = {
  score: z.number().optional(),
  reason: z.string().optional(),
  /** What the judge did not see of the change. */
  unseen: z.string().optional(),
  measure: measureSchema.optional(),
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
