// The commands that need no turn of the chat's model.
import sideText from "../../prompts/side.md" with { type: "text" };
import { writePrivately } from "../context/transcript-files.ts";
import type { App } from "../fork/app.ts";
import { findOwnFork } from "../fork/family.ts";
import { resolveModel } from "../fork/spawn.ts";
import type { CommandInput } from "../host/extension.ts";
import { MODEL_NAME, modelName } from "../host/models.ts";
import type { Caller } from "../host/types.ts";
import { openCommandPane } from "../panes/index.ts";
import type { UiEvent } from "../plugin/service.ts";
import { askAside, mainChatOf, showAnswer } from "../side/chat.ts";
import { type ExternalTool, handOffTo, isExternalTool } from "../side/external.ts";
import { openHandoff, prepareHandoff } from "../side/handoff.ts";
import { Control, describeFork } from "../tools/control.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { unwrapQuotes } from "./flags.ts";
import { parseOrExplain, USAGE } from "./index.ts";

const say = loadPhrases(sideText);
const READING_TIME_MS = 30_000;

export async function askAsideCommand(app: App, { sessionID, text, attachments }: CommandInput): Promise<void> {
  const { host } = app;
  const question = unwrapQuotes(text.trim());
  const source = await mainChatOf(app, sessionID);
  if (question || attachments.length > 0) {
    const run = await askAside(app, source, question, attachments);
    host.ui.emit({ type: "side-opened", source, id: run.watch.id } satisfies UiEvent);
    const shown = showAnswer(app, run);
    // Where notices reach the user only as the command's reply, the reply must wait for the answer.
    const mustWait = host.oneShot || (!host.terminal && !(await host.ui.isPresent()));
    return mustWait ? shown : undefined;
  }
  if (await host.ui.isPresent()) return host.ui.emit({ type: "show", view: "sides", source } satisfies UiEvent);
  const sides = (await new Control(app, source, "user").forks()).filter(({ kind }) => kind === "side");
  const message = [...sides.map(describeFork), "Usage: /btw <question>"].join("\n");
  host.notify({ title: "Side chats", level: "info", message, durationMs: READING_TIME_MS });
}

async function handOffOutside(app: App, { session }: Caller, tool: ExternalTool, request: string): Promise<void> {
  const { host, options } = app;
  const { briefing, stem } = await prepareHandoff(app, session, "other");
  const message = `${briefing}\n\n${request || say("handoff-wait")}`;
  const messageFile = `${stem}.${tool}.txt`;
  await writePrivately(messageFile, message);
  const handoff = { message, messageFile, directory: session.directory };
  if (!host.terminal && (await host.ui.isPresent())) {
    return host.ui.emit({ type: "hand-off", source: session.id, tool, ...handoff } satisfies UiEvent);
  }
  const { env } = process;
  const mode = host.terminal ? options.panes : "off";
  const result = await handOffTo(tool, {
    ...handoff,
    env,
    openPane: (pane) => openCommandPane({ mode, env, ...pane }),
  }).catch((error: unknown) => {
    throw new Refusal(`${messageOf(error)} The handoff is kept in ${messageFile}`);
  });
  if (result.status === "opened")
    return host.notify({ level: "success", message: `Handed off to ${result.label}, in a new pane.` });
  const lead = `${result.cause ? `No pane opened: ${result.cause}\n` : ""}Run this to carry on in ${result.label}:`;
  if (await host.ui.isPresent())
    return host.ui.emit({ type: "copy", source: session.id, lead, text: result.command } satisfies UiEvent);
  host.notify({ level: "info", message: `${lead}\n${result.command}`, durationMs: 4 * READING_TIME_MS });
}

export async function handoffCommand(app: App, { sessionID, text, attachments }: CommandInput): Promise<void> {
  const { host } = app;
  const { flags, rest } = parseOrExplain("handoff", text, { to: { names: ["--to"], takesValue: true } });
  const to = typeof flags.to === "string" ? flags.to : undefined;
  const caller = await host.caller(sessionID);
  if (to && isExternalTool(to)) {
    if (attachments.length > 0)
      host.notify({ level: "warning", message: `Attachments are not passed to ${to}. Name the files in the message.` });
    return handOffOutside(app, caller, to, rest);
  }
  if (to && !MODEL_NAME.test(to))
    throw new Refusal(`Cannot hand off to "${oneLine(to, 60)}".\nUsage: ${USAGE.handoff}`);
  const model = await resolveModel(app, caller.model, to);
  const { id } = await openHandoff(app, caller, model);
  const sends = rest !== "" || attachments.length > 0;
  const turn = sends ? host.run(id, { agent: caller.agent, model, text: rest, attachments }) : undefined;
  await host.open(id, !sends && modelName(model) !== modelName(caller.model));
  const waiting = sends ? "" : " The handoff goes out with your first message.";
  host.notify({ level: "success", message: `Carrying on in a new chat (${id}), on ${modelName(model)}.${waiting}` });
  const outcome = host.oneShot ? await turn : undefined;
  if (outcome)
    host.notify(
      outcome.kind === "answered"
        ? { level: "info", message: outcome.text }
        : { level: "error", message: outcome.cause },
    );
}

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
  if (!action || Number.isNaN(attempt) || Number.isNaN(against)) throw new Refusal(`Usage: ${USAGE.forks}`);
  const needsRules = action === "diff" || action === "apply" || action === "undo";
  const rules = needsRules ? (await host.caller(source)).rules : [];
  const message = await new Control(app, source, "user")[action]({ id, attempt, against }, { rules });
  await host.reply(sessionID, { title: "/forks", level: "info", message, durationMs: READING_TIME_MS });
}
