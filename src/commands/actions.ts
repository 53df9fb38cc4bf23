// The actions by name, as `fork_control` and `/forks` call them. What is about a race is passed on.
import { listForks, readCosts, stopOwnFork } from "../fork/actions/control.ts";
import { findChanged } from "../fork/actions/search.ts";
import type { App } from "../fork/app.ts";
import { type ActionName, type ActionRequest, type Answer, isRaceID, loadRaces, refuseUnused } from "../fork/races.ts";
import { type Invocation, isByHand } from "../fork/start/admit.ts";
import { formatFact } from "../format/model/fork.ts";
import { formatStopped, listCosts, listRows } from "../format/people/fork.ts";
import { Refusal } from "../util/errors.ts";

async function list(app: App, invocation: Invocation): Promise<string[]> {
  const [forks, hasRaces] = await Promise.all([listForks(app, invocation), app.races?.areStored()]);
  const races = hasRaces ? await (await loadRaces(app)).list(app, invocation, forks) : undefined;
  const rows = listRows(forks).map(isByHand(invocation) ? String : formatFact);
  return [...(rows.length > 0 || races?.hasOwn ? rows : ["This chat has no forks."]), ...(races?.lines ?? [])];
}

/** Runs under the calling chat's permissions. An argument that the action does not use is refused, not dropped. */
export async function act(app: App, invocation: Invocation, name: ActionName, request: ActionRequest): Promise<Answer> {
  const { id } = request;
  const isOfRace = id !== undefined && isRaceID(id);
  if (name === "cost") {
    refuseUnused(name, request, []);
    const lines = listCosts(await readCosts(app, invocation, id));
    return { content: lines.map(isByHand(invocation) ? String : formatFact).join("\n") };
  }
  if (name === "list" && !isOfRace) {
    refuseUnused(name, request, []);
    return { content: (await list(app, invocation)).join("\n") };
  }
  if (name === "stop" && !isOfRace) {
    refuseUnused(name, request, ["attempt"]);
    if (!id) throw new Refusal("Give the task_id or race_id to stop.", "invalid");
    return { content: formatStopped(await stopOwnFork(app, invocation, id)) };
  }
  if ((name === "diff" || name === "undo" || name === "apply") && (id || request.attempt === undefined)) {
    const forkID = await findChanged(app, invocation, id);
    const { actOnChange } = await import("./change.ts");
    if (forkID) return { content: await actOnChange(app, invocation, name, { ...request, id: forkID }) };
  }
  return (await loadRaces(app)).act(app, invocation, name, request);
}
