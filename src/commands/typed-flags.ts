// A typed `/fork` or `/race` stands for the user's consent, and for its flags, in the tool call that carries it out.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";
import type { ToolContext } from "../host/extension.ts";

export const MAX_PROMPT_LENGTH = 200_000;

/** Stored with the command's message, so it is checked when it is read. */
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

/** Undefined unless the user typed `command` for this turn. */
export function readTyped({ flags }: ToolContext, command: string): TypedFlags | undefined {
  return flags?.command === command ? flagsSchema.parse(flags.values) : undefined;
}

/** One command answers for one call. A call that is refused, as for a mistyped model, does not use it up. */
export async function withConsent<T>(
  context: ToolContext,
  isCovered: boolean,
  start: (invocation: Invocation) => Promise<T>,
  app: App,
): Promise<T> {
  const used = app.registry.usedCommands;
  const key = `${context.caller.session.id} ${context.flags?.id}`;
  const typed = isCovered && !used.has(key);
  if (typed) used.set(key, true);
  return start({ ...context, typed }).catch((error: unknown) => {
    if (typed) used.delete(key);
    throw error;
  });
}
