import sideText from "../../prompts/side.md" with { type: "text" };
import { outlineMessage } from "../context/render.ts";
import type { App } from "../fork/app.ts";
import { KINDS } from "../fork/kinds.ts";
import type { Run } from "../fork/run/run.ts";
import { assertMayFork } from "../fork/start/admit.ts";
import { briefOn, fitLiveContext, readChatFor } from "../fork/start/briefing.ts";
import { launch, type Opening, spawnFork } from "../fork/start/launch.ts";
import { findOwnFork, stopFork } from "../fork/store/family.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import type { Fork, ForkRecord } from "../fork/store/record.ts";
import { toView } from "../fork/view.ts";
import { asFolded, readFolds } from "../host/folds.ts";
import { ALLOW_ALL, type Rule, stricter } from "../host/rules.ts";
import type { Attachment, Caller } from "../host/types.ts";
import { Refusal } from "../util/errors.ts";
import { findFirst } from "../util/find-first.ts";
import { loadPhrases } from "../util/prompts.ts";
import { escapeTags } from "../util/tags.ts";
import { byteLength, elide } from "../util/text.ts";
import { findDueBriefing } from "./handoff.ts";

const say = loadPhrases(sideText);
const NEWS_BYTES = 12_000;
const LAST_KEPT_BYTES = 600;
const SHOWN_ANSWER_BYTES = 2000;

const ASK_FIRST: Rule[] = [
  ALLOW_ALL,
  { permission: "edit", pattern: "*", action: "ask" },
  { permission: "bash", pattern: "*", action: "ask" },
];

/** Typed inside a side chat, `/btw` is about the main chat. */
export async function mainChatOf(app: App, sessionID: string): Promise<string> {
  const { fork } = await lineageOf(app, sessionID);
  return fork && KINDS[fork.kind].isAside ? fork.source : sessionID;
}

/** An empty side chat. Whatever is typed into it runs as a turn of a fork. */
export async function openSideChat(app: App, sessionID: string, topic: string): Promise<Fork> {
  const mainID = await mainChatOf(app, sessionID);
  await assertMayFork(app, mainID);
  return spawnSideChat(app, await app.host.caller(mainID), topic);
}

async function spawnSideChat(app: App, caller: Caller, topic: string): Promise<Fork> {
  const { agent, model } = caller;
  const [{ live, reason }, seenThrough] = await Promise.all([
    fitLiveContext(app, caller, model, Math.ceil(topic.length / 4)),
    lastSettledID(app, caller.session.id),
  ]);
  if (!live) app.host.notify({ level: "info", message: `Side chat context: compact, not full, because ${reason}.` });
  const { shared = [], own = [] } = live
    ? {}
    : await briefOn(app, caller, await readChatFor(app, caller, caller.rules), topic);
  const briefing = [...shared, ...own, say("side")].join("\n\n");
  const fork = await spawnFork(app, caller, {
    kind: "side",
    task: topic,
    agent,
    model,
    context: live ? "full" : "compact",
    ceiling: stricter(caller.rules, ASK_FIRST),
    inherit: live && { from: caller, context: live },
    extra: { status: "done", briefing, seenThrough },
  });
  app.publish({ type: "changed", fork: toView(fork) });
  return fork;
}

/** A step that is still open will have more to tell, so it does not count as seen. */
async function lastSettledID({ host }: App, sessionID: string): Promise<string | undefined> {
  return (await findFirst(host.transcript(sessionID), ({ open }) => !open))?.id;
}

export async function askAside(app: App, sessionID: string, text: string, attachments: Attachment[]): Promise<Run> {
  const caller = await app.host.caller(await mainChatOf(app, sessionID));
  const { agent, model } = caller;
  const open = async (): Promise<Opening> => ({
    fork: await spawnSideChat(app, caller, text),
    turn: { agent, model, text, attachments },
  });
  return launch(app, { kind: "side", invocation: { caller }, task: text, open });
}

/** The newest of the main chat's messages that the side chat has not seen, as many as fit. */
async function describeNews({ host }: App, { source, seenThrough }: ForkRecord): Promise<string> {
  const blocks: string[] = [];
  let room = NEWS_BYTES;
  for await (const message of asFolded(host.transcript(source), readFolds(await host.stored(source)))) {
    // The message itself is gone if the user reverted it.
    if (seenThrough && message.id <= seenThrough) break;
    const block = elide(escapeTags(await outlineMessage(message)), NEWS_BYTES / 3);
    room -= byteLength(block) + 2;
    if (room < 0) break;
    if (block) blocks.unshift(block);
  }
  const gap = room < 0 ? ` ${say("news-gap")}` : "";
  return blocks.length > 0 ? say("news", { turns: blocks.join("\n\n"), gap }) : "";
}

/** If the user has undone turns that the side chat saw, says where the main chat now stands. */
async function describeUndone({ host }: App, { source, seenThrough }: ForkRecord): Promise<string> {
  if (!seenThrough) return "";
  let isEarlier = false;
  for await (const message of host.transcript(source)) {
    if (message.id === seenThrough) return "";
    isEarlier ||= message.id < seenThrough;
    const last = isEarlier && (await outlineMessage(message));
    if (last) return say("undone", { last: elide(escapeTags(last), LAST_KEPT_BYTES) });
  }
  return (await host.transcriptGap(source)) ? "" : say("all-undone");
}

/** What goes with a side chat's message: its briefing the first time, and what has happened in the main chat. */
export async function briefSideTurn(app: App, { session, record }: Fork): Promise<string[]> {
  const briefing = await findDueBriefing(app, { session, record });
  const seenThrough = (await lastSettledID(app, record.source)) ?? "";
  const news = await Promise.all([describeUndone(app, record), describeNews(app, record)]);
  const fields = { briefed: true, seenThrough, closed: false };
  Object.assign(record, fields);
  await app.host.store(session.id, fields);
  return [...news, ...briefing].filter(Boolean);
}

/** With no terminal half, nothing else would show the answer. */
export async function showAnswer({ host }: App, run: Run): Promise<void> {
  const { id, status, cause, text } = await run.finished;
  if (await host.ui.isPresent()) return;
  const answer = host.oneShot ? text : elide(text, SHOWN_ANSWER_BYTES);
  const message = status === "done" ? answer : `${status}: ${cause}`;
  const where = answer === text ? "" : `\n\nThe whole answer is in the child session ${id}.`;
  const level = status === "done" ? "info" : "error";
  host.notify({ title: "btw", level, message: message + where, durationMs: 60_000 });
}

export async function setSideChatClosed(app: App, sessionID: string, id: string, closed: boolean): Promise<void> {
  const fork = await findOwnFork(app, await mainChatOf(app, sessionID), id);
  if (!KINDS[fork.record.kind].isAside) throw new Refusal(`${id} is not a side chat.`, "invalid");
  if (closed) await stopFork(app, fork, "the side chat was closed");
  await app.host.store(id, { closed });
  app.publish({ type: "changed", fork: toView(await findOwnFork(app, fork.record.source, id)) });
}
