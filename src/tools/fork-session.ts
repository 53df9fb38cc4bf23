import { z } from "zod";
import resultText from "../../prompts/results.md" with { type: "text" };
import toolText from "../../prompts/tools.md" with { type: "text" };
import { MAX_PROMPT_LENGTH, readTyped, withConsent } from "../commands/typed-flags.ts";
import type { Dispatched } from "../fork/actions/dispatch.ts";
import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";
import { formatDispatched, formatFact } from "../format/model/fork.ts";
import type { ToolSpec } from "../host/extension.ts";
import { MAX_PARTS, RACES_OFF } from "../options.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { defineTool } from "./define.ts";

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
  context: z.enum(["compact", "full", "fresh"]).optional().describe(describe("context")),
};

const MAX_PIECE_LENGTH = 4000;

/** An approach or a part. */
export const pieceSchema = z
  .string()
  .refine((text) => text.length <= MAX_PIECE_LENGTH, `must be at most ${MAX_PIECE_LENGTH} characters`);

const schema = z.object({
  ...taskShape,
  model: z.string().optional().describe(describe("model")),
  agent: z.string().optional().describe(describe("agent")),
  background: z.boolean().optional().describe(describe("background")),
  isolate: z.boolean().optional().describe(describe("isolate")),
  parts: z
    .array(pieceSchema.refine((text) => text.trim() !== "", "must not be empty"))
    .refine(({ length }) => length >= 2 && length <= MAX_PARTS, `must have from 2 to ${MAX_PARTS} items`)
    .optional()
    .describe(describe("parts")),
  resume: z.string().optional().describe(describe("resume")),
});

/** Lines that end the result of any call that starts forks. */
export function listCallNotes({ host, problems }: App, background?: boolean, more: string[] = []): string[] {
  const warnings = [...more, ...problems].map((problem) => formatFact(`warning: ${problem}`));
  return [...(background && host.oneShot ? [say("foreground-instead")] : []), ...warnings];
}

export function forkSessionTool(app: App): ToolSpec {
  return defineTool({ name: "fork_session", description: describe("fork_session"), schema }, async (given, context) => {
    const typed = readTyped(context, "fork");
    const input = { ...given, ...typed };
    const { split, parts, resume, model } = input;
    if (split && !parts && !resume) throw new Refusal(say("parts-missing", { most: MAX_PARTS }), "invalid");
    if (parts && !app.options.race.enabled) throw new Refusal(RACES_OFF, "unsupported");
    const background = input.background && !app.host.oneShot;
    const wish = { ...input, background, attachments: typed && context.caller.attachments };
    // A plain /fork is no consent to thirty of them.
    const isCovered = typed !== undefined && (split || !parts) && (typed.model !== undefined || !model?.includes(","));
    const { dispatchFork } = await import("../fork/actions/dispatch.ts");
    const start = (invocation: Invocation): Promise<Dispatched> =>
      dispatchFork(app, invocation, { ...wish, title: invocation.typed ? typed?.title : undefined });
    const answer = formatDispatched(await withConsent(context, isCovered, start, app));
    return { ...answer, content: [answer.content, ...listCallNotes(app, input.background)].join("\n") };
  });
}
