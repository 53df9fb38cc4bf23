import path from "node:path";
import sideText from "../../prompts/side.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import { outlineLatest } from "../context/render.ts";
import { prepareFolder, READABLE_BYTES, writeTranscripts } from "../context/transcript-files.ts";
import type { App } from "../fork/app.ts";
import { noteSuccessor } from "../fork/finish/successor.ts";
import { newRecord } from "../fork/start/spawn.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import { type ForkRecord, readRecord } from "../fork/store/record.ts";
import type { Caller, ModelRef, SessionInfo } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { oneLine } from "../util/text.ts";
import { findDueBriefing } from "./briefing.ts";
import { describeStanding } from "./standing.ts";

const say = loadPhrases(sideText);
const LATEST_TURNS_BYTES = 12_000;
const TITLE_PREFIX = "Handoff: ";

/** Writes the chat's transcript files, and returns the message that introduces them. `stem` names the files. */
export async function prepareHandoff(
  app: App,
  caller: Caller,
  reader: "opencode" | "other",
): Promise<{ briefing: string; stem: string }> {
  const { host } = app;
  const { id, title } = caller.session;
  if ((await lineageOf(host, id)).depth > 0)
    throw new Refusal("Only a main chat can be handed off, not a fork or a subagent.");
  const { value: newest } = await host.transcript(id)[Symbol.asyncIterator]().next();
  if (!newest) throw new Refusal("This chat has no messages yet, so there is nothing to hand off.");
  // A later handoff of the same chat must not change the files that an earlier one points to.
  const stem = path.join(await prepareFolder(host.root), `${id}-${newest.id}`);
  const files = await writeTranscripts(host.transcript(id), stem);
  const [latest, gap, standing] = await Promise.all([
    outlineLatest(host.transcript(id), LATEST_TURNS_BYTES),
    host.transcriptGap(id),
    describeStanding(app, caller, reader === "opencode"),
  ]);
  const more = [reader === "opencode" && say("handoff-search"), gap && say("handoff-partial", { reason: gap })];
  const briefing = say("handoff", {
    id,
    title: escapeTags(oneLine(await redact(title))),
    transcript: files.transcript,
    log: files.log,
    cut: files.cut ? ` ${say("handoff-cut", { megabytes: READABLE_BYTES / 2 ** 20 })}` : "",
    more: more.map((line) => (line ? `${line}\n\n` : "")).join(""),
    standing,
    turns: latest.text,
  });
  return { briefing, stem };
}

/** A new chat with the old one's agent and rules. Its briefing waits to go out with its first message. */
export async function openHandoff(
  app: App,
  caller: Caller,
  model: ModelRef,
  tried?: ForkRecord["tried"],
): Promise<SessionInfo> {
  const { session, agent } = caller;
  const { briefing } = await prepareHandoff(app, caller, "opencode");
  const task = session.title.startsWith(TITLE_PREFIX) ? session.title.slice(TITLE_PREFIX.length) : session.title;
  const extra = { status: "done", briefing, ...(tried && { tried }) } as const;
  const stored = newRecord(caller, { kind: "handoff", task, agent, model, context: "compact", ceiling: [], extra });
  const title = TITLE_PREFIX + oneLine(task, 100);
  const next = await app.host.spawn({
    title,
    directory: session.directory,
    agent,
    model,
    rules: session.rules,
    stored,
  });
  await noteSuccessor(app.host, session.id, next.id);
  return next;
}

export async function takeBriefing(app: App, sessionID: string): Promise<string[]> {
  const { host } = app;
  const session = await host.session(sessionID);
  const record = session && readRecord(session);
  const briefing = record && (await findDueBriefing(app, sessionID, record));
  if (!briefing) return [];
  // It is kept, in case the user undoes the message that carries it.
  await host.store(sessionID, { briefed: true });
  return [briefing];
}
