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

/** An argument that is dropped would make the call do something else than was meant. */
function refuseUnknown({ name, schema }: Pick<ToolSpec, "name" | "schema">, input: unknown): void {
  const known = Object.keys(schema.shape);
  const unknown = Object.keys(input ?? {}).filter((key) => !known.includes(key));
  if (typeof input !== "object" || unknown.length === 0) return;
  const names = oneLine(unknown.join(", "));
  throw new Refusal(
    `Invalid arguments for ${name}. It does not know ${names}. It takes ${known.join(", ")}.`,
    "invalid",
  );
}

export function defineTool<Schema extends z.ZodObject>(
  spec: Pick<ToolSpec, "name" | "description"> & { schema: Schema },
  run: (input: z.infer<Schema>, context: ToolContext) => ReturnType<ToolSpec["execute"]>,
): ToolSpec {
  return {
    ...spec,
    async execute(given, context) {
      const input = dropBlanks(given);
      refuseUnknown(spec, input);
      return run(validate(spec.schema, input, `arguments for ${spec.name}`), context);
    },
  };
}
