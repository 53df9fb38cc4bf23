import { z } from "zod";
import contextText from "../../prompts/context.md" with { type: "text" };
import toolText from "../../prompts/tools.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import type { ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { defineTool } from "./define.ts";

const describe = loadPhrases(toolText);
const say = loadPhrases(contextText);
const DEFAULT_LIMIT = 100;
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

export function readSessionTool({ host }: App): ToolSpec {
  return defineTool({ name: "read_session", description: describe("read_session"), schema }, async (input, context) => {
    const { fork, handoff } = await lineageOf(host, context.caller.session.id);
    const source = (fork ?? handoff)?.source;
    if (!source) throw new Refusal(describe("outside-fork"));
    if (input.sessionID && input.sessionID !== source) throw new Refusal(describe("other-session", { source }));
    await (await import("../fork/start/admit.ts")).permit(context, "read_session");
    const { readSession } = await import("../context/read-session.ts");
    const [page, reason] = await Promise.all([
      readSession((position) => host.transcript(source, position), { ...input, limit: input.limit ?? DEFAULT_LIMIT }),
      host.transcriptGap(source),
    ]);
    return reason ? `${say("partial", { reason })}\n\n${page}` : page;
  });
}
