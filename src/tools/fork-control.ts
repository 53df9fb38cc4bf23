import { z } from "zod";
import forkText from "../../prompts/fork.md" with { type: "text" };
import toolText from "../../prompts/tools.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { ACTION_NAMES } from "../fork/races.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import type { ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { defineTool } from "./define.ts";
import { taskShape } from "./fork-session.ts";

const describe = loadPhrases(toolText);
const attemptNumber = z
  .number()
  .refine((value) => Number.isInteger(value) && value >= 0, "must be a whole number from 1");

const schema = z.object({
  action: z.enum(ACTION_NAMES),
  id: z.string().optional().describe(describe("id")),
  attempt: attemptNumber.optional(),
  against: attemptNumber.optional().describe(describe("against")),
  files: z.array(z.string()).optional().describe(describe("control-files")),
  name: z.string().optional().describe(describe("name")),
  prompt: taskShape.prompt.optional().describe(describe("control-prompt")),
});

export function forkControlTool(app: App): ToolSpec {
  return defineTool({ name: "fork_control", description: describe("fork_control"), schema }, async (input, context) => {
    if ((await lineageOf(app, context.caller.session.id)).fork)
      throw new Refusal(loadPhrases(forkText)("no-nesting"), "denied");
    await (await import("../fork/start/admit.ts")).permit(context, "fork_control");
    const { action, ...request } = input;
    return (await import("../commands/actions.ts")).act(app, context, action, request);
  });
}
