// Publishes what forks do to those who watch: panes, the terminal half, and toasts.
import type { ForkEvent } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import type { Registry } from "../fork/registry.ts";
import { formatUsage } from "../fork/view.ts";
import { formatResult, formatTitle } from "../format/people/fork.ts";
import type { Host } from "../host/host.ts";
import type { Notice } from "../host/types.ts";
import type { Options } from "../options.ts";
import { formatDuration, oneLine } from "../util/text.ts";

const UI_INTERVAL_MS = 100;
const SUMMARY_BYTES = 600;
const LEVELS: Record<string, Notice["level"]> = { done: "success", stopped: "info", blocked: "warning" };

async function toastEnding(host: Host, { fork, result }: Extract<ForkEvent, { type: "ended" }>): Promise<void> {
  const { kind, status, cause, elapsedMs, usage } = fork;
  // A headless run prints the result.
  if (!KINDS[kind].notices || host.oneShot) return;
  const notice = { title: formatTitle(fork), level: LEVELS[status] ?? "error" };
  // The terminal half shows the result by the prompt. Without it, this is all that the user gets.
  if (result && !(await host.ui.isPresent()))
    return host.notify({ ...notice, message: formatResult(fork, result, SUMMARY_BYTES), durationMs: 30_000 });
  const message = cause ? oneLine(cause) : `${formatDuration(elapsedMs)}, ${formatUsage(usage)}`;
  host.notify({ ...notice, message, durationMs: 5000 });
}

export function createPublisher(host: Host, options: Options, registry: Registry): (event: ForkEvent) => void {
  let panes: Promise<typeof import("./local-panes.ts")> | undefined;
  /** By fork. Only the latest of a burst of changes is worth drawing. */
  const changes = new Map<string, ForkEvent>();
  function flush(): void {
    for (const change of changes.values()) host.ui.emit(change);
    changes.clear();
  }
  return (event) => {
    if (host.terminal) panes ??= import("./local-panes.ts");
    void panes?.then(({ showInPanes }) => showInPanes(host, options, registry, event));
    if (event.type === "activity") return panes ? undefined : host.ui.emit(event);
    if (event.type === "changed") {
      if (changes.size === 0) setTimeout(flush, UI_INTERVAL_MS);
      return void changes.set(event.fork.id, event);
    }
    changes.delete(event.fork.id);
    host.ui.emit(event);
    // The result reaches the chat first.
    if (event.type === "ended") setTimeout(toastEnding, UI_INTERVAL_MS, host, event);
  };
}
