import path from "node:path";
import sideText from "../../prompts/side.md" with { type: "text" };
import { BRIEFING_BYTES, buildBriefing } from "../context/briefing/index.ts";
import { redact } from "../context/redact/index.ts";
import { prepareFolder, READABLE_BYTES, type TranscriptFiles, writeTranscripts } from "../context/transcript-files.ts";
import type { App } from "../fork/app.ts";
import { newRecord } from "../fork/start/launch.ts";
import { noteSuccessor } from "../fork/store/chat-notes.ts";
import { type Fork, type ForkRecord, readRecord } from "../fork/store/record.ts";
import { asFolded, readFolds } from "../host/folds.ts";
import type { Caller, Message, ModelRef, SessionInfo } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { findFirst } from "../util/find-first.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { byteLength, oneLine } from "../util/text.ts";
import { describeForks, describeTodos, withoutReports } from "./open-work.ts";

const say = loadPhrases(sideText);
const TITLE_PREFIX = "Handoff: ";
/** However much the lists before it take, the chat's turns get this. */
const LEAST_BRIEFING_BYTES = 18_000;

/** A chat that is ready to be carried on, here or in another tool. */
export interface Handoff {
  title: string;
  briefing: string;
  /** The path of its files, without an ending. */
  stem: string;
  /** Of another tool's chat, which has no session to read. */
  imported?: { log: string };
}

export interface Purpose {
  /** Only OpenCode has `read_session`, and takes our ids. */
  reader: "opencode" | "other";
  /** What the user asks first, if they have said. */
  request: string;
}

interface EarlierChat {
  /** Says which chat it is. */
  origin: string;
  /** Newest first. */
  history: AsyncIterable<Message>;
  files: TranscriptFiles;
  /** Why the history lacks its start. */
  gap?: string;
  /** The todo list and the forks, as sections that go before the chat's turns. */
  openWork: string[];
}

export async function composeBriefing(root: string, chat: EarlierChat, { reader, request }: Purpose): Promise<string> {
  const { origin, history, files, gap, openWork } = chat;
  const bytes = Math.max(LEAST_BRIEFING_BYTES, BRIEFING_BYTES - byteLength(openWork.join("")));
  const { common, matched } = await buildBriefing({ history, root, bytes, task: request });
  const search = reader === "opencode" && say("handoff-search");
  const partial = gap && say("handoff-partial", { reason: escapeTags(oneLine(gap)) });
  return say("handoff", {
    origin,
    transcript: files.transcript,
    log: files.log,
    cut: files.cut ? ` ${say("handoff-cut", { megabytes: READABLE_BYTES / 2 ** 20 })}` : "",
    callsCut: files.callsCut ? ` ${say("handoff-calls-cut")}` : "",
    sections: [search, partial, ...openWork, common, matched].filter(Boolean).join("\n\n"),
  });
}

export const quoteTitle = async (title: string): Promise<string> => escapeTags(oneLine(await redact(title)));

/** Writes the chat's transcript files, which hold folded turns too, and the message that introduces them. */
export async function prepareHandoff(app: App, caller: Caller, purpose: Purpose): Promise<Handoff> {
  const { host } = app;
  const { id, title, stored } = caller.session;
  const newest = await findFirst(host.transcript(id));
  if (!newest) throw new Refusal("This chat has no messages yet, so there is nothing to hand off.", "invalid");
  // A later handoff of the same chat must not change the files that an earlier one points to.
  const stem = path.join(await prepareFolder(host.root), `${id}-${newest.id}`);
  const folded = (): AsyncIterable<Message> => asFolded(host.transcript(id), readFolds(stored));
  const [files, gap, todos, forks] = await Promise.all([
    writeTranscripts(host.transcript(id), stem),
    host.transcriptGap(id),
    caller.todos().then(describeTodos),
    describeForks(app, id, folded()),
  ]);
  const openWork = [todos, ...forks, purpose.reader === "opencode" && forks.some(Boolean) ? say("handoff-ids") : ""];
  const origin = say("from-opencode", { id, title: await quoteTitle(title) });
  const history = withoutReports(folded());
  const briefing = await composeBriefing(host.root, { origin, history, files, gap, openWork }, purpose);
  return { title: title.startsWith(TITLE_PREFIX) ? title.slice(TITLE_PREFIX.length) : title, briefing, stem };
}

/** A new chat with the caller's agent and rules. Its briefing waits to go out with its first message. */
export async function openHandoff(
  { host }: App,
  caller: Caller,
  { title: task, briefing, imported }: Handoff,
  model: ModelRef,
  tried?: ForkRecord["tried"],
): Promise<SessionInfo> {
  const { session, agent } = caller;
  const { directory, rules } = session;
  const extra = { status: "done", briefing, ...(tried && { tried }) } as const;
  const record = newRecord(caller, { kind: "handoff", task, agent, model, context: "compact", ceiling: [], extra });
  const title = TITLE_PREFIX + oneLine(task, 100);
  const next = await host.spawn({ title, directory, agent, model, rules, stored: { ...record, imported } });
  if (!imported) await noteSuccessor(host, session.id, next.id);
  return next;
}

/** What must go out with a side chat's or a handoff's next message: its briefing, unless the session holds that. */
export async function findDueBriefing({ host }: App, { session, record }: Fork): Promise<string[]> {
  const { briefing, briefed } = record;
  if (!briefing || (briefed && !host.undoRemovesHidden)) return [];
  const showsItWent = ({ role, parts }: Message): boolean =>
    role === "assistant" || parts.some((part) => part.type === "text" && part.text.includes(briefing));
  // The first message may have been undone. Only the transcript tells: news of an undo can come late, or not at all.
  return briefed && (await findFirst(host.transcript(session.id), showsItWent)) ? [] : [briefing];
}

export async function takeBriefing(app: App, sessionID: string): Promise<string[]> {
  const session = await app.host.session(sessionID);
  const record = session && readRecord(session);
  const due = record ? await findDueBriefing(app, { session, record }) : [];
  // The briefing stays stored, in case the user undoes the message that carries it.
  if (due.length > 0) await app.host.store(sessionID, { briefed: true });
  return due;
}
