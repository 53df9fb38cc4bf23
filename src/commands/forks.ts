import type { App } from "../fork/app.ts";
import { findOwnFork } from "../fork/family.ts";
import type { CommandInput } from "../host/extension.ts";
import type { UiEvent } from "../plugin/service.ts";
import { mainChatOf } from "../side/chat.ts";
import { Control } from "../tools/control.ts";
import { Refusal } from "../util/errors.ts";
import { unwrapQuotes } from "./flags.ts";

const USAGE = "/forks [list | open | stop | review | diff | apply | undo | discard | cost | ratings] [id] [attempt]";
const READING_TIME_MS = 30_000;
const ACTIONS = ["list", "stop", "review", "diff", "apply", "undo", "discard", "cost", "ratings"] as const;

export async function forksCommand(app: App, { sessionID, text }: CommandInput): Promise<void> {
  const { host } = app;
  const source = await mainChatOf(app, sessionID);
  const [word, ...words] = unwrapQuotes(text.trim()).split(/\s+/).filter(Boolean);
  const id = words.find((one) => !/^\d+$/.test(one));
  const [attempt, against] = words.filter((one) => one !== id).map(Number);
  if (!word && (await host.ui.isPresent()))
    return host.ui.emit({ type: "show", view: "forks", source } satisfies UiEvent);
  if (word === "open" && id) return host.open((await findOwnFork(app, source, id)).session.id);
  const action = ACTIONS.find((known) => known === (word ?? "list"));
  if (!action || Number.isNaN(attempt) || Number.isNaN(against)) throw new Refusal(`Usage: ${USAGE}`);
  const needsRules = action === "diff" || action === "apply" || action === "undo";
  const rules = needsRules ? (await host.caller(source)).rules : [];
  const message = await new Control(app, source, "user")[action]({ id, attempt, against }, { rules });
  await host.reply(sessionID, { title: "/forks", level: "info", message, durationMs: READING_TIME_MS });
}
