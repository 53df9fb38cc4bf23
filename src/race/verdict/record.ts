// The verdict's part of a race's record. A stored format: see docs/architecture.md.
import { z } from "zod";
import { warningSchema } from "../../workspace/warnings.ts";
import { measureProblemSchema } from "../notes.ts";

/** The user's `--minimize` or `--maximize`. */
export const goalSchema = z.object({ command: z.string(), better: z.enum(["lower", "higher"]) });

const measureSchema = z.object({
  /** One for each round. */
  figures: z.array(z.number()),
  /** The command printed no number, so the figures are seconds. */
  timed: z.boolean(),
  /** Why there are no figures. */
  problem: measureProblemSchema.optional(),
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

/** One pass of the judge: its score, and the place in which it showed the candidate. */
const passSchema = z.object({ score: z.number(), place: z.number() });

/** What weighing the evidence notes on an attempt. */
export const attemptVerdictShape = {
  score: z.number().optional(),
  reason: z.string().optional(),
  passes: z.array(passSchema).optional(),
  /** What the judge did not see of the change. */
  unseen: z.string().optional(),
  measure: measureSchema.optional(),
  /** Files that it changed, and that the measuring command runs. */
  editsMeasure: z.array(z.string()).optional(),
};

/** What is wrong with one change, or unknown about it. `part` says that it is about that part of a split's whole. */
const doubtSchema = z.intersection(
  z.object({ part: z.number().optional() }),
  z.union([
    z.object({ kind: z.enum(["untested", "unreached", "disturbed", "measure-disturbed", "tests-fail", "leaves-out"]) }),
    z.object({
      kind: z.enum(["conflicts", "takes-away", "ignored", "weakens-tests", "edits-measure"]),
      files: z.array(z.string()),
    }),
    z.object({ kind: z.enum(["unfinished", "unseen"]), detail: z.string() }),
    z.object({ kind: z.literal("switched"), detail: warningSchema }),
  ]),
);

/** Why a recommendation is missing, or not sure enough to be applied unasked. */
const reasonSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["none-finished", "none-passes", "none-tested", "some-untested", "reach-unknown"]) }),
  z.object({ kind: z.enum(["tie", "passes-disagree", "by-position", "no-judge", "interrupted"]) }),
  z.object({ kind: z.enum(["no-figure", "no-base-figure", "no-better"]) }),
  z.object({ kind: z.enum(["low-confidence", "low-score"]), value: z.number(), least: z.number() }),
  z.object({ kind: z.enum(["outdone", "unreached-rival"]), rival: z.number() }),
  z.object({ kind: z.literal("doubt"), doubt: doubtSchema }),
  // The judge or the apply failed.
  z.object({ kind: z.literal("failure"), message: z.string() }),
]);

const share = z.number();
const decisionSchema = z.object({
  /** Attempt numbers, best first. */
  order: z.array(z.number()),
  recommended: z.number().optional(),
  confidence: z
    .object({ total: share, qualitySpread: share, testPassRatio: share, internalConsistency: share })
    .optional(),
  reasons: z.array(reasonSchema),
  /** `race.select` at the time. */
  select: z.enum(["manual", "confirm", "auto", "vote"]).optional(),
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
export type Doubt = z.infer<typeof doubtSchema>;
export type Reason = z.infer<typeof reasonSchema>;
export type Decision = z.infer<typeof decisionSchema>;
export type Measure = z.infer<typeof measureSchema>;
export type Pass = z.infer<typeof passSchema>;
export type RivalRun = z.infer<typeof rivalRunSchema>;
