import { z } from "zod";

const importedSchema = z.object({ imported: z.object({ log: z.string() }) });

/** On a chat that carries on another tool's: the redacted copy of that. */
export function readImported(stored: unknown): { log: string } | undefined {
  return importedSchema.safeParse(stored).data?.imported;
}
