import type { z } from "zod";
import type { ToolContext, ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";

export const MAX_PROMPT_LENGTH = 200_000;

export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown, what: string): z.infer<Schema> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const faults = error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new Refusal(`Invalid ${what}. ${faults.join("; ")}.`);
}

/** Some models fill every optional argument, with null or "". */
function dropBlanks(input: unknown): unknown {
  if (typeof input !== "object" || input === null) return input;
  return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null && value !== ""));
}

export function defineTool<Schema extends z.ZodObject>(
  spec: Pick<ToolSpec, "name" | "description"> & { schema: Schema },
  run: (input: z.infer<Schema>, context: ToolContext) => Promise<string>,
): ToolSpec {
  return {
    ...spec,
    execute: async (input, context) =>
      run(validate(spec.schema, dropBlanks(input), `arguments for ${spec.name}`), context),
  };
}
