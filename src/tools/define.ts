import type { z } from "zod";
import type { ToolContext, ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown, what: string): z.infer<Schema> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const faults = error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new Refusal(`Invalid ${what}. ${faults.join("; ")}.`, "invalid");
}

/** Some models fill every optional argument, with null, "" or an empty list. */
function dropBlanks(input: unknown): unknown {
  if (typeof input !== "object" || input === null) return input;
  const isBlank = (value: unknown): boolean =>
    value === null || value === "" || (Array.isArray(value) && value.length === 0);
  return Object.fromEntries(Object.entries(input).filter(([, value]) => !isBlank(value)));
}

export function defineTool<Schema extends z.ZodObject>(
  spec: Pick<ToolSpec, "name" | "description"> & { schema: Schema },
  run: (input: z.infer<Schema>, context: ToolContext) => ReturnType<ToolSpec["execute"]>,
): ToolSpec {
  const execute: ToolSpec["execute"] = async (given, context) => {
    const [input, what] = [dropBlanks(given), `arguments for ${spec.name}`];
    const known = Object.keys(spec.schema.shape);
    const unknown = typeof input === "object" ? Object.keys(input ?? {}).filter((key) => !known.includes(key)) : [];
    // An argument that is dropped would make the call do something else than was meant.
    if (unknown.length === 0) return run(validate(spec.schema, input, what), context);
    const cause = `It does not know ${oneLine(unknown.join(", "))}. It takes ${known.join(", ")}.`;
    throw new Refusal(`Invalid ${what}. ${cause}`, "invalid");
  };
  return { ...spec, execute };
}
