// What the review screen asks about a plain fork's change.
import { z } from "zod";
import { mergeAndTell } from "../commands/change.ts";
import { readChangePatch, reviewChange } from "../fork/change/actions.ts";
import { byHand, method, oneFork } from "./methods.ts";

export const changeMethods = {
  forkChange: method(oneFork, async (app, { sessionID, id }) => reviewChange(app, await byHand(app, sessionID), id)),
  forkPatch: method(
    oneFork.extend({ file: z.object({ path: z.string(), oldPath: z.string().optional() }) }),
    async (app, { sessionID, id, file }) => readChangePatch(app, await byHand(app, sessionID), id, file),
  ),
  /** `apply` takes an undo back. */
  mergeFork: method(
    oneFork.extend({ action: z.enum(["undo", "apply"]), files: z.array(z.string()).min(1).optional() }),
    async (app, { sessionID, ...request }) => mergeAndTell(app, await byHand(app, sessionID), request),
  ),
};
