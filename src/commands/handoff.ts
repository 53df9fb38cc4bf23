import sideText from "../../prompts/side.md" with { type: "text" };
import { writePrivately } from "../context/transcript-files.ts";
import type { App } from "../fork/app.ts";
import { assertModelExists, pickModel } from "../fork/start/admit.ts";
import type { CommandInput } from "../host/extension.ts";
import { MODEL_NAME, modelName } from "../host/models.ts";
import type { Caller } from "../host/types.ts";
import { openCommandPane } from "../panes/index.ts";
import type { UiEvent } from "../plugin/service.ts";
import { type ExternalTool, handOffTo, isExternalTool } from "../side/external.ts";
import { openHandoff, prepareHandoff } from "../side/handoff.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import { parseOrExplain } from "./flags.ts";

const say = loadPhrases(sideText);
const USAGE = "/handoff [--to provider/model | claude | codex | cursor] [first message]";
const COPYING_TIME_MS = 120_000;

async function handOffOutside(app: App, caller: Caller, tool: ExternalTool, request: string): Promise<void> {
  const { host, options } = app;
  const { session } = caller;
  const { briefing, stem } = await prepareHandoff(app, caller, "other");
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
  host.notify({ level: "info", message: `${lead}\n${result.command}`, durationMs: COPYING_TIME_MS });
}

export async function handoffCommand(app: App, { sessionID, text, attachments }: CommandInput): Promise<void> {
  const { host } = app;
  const { flags, rest } = parseOrExplain(USAGE, text, { to: { names: ["--to"], takesValue: true } });
  const to = typeof flags.to === "string" ? flags.to : undefined;
  const caller = await host.caller(sessionID);
  if (to && isExternalTool(to)) {
    if (attachments.length > 0)
      host.notify({ level: "warning", message: `Attachments are not passed to ${to}. Name the files in the message.` });
    return handOffOutside(app, caller, to, rest);
  }
  if (to && !MODEL_NAME.test(to)) throw new Refusal(`Cannot hand off to "${oneLine(to, 60)}".\nUsage: ${USAGE}`);
  if (to) await assertModelExists(app, to);
  const model = pickModel(caller.model, to);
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
