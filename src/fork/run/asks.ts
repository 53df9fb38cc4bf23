// Whether the user can see a fork's ask, and so answer it.
import type { Host } from "../../host/host.ts";
import type { PendingAsk } from "../../host/types.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { findCurrentChat } from "../finish/successor.ts";
import { lineageOf } from "../store/lineage.ts";
import { askerOf, type ForkRecord } from "../store/record.ts";

const READING_TIME_MS = 30_000;

export async function isShown(app: App, ask: PendingAsk): Promise<boolean> {
  const { host } = app;
  // Headless, the host settles permissions itself, but leaves a question open for ever.
  if (host.oneShot) return ask.kind === "permission";
  return lineageOf(app, ask.sessionID)
    .then(({ depth }) => host.showsAsk(depth))
    .catch(() => false);
}

/** The host shows a fork's asks in its parent, which the user may have left for a new chat or a clone. */
export async function pointToAsk(host: Host, record: ForkRecord, { description }: PendingAsk): Promise<void> {
  const { source, task } = record;
  if ((await findCurrentChat(host, askerOf(record)).catch(() => source)) === source) return;
  const message = `${oneLine(task, 80)}\n${oneLine(description)}\nOpen it from /forks.`;
  host.notify({ title: "A fork is waiting for you", level: "warning", message, durationMs: READING_TIME_MS });
}
