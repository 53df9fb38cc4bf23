import type { ForkEvent } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import type { ForkView } from "../fork/view.ts";
import type { Panes } from "./types.ts";

/** A queued fork has not `started`, so it gets its pane when its turn comes. */
export function showInPanes(panes: Panes, event: ForkEvent, skip: (fork: ForkView) => boolean = () => false): void {
  if (event.type === "activity") {
    panes.write(event.id, event.activity);
    return;
  }
  const { id, kind, task, race, directory, at, elapsedMs, step, usage } = event.fork;
  if (event.type === "started" && KINDS[kind].panes && !skip(event.fork)) {
    panes.open({
      id,
      title: race && race.kind !== "isolated" ? `#${race.attempt} ${task}` : task,
      directory,
      startedAt: at - elapsedMs,
    });
  }
  if (event.type === "ended") panes.close(id);
  else panes.status(id, { step, cost: usage.cost });
}
