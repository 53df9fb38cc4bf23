import sideText from "../../prompts/side.md" with { type: "text" };
import { redact } from "../context/redact/index.ts";
import { spokenText } from "../context/render.ts";
import type { App } from "../fork/app.ts";
import { deliverOnward } from "../fork/finish/deliver.ts";
import { chooseFallback, describeSpentChain, reasonToMoveOn } from "../fork/run/fallback.ts";
import { findCurrentChat } from "../fork/store/chat-notes.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import { readRecord } from "../fork/store/record.ts";
import type { Turn } from "../host/host.ts";
import { modelName } from "../host/models.ts";
import type { HostEvent } from "../host/types.ts";
import { loadPhrases } from "../util/prompts.ts";
import { KeyedQueue } from "../util/queue.ts";
import { RecentMap } from "../util/recent.ts";
import { oneLine } from "../util/text.ts";
import { openHandoff, prepareHandoff } from "./handoff.ts";

const say = loadPhrases(sideText);

class Fallbacks {
  /** By request id. One failure can show up as several events, some of them late. */
  readonly handled = new RecentMap<string, true>(200);
  /** A chat can fail again, on a queued message or a fork's result, while it is being handed off. */
  readonly handovers = new KeyedQueue();
}

type FailureEvent = Extract<HostEvent, { type: "retry" | "failed" }>;
/** `isResult` marks a fork's result that woke the chat. */
type FailedRequest = Omit<Turn, "agent" | "model"> & { isResult?: true };

/**
 * The request as the user sent it, which then counts as handled. A compaction's own messages may stand between it and
 * the failure.
 */
async function takeRequest({ host, registry }: App, { sessionID, requestID }: FailureEvent): Promise<FailedRequest> {
  // Results that were delivered together may be several messages in a row.
  const results: string[] = [];
  let isLater = true;
  for await (const message of host.transcript(sessionID)) {
    isLater &&= message.requestID !== requestID;
    const { role, parts, flags } = message;
    const added = parts.flatMap((part) => (part.type === "text" && part.synthetic ? [part.text] : []));
    const attachments = parts.flatMap(({ type, ...file }) => (type === "file" && "url" in file ? [file] : []));
    const text = spokenText(message);
    // A fork's result has no words of the user's. One that came in after the failure is a request of its own.
    const isResult = role === "user" && !text && attachments.length === 0;
    if (results.length > 0 && !isResult) break;
    if (role !== "user" || message.resumesTurn || message.quiet) continue;
    if (isResult && (isLater || added.length === 0)) continue;
    registry.part(Fallbacks).handled.set(message.requestID ?? requestID, true);
    if (!isResult)
      return { text, attachments, flags, hidden: [say("fallback"), ...(flags ? [flags.instruction] : [])] };
    results.unshift(...added);
  }
  return results.length > 0 ? { text: await redact(results.join("\n\n")), isResult: true } : { text: say("fallback") };
}

/** A queued message or result has run in a chat that was already handed off. It is sent on to the new chat. */
async function forwardRequest(app: App, failure: FailureEvent, chatID: string): Promise<void> {
  const { host } = app;
  if (failure.type === "retry") await host.interrupt(failure.sessionID);
  const { isResult, ...request } = await takeRequest(app, failure);
  if (isResult) return deliverOnward(host, chatID, { key: failure.requestID, text: request.text, wake: true });
  const { agent, model } = await host.caller(chatID);
  void host.run(chatID, { ...request, agent, model });
}

async function handOver(app: App, failure: FailureEvent, cause: string): Promise<void> {
  const { host } = app;
  const { sessionID, model: failed } = failure;
  const caller = await host.caller(sessionID);
  // A compaction may have a model of its own, which a handoff would not change.
  if (modelName(caller.model) !== modelName(failed)) return;
  if (host.oneShot)
    return host.notify({ level: "warning", message: "No fallback: this process ends with its own chat's turn." });

  const { model, tried } = await chooseFallback(app, readRecord(caller.session)?.tried ?? [], failed, cause);
  if (failure.type === "retry") await host.interrupt(sessionID);
  if (!model) {
    const message = `Stopped: ${describeSpentChain(tried)}`;
    return host.reply(sessionID, { level: "error", message, durationMs: 60_000 });
  }
  const request = await takeRequest(app, failure);
  const handoff = await prepareHandoff(app, caller, { reader: "opencode", request: request.text });
  const next = await openHandoff(app, caller, handoff, model, tried);
  void host.run(next.id, { ...request, agent: caller.agent, model });
  const message = `${modelName(failed)}: ${oneLine(cause)}\nCarrying on with ${modelName(model)} in a new chat.`;
  host.notify({ level: "warning", message });
  await host.open(next.id);
}

/** Hands a main chat to the next model of the chain when its provider runs dry. */
export async function fallBackMainChat(app: App, failure: FailureEvent): Promise<void> {
  const { host } = app;
  const { sessionID, requestID } = failure;
  const cause = failure.type === "retry" ? reasonToMoveOn(failure) : failure.failure === "provider" && failure.cause;
  if (!cause) return;
  const { handled, handovers } = app.registry.part(Fallbacks);
  await handovers.run(sessionID, async () => {
    if (handled.has(requestID)) return;
    handled.set(requestID, true);
    if ((await lineageOf(app, sessionID)).depth > 0) return;
    const chatID = await findCurrentChat(host, sessionID);
    await (chatID === sessionID ? handOver(app, failure, cause) : forwardRequest(app, failure, chatID));
  });
}
