import { z } from "zod";
import resultText from "../../prompts/results.md" with { type: "text" };
import toolText from "../../prompts/tools.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { formatFact } from "../fork/report.ts";
import type { ToolSpec } from "../host/extension.ts";
import { loadPhrases } from "../util/prompts.ts";
import { defineTool, MAX_PROMPT_LENGTH } from "./define.ts";

const describe = loadPhrases(toolText);
const say = loadPhrases(resultText);

// The limits are refinements, which stay out of the definition that every request carries.
export const taskShape = {
  prompt: z
    .string()
    .refine((text) => text.trim() !== "", "must not be empty")
    .refine(
      (text) => text.length <= MAX_PROMPT_LENGTH,
      `must be at most ${MAX_PROMPT_LENGTH} characters; pass long text as files`,
    )
    .describe(describe("prompt")),
  files: z.array(z.string()).optional().describe(describe("files")),
  context: z.enum(["compact", "full"]).optional().describe(describe("context")),
};

const schema = z.object({
  ...taskShape,
  model: z.string().optional().describe(describe("model")),
  background: z.boolean().optional().describe(describe("background")),
  isolate: z.boolean().optional().describe(describe("isolate")),
  resume: z.string().optional().describe(describe("resume")),
});

export type ForkInput = z.infer<typeof schema>;

export function forkSessionTool(app: App): ToolSpec {
  return defineTool({ name: "fork_session", description: describe("fork_session"), schema }, async (given, context) => {
    const typed = context.flags?.command === "fork";
    const input: ForkInput = { ...given, ...(typed && (context.flags?.values as Partial<ForkInput>)) };
    const mustWait = input.background === true && app.host.oneShot;
    const { runFork } = await import("./run-fork.ts");
    const output = await runFork(app, mustWait ? { ...input, background: false } : input, { ...context, typed });
    const warnings = app.problems.map((problem) => formatFact(`warning: ${problem}`));
    return [output, ...(mustWait ? [say("foreground-instead")] : []), ...warnings].join("\n");
  });
}
