import { z } from "zod";
import forkText from "../../prompts/fork.md" with { type: "text" };
import toolText from "../../prompts/tools.md" with { type: "text" };
import { permit } from "../fork/admit.ts";
import type { App } from "../fork/app.ts";
import { lineageOf } from "../fork/lineage.ts";
import type { ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { defineTool } from "./define.ts";

const describe = loadPhrases(toolText);
const attemptNumber = z
  .number()
  .refine((value) => Number.isInteger(value) && value >= 1, "must be a whole number from 1");

const schema = z.object({
  action: z.enum(["list", "diff", "apply", "undo", "discard", "stop", "cost"]),
  id: z.string().optional().describe(describe("id")),
  attempt: attemptNumber.optional(),
  against: attemptNumber.optional().describe(describe("against")),
});

export function forkControlTool(app: App): ToolSpec {
  return defineTool(
    { name: "fork_control", description: describe("fork_control"), schema },
    async ({ action, ...target }, context) => {
      const { caller, ask } = context;
      if ((await lineageOf(app.host, caller.session.id)).fork) throw new Refusal(loadPhrases(forkText)("no-nesting"));
      await permit(context, "fork_control");
      const { Control } = await import("./control.ts");
      return new Control(app, caller.session.id, "model")[action](target, { rules: caller.rules, ask });
    },
  );
}
