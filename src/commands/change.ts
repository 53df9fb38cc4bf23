// `diff`, `undo` and `apply` on a plain fork, for `fork_control`, `/forks` and the terminal half.
import type { App } from "../fork/app.ts";
import { diffChange, type Merged, mergeChange } from "../fork/change/actions.ts";
import { tellParent } from "../fork/finish/deliver.ts";
import { type ActionRequest, refuseUnused } from "../fork/races.ts";
import { type Invocation, isByHand } from "../fork/start/admit.ts";
import { formatMerged as formatForModel, listLeftOut } from "../format/model/change.ts";
import { formatDiff } from "../format/model/diff.ts";
import { formatMerged as formatForUser } from "../format/people/change.ts";

/** The chat's model hears of what the user did by hand. */
export async function mergeAndTell(
  app: App,
  invocation: Invocation,
  request: Parameters<typeof mergeChange>[2],
): Promise<Merged> {
  const merged = await mergeChange(app, invocation, request);
  if (isByHand(invocation) && merged.paths.length > 0)
    tellParent(app, invocation.caller.session.id, formatForModel(merged));
  return merged;
}

export async function actOnChange(
  app: App,
  invocation: Invocation,
  action: "diff" | "undo" | "apply",
  request: ActionRequest & { id: string },
): Promise<string> {
  refuseUnused(action, request, ["files"]);
  const { id, files } = request;
  if (action !== "diff") {
    const merged = await mergeAndTell(app, invocation, { id, action, files });
    return isByHand(invocation) ? formatForUser(merged) : formatForModel(merged);
  }
  const { diff, isRunning, ...leftOut } = await diffChange(app, invocation, id, files);
  return formatDiff(`the change of ${id}${isRunning ? " so far" : ""}`, diff, listLeftOut(leftOut));
}
