import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import { viewsOf } from "../fork/store/family.ts";
import type { CommandInput } from "../host/extension.ts";
import { askAside, mainChatOf, showAnswer } from "../side/chat.ts";
import type { CommandEvent } from "./events.ts";
import { answerHelp, unwrapQuotes } from "./flags.ts";

const USAGE = "/side <question>";
const READING_TIME_MS = 30_000;

export async function btwCommand(app: App, { sessionID, text, attachments }: CommandInput): Promise<void> {
  const { host } = app;
  const question = unwrapQuotes(text.trim());
  // A question may well end in `tar --help`.
  if (!/\s/.test(question)) answerHelp(USAGE, question);
  const source = await mainChatOf(app, sessionID);
  if (question || attachments.length > 0) {
    const run = await askAside(app, source, question, attachments);
    host.ui.emit({ type: "open", source, id: run.watch.id } satisfies CommandEvent);
    const shown = showAnswer(app, run);
    // Where notices reach the user only as the command's reply, the reply must wait for the answer.
    const mustWait = host.oneShot || (!host.terminal && !(await host.ui.isPresent()));
    return mustWait ? shown : undefined;
  }
  if (await host.ui.isPresent()) return host.ui.emit({ type: "show", view: "sides", source } satisfies CommandEvent);
  const sides = (await viewsOf(app, source)).filter(({ kind }) => KINDS[kind].isAside);
  const message = [...sides.map(app.format.row), `Usage: ${USAGE}`].join("\n");
  host.notify({ title: "Side chats", level: "info", message, durationMs: READING_TIME_MS });
}
