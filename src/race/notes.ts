// What a race has to tell besides its evidence. These are stored, and `format/people/race-notes.ts` words them.
// A string is a sentence that an earlier release stored, or a line from a fork's own result.
import { z } from "zod";
import { someSchema, warningSchema } from "../workspace/warnings.ts";

const sandboxProblemSchema = z.discriminatedUnion("code", [
  z.object({ code: z.literal("no-bwrap") }),
  z.object({ code: z.literal("unsupported"), platform: z.string() }),
  z.object({ code: z.literal("failed"), platform: z.string(), message: z.string() }),
]);

export const noteSchema = z.union([
  warningSchema,
  z.object({ code: z.literal("unsaved") }),
  z.object({ code: z.literal("no-sandbox"), problem: sandboxProblemSchema }),
  z.object({ code: z.literal("not-refined"), cause: z.string().optional() }),
  z.object({ code: z.literal("processes-left"), pids: someSchema(z.string()) }),
  z.object({
    code: z.literal("teardown-failed"),
    exitCode: z.number().nullable(),
    timedOutAfterMs: z.number().optional(),
    output: z.string(),
  }),
  // A caught error.
  z.object({
    code: z.enum(["clean-up-failed", "record-failed", "reach-failed", "setup-refused", "pane-failed"]),
    message: z.string(),
  }),
]);

/** What the user can do about a failure that may come from working in a worktree. */
export const hintSchema = z.union([
  z.object({ code: z.enum(["direnv", "mise", "git-owner", "unapproved", "read-only", "setuid", "sandbox-exec"]) }),
  z.object({ code: z.enum(["declared-package", "undeclared-package", "leaves-tree", "system-shell"]) }),
  z.object({ code: z.enum(["wrote-ignored", "lacks-ignored"]), files: someSchema(z.string()) }),
  z.object({ code: z.literal("timed-out"), limitMs: z.number() }),
  z.string(),
]);

/** Why a measuring command gave no figures. */
export const measureProblemSchema = z.union([
  z.object({ code: z.enum(["stopped", "sometimes-prints", "prints", "prints-none", "not-finite"]) }),
  z.object({ code: z.literal("timed-out"), limitMs: z.number() }),
  z.object({ code: z.enum(["not-run", "exited"]), exitCode: z.number().nullable(), output: z.string() }),
  z.object({ code: z.literal("some-rounds"), printed: z.number(), rounds: z.number() }),
  z.object({ code: z.literal("unclear"), printed: z.string() }),
  z.object({ code: z.literal("other-unit"), unit: z.string().optional(), wanted: z.string().optional() }),
  z.object({ code: z.literal("failed"), message: z.string() }),
  z.string(),
]);

export type SandboxProblem = z.infer<typeof sandboxProblemSchema>;
export type Note = z.infer<typeof noteSchema>;
export type Hint = z.infer<typeof hintSchema>;
export type MeasureProblem = z.infer<typeof measureProblemSchema>;
