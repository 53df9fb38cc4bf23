import { z } from "zod";
import toolText from "../../prompts/tools.md" with { type: "text" };
import type { App } from "../fork/app.ts";
import { formatFact } from "../fork/report.ts";
import type { ToolSpec } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { defineTool } from "./define.ts";
import { taskShape } from "./fork-session.ts";

const describe = loadPhrases(toolText);
const MAX_APPROACH_LENGTH = 4000;

const schema = z.object({
  ...taskShape,
  files: taskShape.files.unwrap().optional(),
  context: taskShape.context.unwrap().optional(),
  count: z.number().optional(),
  approaches: z
    .array(
      z
        .string()
        .refine((text) => text.length <= MAX_APPROACH_LENGTH, `must be at most ${MAX_APPROACH_LENGTH} characters`),
    )
    .optional()
    .describe(describe("approaches")),
  models: z.array(z.string()).optional().describe(describe("models")),
});

export interface RaceFlags {
  count?: number;
  models?: string[];
  typedTestCommand?: string;
}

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
    const { caller, flags } = context;
    const typed = flags?.command === "race" ? (flags.values as RaceFlags) : undefined;
    const input = { ...given, ...typed };
    // Fewer attempts than approaches would drop some without a word, unless the user set the number.
    const least = Math.max(given.approaches?.length ?? 0, typed?.models?.length ?? 0);
    const wish =
      typed?.count ?? (input.count === undefined && least < 2 ? undefined : Math.max(input.count ?? 0, least));
    const count = decideCount(app, { ...input, count: wish });
    const [{ startRace }, { announceRace, raceControls }] = await Promise.all([
      import("../race/run.ts"),
      import("./isolate.ts"),
    ]);
    const { finished } = await startRace(
      app,
      caller,
      { ...input, count, isolated: false },
      raceControls({ ...context, typed: typed !== undefined }),
    );
    const unused = [...(input.approaches ?? []).slice(count), ...(input.models ?? []).slice(count)];
    const skipped =
      unused.length > 0 ? [`not used, with only ${count} attempts: ${oneLine(unused.join("; "), 600)}`] : [];
    const warnings = [...skipped, ...app.problems].map((problem) => formatFact(`warning: ${problem}`));
    return [announceRace(app, await finished), ...warnings].join("\n");
  });
}
