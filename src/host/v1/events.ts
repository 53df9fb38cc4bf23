import type { AssistantMessage, Event, Part, Session, SessionStatus, ToolPart } from "@opencode-ai/sdk/v2/client";
import { classifyFailure } from "../failures.ts";
import { METADATA_KEY } from "../marks.ts";
import { toUsage } from "../sessions.ts";
import { eventsOfCall } from "../tool-calls.ts";
import type { HostEvent, ModelRef } from "../types.ts";
import { unwrapIfFound } from "./api.ts";
import { markOnPart, readCall } from "./messages.ts";
import type { Adapter, V1State } from "./state.ts";
import { classifyError } from "./turns.ts";

const RULE_DENIAL = "The user has specified a rule";

const modelOf = ({ providerID, modelID }: AssistantMessage): ModelRef => ({ providerID, modelID });

function fromStep(state: V1State, step: AssistantMessage): HostEvent[] {
  const { sessionID, id, parentID, error } = step;
  const known = state.steps.get(sessionID);
  if (!known || known.id <= id) state.steps.set(sessionID, step);
  const usage = toUsage(step);
  const final = step.finish === "stop" && !step.summary;
  const spent: HostEvent = { type: "usage", sessionID, stepID: id, usage, output: step.tokens.output, final };
  // The terminal's /undo stops the turn first. A result posted just then would start another, and the undo would fail.
  if (error?.name === "MessageAbortedError") state.holdPosts(sessionID);
  if (step.finish === "unknown" && !error) return [spent, { type: "cut-short", sessionID, stepID: id }];
  if (!error && !step.time.completed) state.begun.set(id, true);
  // Cloning a chat announces its old messages again, errors and all.
  if (!error || !(state.begun.has(id) || id > (state.requests.get(sessionID) ?? "~"))) return [spent];
  return [spent, { type: "failed", sessionID, requestID: parentID, model: modelOf(step), ...classifyError(error) }];
}

function fromTool(state: V1State, part: ToolPart): HostEvent[] {
  const { sessionID, messageID, callID, tool, state: call } = part;
  if (call.status === "pending") return [];
  if (call.status === "running") state.running.set(`${messageID}/${callID}`, part);
  else {
    state.running.delete(`${messageID}/${callID}`);
    void state.calls.end(sessionID, callID);
  }
  const isDenied = call.status === "error" && call.error.startsWith(RULE_DENIAL);
  const events = eventsOfCall({ sessionID, callID }, readCall(part), isDenied);
  // A denied tool is not even listed, and a call to it is turned into one to `invalid`.
  if (tool === "invalid" && call.status === "completed" && String(call.input.error).includes("unavailable tool")) {
    events.push({ type: "denied", sessionID, description: `the ${call.input.tool} tool, which it does not have` });
  }
  return events;
}

function fromPart(state: V1State, part: Part): HostEvent[] {
  if (part.type === "tool") return fromTool(state, part);
  if (part.type === "step-start") return [{ type: "answering", sessionID: part.sessionID }];
  if (part.type !== "text") return [];
  // Deltas do not say what kind of part they extend, and reasoning is not shown.
  if (part.time && !part.time.end) state.begun.set(part.id, true);
  else state.begun.delete(part.id);
  const { delivery } = markOnPart(part);
  if (delivery) state.receipts.get(delivery)?.();
  return [];
}

function fromStatus({ state, host }: Adapter, sessionID: string, status: SessionStatus): HostEvent[] {
  if (status.type === "idle") state.endTurn(sessionID);
  else state.beginTurn(sessionID, host.directory);
  const step = state.steps.get(sessionID);
  if (status.type !== "retry" || !step) return [];
  const { attempt, message: cause } = status;
  const waitMs = status.next - Date.now();
  // The host gives no status or body here. It names its own limits in `action`.
  const advice =
    "action" in status && status.action ? "move" : classifyFailure({ message: cause, retryAfterMs: waitMs });
  const about = { sessionID, requestID: step.parentID, model: modelOf(step) };
  return [{ type: "retry", ...about, attempt, waitMs, cause, advice }];
}

/** Keeps the adapter's state current, and says what the event means to the plugin. */
export function translateEvent(adapter: Adapter, { type, properties }: Event): HostEvent[] {
  const { state, host } = adapter;
  const { directory } = host;
  switch (type) {
    case "session.created":
      return [{ type: "created", sessionID: properties.info.id, parentID: properties.info.parentID }];
    case "session.updated":
      state.stored.set(properties.info.id, properties.info.metadata?.[METADATA_KEY]);
      return [];
    case "session.deleted":
      state.noteChange(properties.info.id);
      return [{ type: "deleted", sessionID: properties.info.id }];
    case "message.updated":
      return properties.info.role === "assistant" ? fromStep(state, properties.info) : [];
    case "message.removed":
      state.sentMessages.delete(properties.sessionID);
      // After an undo, the user's next message has the undone ones removed, and only then is `revert` cleared.
      if (state.reverts.delete(properties.sessionID)) state.holdPosts(properties.sessionID);
      return [];
    case "message.part.updated":
      return fromPart(state, properties.part);
    case "message.part.delta": {
      const { sessionID, partID: id, delta } = properties;
      return state.begun.has(id) ? [{ type: "activity", sessionID, activity: { kind: "text", id, delta } }] : [];
    }
    case "session.status":
      return fromStatus(adapter, properties.sessionID, properties.status);
    case "permission.asked": {
      const { id, sessionID, permission, patterns, tool } = properties;
      const ask = { id, sessionID, description: `${permission}: ${patterns.join(", ")}`, callID: tool?.callID };
      return [state.openAsk({ ...ask, kind: "permission" }, { directory, request: properties })];
    }
    case "question.asked": {
      const { id, sessionID, questions, tool } = properties;
      const description = `question: ${questions.map(({ question }) => question).join(" ")}`;
      return [state.openAsk({ id, sessionID, kind: "question", description, callID: tool?.callID }, { directory })];
    }
    case "permission.replied": {
      const request = state.asks.get(properties.requestID)?.request;
      if (request && properties.reply === "always") state.alwaysAllowed.add(request.permission);
      return [state.closeAsk(properties.sessionID, properties.requestID, properties.reply === "reject")];
    }
    case "question.replied":
    case "question.rejected":
      return [state.closeAsk(properties.sessionID, properties.requestID, type === "question.rejected")];
    default:
      return [];
  }
}

/** The host's /undo has no event: the session's `revert` field comes and goes. */
export async function followRevert({ connection, state, extension }: Adapter, session: Session): Promise<void> {
  const { id: sessionID, revert } = session;
  const [before, from] = [state.reverts.get(sessionID), revert?.messageID];
  if (from) state.reverts.set(sessionID, from);
  else {
    state.reverts.delete(sessionID);
    // What waits may no longer be wanted, which the plugin knows only once it has heard of the undo and the redo.
    void state.undos.run(sessionID, async () => state.noteChange(sessionID));
  }
  if (before === from) return;
  state.sentMessages.delete(sessionID);
  await state.undos.run(sessionID, async () => {
    if (!from) return extension.onEvent({ type: "restored", sessionID });
    const message = await unwrapIfFound((await connection()).session.message({ sessionID, messageID: from }));
    extension.onEvent({ type: "reverted", sessionID, from, at: message?.info.time.created ?? Date.now() });
  });
}
