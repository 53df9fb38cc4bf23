// What `/fork` and `/race` hand to the tool call that carries them out.
import { z } from "zod";

export const MAX_PROMPT_LENGTH = 200_000;

/** Stored with the command's message, so an earlier release may have written it. */
export const flagsSchema = z
  .object({
    title: z.string(),
    context: z.enum(["full", "fresh"]),
    agent: z.string(),
    background: z.boolean(),
    isolate: z.boolean(),
    split: z.boolean(),
    model: z.string(),
    count: z.number(),
    models: z.array(z.string()),
    typedTestCommand: z.string(),
    testTimeoutSeconds: z.number(),
    goal: z.object({ command: z.string(), better: z.enum(["lower", "higher"]) }),
    refine: z.boolean(),
  })
  .partial();

export type TypedFlags = z.infer<typeof flagsSchema>;
