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
  const { terminal } = host;
  let panes: Promise<(event: ForkEvent) => void> | undefined;
  const pending = new Map<string, ForkEvent>();
  const flush = (id: string): void => {
    const event = pending.get(id);
    pending.delete(id);
    if (event) host.ui.emit(event);
  };
  return (event) => {
    if (terminal) {
      panes ??= import("./local-panes.ts").then(({ watchWithPanes }) =>
        watchWithPanes(host, terminal, options, registry),
      );
      void panes.then((show) => show(event));
    }
    if (event.type === "activity") return terminal ? undefined : host.ui.emit(event);
    const { id } = event.fork;
    if (event.type === "ended") void toastEnding(host, event);
    // Only the latest of a burst of changes is worth drawing.
    if (event.type === "changed" && !pending.has(id)) setTimeout(flush, UI_INTERVAL_MS, id);
    pending.set(id, event);
    if (event.type !== "changed") flush(id);
  };
}
