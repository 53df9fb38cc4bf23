import type { z } from "zod";
import { Refusal } from "./errors.ts";
import { parseJson } from "./json.ts";

/** Reads one of our JSON records, which all carry a format version. `what` starts the sentence that refuses it. */
export function parseStored<Schema extends z.ZodType>(schema: Schema, text: string, what: string): z.output<Schema> {
  const value = parseJson(text);
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const version = typeof value === "object" && value !== null && "version" in value ? value.version : undefined;
  if (typeof version === "number" && error.issues.some(({ path }) => path.join() === "version")) {
    throw new Refusal(`${what} has format version ${version}, which this release cannot read.`, "unreadable");
  }
  const field = error.issues[0]?.path.join(".");
  throw new Refusal(`${what} is damaged${field ? ` (at "${field}")` : ""}.`, "unreadable");
}
