// A typed command stands for the user's consent, and for its flags, in the turn that it starts.
import { z } from "zod";
import type { Invocation } from "../fork/start/admit.ts";
import type { ToolContext } from "../host/extension.ts";
import { RecentMap } from "../util/recent.ts";
import { processWide } from "../util/shared.ts";

const used = processWide("typed-commands", () => new RecentMap<string, true>(500));

/** Stored with the command's message, so an earlier release may have written it. */
const flagsSchema = z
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
): Promise<T> {
  const key = `${context.caller.session.id} ${context.flags?.id}`;
  const typed = isCovered && !used.has(key);
  if (typed) used.set(key, true);
  return start({ ...context, typed }).catch((error: unknown) => {
    if (typed) used.delete(key);
    throw error;
  });
}
