import { z } from "zod";
import toolText from "../../prompts/tools.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import type { ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { defineTool } from "./define.ts";
import { listCallNotes, pieceSchema, taskShape } from "./fork-session.ts";
import { readTyped, withConsent } from "./typed.ts";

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

/** With no number given, there is one attempt for each approach, or at least one for each model. */
export function decideCount(
  { options: { race } }: App,
  wish: { count?: number; approaches?: string[]; models?: string[] },
): number {
  const { approaches = [], models = [] } = wish;
  const usual = Math.max(Math.min(race.count, race.maxAttempts), models.length);
  const count = wish.count ?? (approaches.length > 1 ? approaches.length : usual);
  if (Number.isInteger(count) && count >= 2 && count <= race.maxAttempts) return count;
  throw new Refusal(`A race takes from 2 to ${race.maxAttempts} attempts, not ${count}.`);
}

export function forkRaceTool(app: App): ToolSpec {
  return defineTool({ name: "fork_race", description: describe("fork_race"), schema }, async (given, context) => {
    const { caller } = context;
    const typed = readTyped(context, "race");
    const input = { ...given, ...typed };
    // Fewer attempts than approaches would drop some without a word, unless the user set the number.
    const least = Math.max(given.approaches?.length ?? 0, typed?.models?.length ?? 0);
    const wish =
      typed?.count ?? (input.count === undefined && least < 2 ? undefined : Math.max(input.count ?? 0, least));
    const count = decideCount(app, { ...input, count: wish });
    const [{ startRace }, { answerCall }] = await Promise.all([
      import("../race/start.ts"),
      import("../race/announce.ts"),
    ]);
    const background = input.background && !app.host.oneShot;
    const attachments = typed && caller.attachments;
    const started = await withConsent(context, typed !== undefined, (invocation) =>
      startRace(app, invocation, { ...input, form: "race", count, background, attachments }),
    );
    const unused = [...(input.approaches ?? []).slice(count), ...(input.models ?? []).slice(count)];
    const skipped =
      unused.length > 0 ? [`not used, with only ${count} attempts: ${oneLine(unused.join("; "), 600)}`] : [];
    return [
      await answerCall(app, caller, started, false),
      ...(await listCallNotes(app, input.background, skipped)),
    ].join("\n");
  });
}
