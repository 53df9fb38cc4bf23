import { z } from "zod";
import toolText from "../../prompts/tools.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import type { ToolSpec } from "../host/extension.ts";
import { loadPhrases } from "../util/prompts.ts";
import { defineTool } from "./define.ts";

const describe = loadPhrases(toolText);
const MAX_QUERY_LENGTH = 1000;

const schema = z.object({
  sessionID: z.string().optional(),
  query: z
    .string()
    .refine((text) => text.length <= MAX_QUERY_LENGTH, `must be at most ${MAX_QUERY_LENGTH} characters`)
    .optional()
    .describe(describe("query")),
  limit: z.int().min(1).max(500).optional(),
  cursor: z.string().optional(),
});

export function readSessionTool(app: App): ToolSpec {
  return defineTool({ name: "read_session", description: describe("read_session"), schema }, async (input, context) => {
    const { readPast } = await import("../side/past.ts");
    return readPast(app, context, input);
  });
}
