import { homedir } from "node:os";
import path from "node:path";
import sideText from "../../prompts/side.md" with { type: "text" };
import { writePrivately } from "../context/transcript-files.ts";
import { type FoundChat, findChats, locateChats, OTHER_TOOLS } from "../context/transcripts/find.ts";
import type { App } from "../fork/app.ts";
import { assertModelExists, pickModel } from "../fork/start/admit.ts";
import * as words from "../format/people/handoff.ts";
import type { CommandInput } from "../host/extension.ts";
import { MODEL_NAME, modelName } from "../host/models.ts";
import type { Caller } from "../host/types.ts";
import { openCommandPane } from "../panes/command-pane.ts";
import type { ChatEvent } from "../side/events.ts";
import { type ExternalHandoff, type ExternalTool, handOffTo, isExternalTool } from "../side/external.ts";
import { type Handoff, openHandoff, type Purpose, prepareHandoff } from "../side/handoff.ts";
import { type Imported, importChat } from "../side/imported.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { oneLine } from "../util/text.ts";
import type { CommandEvent } from "./events.ts";
import { type FlagSpec, parseOrExplain } from "./flags.ts";

const say = loadPhrases(sideText);
const USAGE =
  "/handoff [--from claude | codex | <path>] [--to provider/model | claude | codex | cursor] [first message]";
const FLAGS: FlagSpec = { to: { names: ["--to"], takesValue: true }, from: { names: ["--from"], takesValue: true } };
const COPYING_TIME_MS = 120_000;
const OFFERED_CHATS = 30;
/** How often the line by the prompt is redrawn, and how often a client that has none gets a notice. */
const PROGRESS_MS = { line: 250, notice: 3000 };

/** The transcript that `from` names. Undefined if the user is picking one, which runs the command again. */
async function chooseTranscript(
  { host }: App,
  source: string,
  from: string,
  rest: string,
): Promise<string | undefined> {
  const tool = from.toLowerCase();
  if (tool !== "claude" && tool !== "codex")
    return path.resolve(host.directory, from.replace(/^~(?=[\\/])/, homedir).replace(/^@/, ""));
  const folders = [host.directory, host.root];
  const picks = await host.ui.isPresent();
  const chats: FoundChat[] = [];
  for await (const chat of findChats(tool, folders, process.env))
    if (chats.push(chat) === (picks ? OFFERED_CHATS : 1)) break;
  if (chats.length === 0) {
    const { home, patterns } = locateChats(tool, folders, process.env);
    const looked = patterns.map((pattern) => path.join(home, pattern)).join(" and ");
    const absence = `No chat of ${OTHER_TOOLS[tool]} was found for ${host.directory}.`;
    throw new Refusal(`${absence} Looked in ${looked}.`, "not-found");
  }
  if (!picks) return chats[0]?.file;
  const choices = chats.map((chat) => ({
    label: oneLine(chat.title, 100),
    detail: words.formatAge(chat),
    text: `--from "${chat.file.replaceAll('"', '\\"')}" ${rest}`,
  }));
  const title = `Carry on a chat of ${OTHER_TOOLS[tool]}`;
  host.ui.emit({ type: "pick", source, title, action: "carry on", command: "handoff", choices } satisfies ChatEvent);
  return undefined;
}

async function importWithProgress(app: App, source: string, file: string, purpose: Purpose): Promise<Imported> {
  const { host } = app;
  const hasLine = await host.ui.isPresent();
  const show = (text?: string): void => {
    if (hasLine) host.ui.emit({ type: "progress", source, text } satisfies ChatEvent);
    else if (text) host.notify({ level: "info", message: text, durationMs: PROGRESS_MS.notice });
  };
  let due = Date.now() + PROGRESS_MS.line * 2;
  return importChat(app, file, purpose, (progress) => {
    if (Date.now() < due) return;
    due = Date.now() + (hasLine ? PROGRESS_MS.line : PROGRESS_MS.notice);
    show(words.formatImportProgress(progress));
  }).finally(show);
}

async function handOffOutside(
  app: App,
  { session }: Caller,
  tool: ExternalTool,
  { briefing, stem }: Handoff,
  request: string,
): Promise<void> {
  const { host, options } = app;
  const { id: source, directory } = session;
  const message = `${briefing}\n\n${request || say("handoff-wait")}`;
  const messageFile = `${stem}.${tool}.txt`;
  writePrivately(messageFile, message);
  const handoff = { message, messageFile, directory };
  if (!host.terminal && (await host.ui.isPresent()))
    return host.ui.emit({ type: "hand-off", source, tool, ...handoff } satisfies CommandEvent);
  const { env } = process;
  const mode = host.terminal ? options.panes : "off";
  const openPane: ExternalHandoff["openPane"] = (pane) => openCommandPane({ mode, env, ...pane });
  const result = await handOffTo(tool, { ...handoff, env, openPane });
  if (result.status === "opened") return host.notify({ level: "success", message: words.formatOpened(result) });
  const lead = words.formatCopyLead(result);
  if (await host.ui.isPresent())
    return host.ui.emit({ type: "copy", source, lead, text: result.command } satisfies CommandEvent);
  host.notify({ level: "info", message: `${lead}\n${result.command}`, durationMs: COPYING_TIME_MS });
}

export async function handoffCommand(app: App, { sessionID, text, attachments }: CommandInput): Promise<void> {
  const { host } = app;
  const { flags, rest } = parseOrExplain(USAGE, text, FLAGS);
  const [to, from] = [flags.to, flags.from].map((value) => (typeof value === "string" ? value : undefined));
  const tool = to && isExternalTool(to) ? to : undefined;
  if (to && !tool && !MODEL_NAME.test(to))
    throw new Refusal(`Cannot hand off to "${oneLine(to, 60)}".\nUsage: ${USAGE}`, "invalid");
  if (to && !tool) await assertModelExists(app, to);
  const caller = await host.caller(sessionID);
  if (caller.session.parentID)
    throw new Refusal("Only a main chat can be handed off, not a fork or a subagent.", "unsupported");
  const file = from && (await chooseTranscript(app, sessionID, from, `${to ? `--to ${to} ` : ""}-- ${rest}`));
  if (from && !file) return;
  const purpose: Purpose = { reader: tool ? "other" : "opencode", request: rest };
  const imported = file ? await importWithProgress(app, sessionID, file, purpose) : undefined;
  const handoff = imported ?? (await prepareHandoff(app, caller, purpose));
  const origin = imported && words.formatImported(imported, OTHER_TOOLS[imported.tool]);
  if (tool) {
    if (origin) host.notify({ level: "info", message: origin });
    if (attachments.length > 0)
      host.notify({ level: "warning", message: `Attachments are not passed to ${to}. Name the files in the message.` });
    return handOffOutside(app, caller, tool, handoff, rest);
  }
  const model = pickModel(caller.model, to);
  const { id } = await openHandoff(app, caller, handoff, model);
  const sends = rest !== "" || attachments.length > 0;
  const turn = sends ? host.run(id, { agent: caller.agent, model, text: rest, attachments }) : undefined;
  await host.open(id, !sends && modelName(model) !== modelName(caller.model));
  const waiting = sends ? "" : " The handoff goes out with your first message.";
  const message = `Carrying on in a new chat (${id}), on ${modelName(model)}.${waiting}`;
  host.notify({ level: "success", message: origin ? `${message}\n${origin}` : message });
  const outcome = host.oneShot ? await turn : undefined;
  if (outcome?.kind === "answered") host.notify({ level: "info", message: outcome.text });
  else if (outcome) host.notify({ level: "error", message: outcome.cause });
}
