// What the terminal half may ask about races, and what it is told of them.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import { ApplyConflict, previewApply, tickParts } from "../race/actions/apply.ts";
import type { ShellEvent } from "../race/actions/checkout.ts";
import { listReviewFiles } from "../race/actions/diff.ts";
import { cleanUp, measureDisk } from "../race/actions/discard.ts";
import type { RaceEvent } from "../race/events.ts";
import { type Located, locate, pickSaved, surveyWorkspace } from "../race/find.ts";
import { readRatings } from "../race/outcomes.ts";
import { readPatch } from "../workspace/index.ts";
import { byHand, chat, method, oneFork } from "./methods.ts";
import { type ActionName, type ActionRequest, act } from "./race-actions.ts";

export type RaceUiEvent = RaceEvent | ShellEvent;

const PATCH_BYTES = 2_000_000;

const target = oneFork.extend({ attempt: z.int().optional() });
const comparison = target.extend({ against: z.int().optional() });
type Chat = z.infer<typeof chat>;

const find = (app: App, input: z.infer<typeof target>): Promise<Located> => locate(app, input.sessionID, input);

const action =
  (name: ActionName, more: ActionRequest = {}) =>
  async (app: App, { sessionID, ...request }: Chat & ActionRequest): Promise<string> =>
    act(app, await byHand(app, sessionID), name, { ...request, ...more });

/** A conflict is an answer, to be shown with its hunks. */
async function apply(
  app: App,
  input: Chat & ActionRequest,
): Promise<{ message: string; conflicts?: ApplyConflict["hunks"] }> {
  try {
    return { message: await action("apply", { confirmed: true })(app, input) };
  } catch (error) {
    if (error instanceof ApplyConflict) return { message: error.reason, conflicts: error.hunks };
    throw error;
  }
}

export const raceMethods = {
  /** Every race of the workspace. */
  survey: method(chat, (app, { sessionID }) => surveyWorkspace(app, sessionID)),
  race: method(target, async (app, input) => (await find(app, input)).race),
  ratings: method(z.unknown(), readRatings),
  disk: method(z.unknown(), measureDisk),
  clean: method(z.unknown(), cleanUp),
  changedFiles: method(comparison, async (app, input) =>
    (await listReviewFiles(await find(app, input), input.against)).files.map(({ to: _, ...file }) => file),
  ),
  patch: method(
    comparison.extend({ file: z.object({ path: z.string(), oldPath: z.string().optional() }) }),
    async (app, input) => {
      const located = await find(app, input);
      const { from, files } = await listReviewFiles(located, input.against);
      const to = files.find(({ path }) => path === input.file.path)?.to ?? from;
      return readPatch(located.repo, from, to, { file: input.file, maxBytes: PATCH_BYTES });
    },
  ),
  /** Merges a split's whole again, from these parts. */
  tickParts: method(target.extend({ parts: z.array(z.int()) }), async (app, input) =>
    tickParts(app, await find(app, input), input.parts),
  ),
  previewApply: method(target, async (app, input) => {
    const { repo, race, attempt } = await find(app, input);
    return previewApply(repo, race, pickSaved(race, attempt));
  }),
  apply: method(
    target.extend({
      files: z.array(z.string()).min(1).optional(),
      keepUserWork: z.boolean().optional(),
      swap: z.boolean().optional(),
    }),
    apply,
  ),
  undo: method(target, action("undo")),
  discard: method(target, action("discard")),
  checkout: method(target, action("checkout")),
  branch: method(target.extend({ name: z.string().optional() }), action("branch")),
  /** These two return as soon as they have started. */
  check: method(
    target.extend({
      typedTestCommand: z.string().min(1).optional(),
      testTimeoutSeconds: z.number().positive().max(86_400).optional(),
    }),
    action("check", { background: true }),
  ),
  refine: method(target.extend({ prompt: z.string().optional() }), action("refine", { background: true })),
};
