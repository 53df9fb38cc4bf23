// What the terminal half may ask about races, and what it is told of them.
import { z } from "zod";
import type { App } from "../fork/app.ts";
import { listCautions, tickParts } from "../race/actions/apply.ts";
import type { ShellEvent } from "../race/actions/checkout.ts";
import { listReviewFiles, readReviewPatch } from "../race/actions/diff.ts";
import { cleanUp, measureDisk } from "../race/actions/discard.ts";
import { type RaceOutcome, type RaceRequest, requestSchema } from "../race/actions/outcome.ts";
import type { RaceEvent } from "../race/events.ts";
import { type Located, locate, pickSaved, surveyWorkspace } from "../race/find.ts";
import { readRatings } from "../race/ratings.ts";
import { byHand, chat, type Method, method, oneFork } from "./methods.ts";
import { act, type RaceActionName } from "./race-actions.ts";

export type RaceUiEvent = RaceEvent | ShellEvent;

const target = requestSchema.extend(oneFork.shape);
const file = z.object({ path: z.string(), oldPath: z.string().optional() });

const find = (app: App, input: z.infer<typeof target>): Promise<Located> => locate(app, input.sessionID, input);

const action = (name: RaceActionName, more: RaceRequest = {}): Method<typeof target, RaceOutcome> =>
  method(target, async (app, { sessionID, ...request }) =>
    act(app, await byHand(app, sessionID), name, { ...request, ...more }),
  );

export const raceMethods = {
  /** Every race of the workspace. */
  survey: method(chat.partial(), (app, { sessionID }) => surveyWorkspace(app, sessionID)),
  race: method(target, async (app, input) => (await find(app, input)).race),
  ratings: method(z.unknown(), readRatings),
  disk: method(z.unknown(), measureDisk),
  clean: method(z.unknown(), cleanUp),
  changedFiles: method(target, async (app, input) => listReviewFiles(await find(app, input), input.against)),
  patch: method(target.extend({ file }), async (app, input) => readReviewPatch(await find(app, input), input)),
  /** Merges a split's whole again, from these parts. */
  tickParts: method(target.extend({ parts: z.array(z.int()) }), async (app, input) =>
    tickParts(app, await find(app, input), input.parts),
  ),
  previewApply: method(target, async (app, input) => {
    const { repo, race, attempt } = await find(app, input);
    return listCautions(repo, race, pickSaved(race, attempt));
  }),
  apply: action("apply", { confirmed: true }),
  undo: action("undo"),
  discard: action("discard"),
  checkout: action("checkout"),
  branch: action("branch"),
  check: action("check", { background: true }),
  refine: action("refine", { background: true }),
};
