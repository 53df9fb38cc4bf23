import type { ForkEvent } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import type { ForkView } from "../fork/view.ts";
import { isInMultiplexer } from "./detect.ts";
import { PaneManager } from "./manager.ts";
import type { Panes, PanesOptions } from "./types.ts";

export { openCommandPane } from "./command-pane.ts";
export type * from "./types.ts";

const NO_PANES: Panes = { open() {}, write() {}, status() {}, close() {}, dispose() {} };

export function createPanes(options: PanesOptions): Panes {
  const { mode, env, max } = options;
  if (mode === "off" || max < 1) return NO_PANES;

  // A notice that cannot be shown, whether it throws or rejects, must not harm a fork.
  const notify = (message: string): void => void (async () => options.notify(message))().catch(() => {});
  if (isInMultiplexer(mode, env)) return new PaneManager({ ...options, notify });
  if (mode === "auto") return NO_PANES;

  let told = false;
  return {
    ...NO_PANES,
    open() {
      if (!told) notify(`Forks get no panes: the "panes" option is "${mode}", but OpenCode is not running in ${mode}.`);
      told = true;
    },
  };
}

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
