import { z } from "zod";
import toolText from "../../prompts/tools.md" with { type: "text" };
import { readTyped, withConsent } from "../commands/typed-flags.ts";
import type { App } from "../fork/app.ts";
import type { ToolSpec } from "../host/extension.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { defineTool } from "./define.ts";
import { listCallNotes, pieceSchema, taskShape } from "./fork-session.ts";

const describe = loadPhrases(toolText);

const schema = z.object({
  ...taskShape,
  files: taskShape.files.unwrap().optional(),
  context: taskShape.context.unwrap().optional(),
  count: z.number().optional(),
  approaches: z.array(pieceSchema).optional().describe(describe("approaches")),
  models: z.array(z.string()).optional().describe(describe("models")),
  background: z.boolean().optional(),
});

export function forkRaceTool(app: App): ToolSpec {
  return defineTool({ name: "fork_race", description: describe("fork_race"), schema }, async (given, context) => {
    const { caller } = context;
    const typed = readTyped(context, "race");
    const input = { ...given, ...typed };
    // Fewer attempts than approaches would drop some without a word, unless the user set the number.
    const least = Math.max(given.approaches?.length ?? 0, typed?.models?.length ?? 0);
    const wish =
      typed?.count ?? (input.count === undefined && least < 2 ? undefined : Math.max(input.count ?? 0, least));
    const [{ decideCount }, { answerCall, beginRace }] = await Promise.all([
      import("../commands/race.ts"),
      import("../commands/race-result.ts"),
    ]);
    const count = decideCount(app, { ...input, count: wish });
    const background = input.background && !app.host.oneShot;
    const attachments = typed && caller.attachments;
    const request = { ...input, kind: "race" as const, count, background, attachments };
    const started = await withConsent(context, typed !== undefined, (who) => beginRace(app, who, request), app);
    const unused = [...(input.approaches ?? []).slice(count), ...(input.models ?? []).slice(count)];
    const skipped =
      unused.length > 0 ? [`not used, with only ${count} attempts: ${oneLine(unused.join("; "), 600)}`] : [];
    const { content, details, failed } = await answerCall(started, false);
    return { content: [content, ...listCallNotes(app, input.background, skipped)].join("\n"), details, failed };
  });
}
