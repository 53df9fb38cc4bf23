// What the terminal half may ask about races, and what it is told of them.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import { listCautions, tickParts } from "../race/actions/apply.ts";
import type { ShellEvent } from "../race/actions/checkout.ts";
import { listReviewFiles, readReviewPatch } from "../race/actions/diff.ts";
import { cleanUp, measureDisk } from "../race/actions/discard.ts";
import type { RaceOutcome } from "../race/actions/outcome.ts";
import type { RaceEvent } from "../race/events.ts";
import { type Located, locate, pickSaved, surveyWorkspace } from "../race/find.ts";
import { readRatings } from "../race/ratings.ts";
import { byHand, chat, method, oneFork } from "./methods.ts";
import { type ActionName, act, type RaceRequest } from "./race-actions.ts";

export type RaceUiEvent = RaceEvent | ShellEvent;

const work = z.union([z.int().positive(), z.literal("whole")]).optional();
const target = oneFork.extend({ attempt: work });
const comparison = target.extend({ against: work });

const find = (app: App, input: z.infer<typeof target>): Promise<Located> => locate(app, input.sessionID, input);

const action =
  (name: ActionName, more: RaceRequest = {}) =>
  async (app: App, { sessionID, ...request }: z.infer<typeof chat> & RaceRequest): Promise<RaceOutcome> =>
    act(app, await byHand(app, sessionID), name, { ...request, ...more });

export const raceMethods = {
  /** Every race of the workspace. */
  survey: method(chat.partial(), (app, { sessionID }) => surveyWorkspace(app, sessionID)),
  race: method(target, async (app, input) => (await find(app, input)).race),
  ratings: method(z.unknown(), readRatings),
  disk: method(z.unknown(), measureDisk),
  clean: method(z.unknown(), cleanUp),
  changedFiles: method(comparison, async (app, input) => listReviewFiles(await find(app, input), input.against)),
  patch: method(
    comparison.extend({ file: z.object({ path: z.string(), oldPath: z.string().optional() }) }),
    async (app, input) => readReviewPatch(await find(app, input), input.against, input.file),
  ),
  /** Merges a split's whole again, from these parts. */
  tickParts: method(target.extend({ parts: z.array(z.int()) }), async (app, input) =>
    tickParts(app, await find(app, input), input.parts),
  ),
  previewApply: method(target, async (app, input) => {
    const { repo, race, attempt } = await find(app, input);
    return listCautions(repo, race, pickSaved(race, attempt));
  }),
  apply: method(
    target.extend({
      files: z.array(z.string()).min(1).optional(),
      keepUserWork: z.boolean().optional(),
      swap: z.boolean().optional(),
    }),
    action("apply", { confirmed: true }),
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
