import { classifyFailure } from "../failures.ts";
import { markOn } from "../marks.ts";
import { type Spending, toModelRef, toUsage } from "../models.ts";
import { asInput, eventsOfCall, type RawCall, toToolCall } from "../tool-calls.ts";
import type { HostEvent } from "../types.ts";
import type { RawEvent } from "./api.ts";
import { findMessageTime, forgetSession, keepHistory } from "./history.ts";
import { RULE_DENIAL, refusalIn, TOOLS } from "./messages.ts";
import { renamePermission } from "./permissions.ts";
import type { Adapter, V2State } from "./state.ts";
import { classifyError, toFailure } from "./turns.ts";

type EventOf<Type extends string> = Extract<RawEvent, { type: `session.${Type}` }>;

function fromTool(state: V2State, { type, data }: EventOf<`tool.${"called" | "success" | "failed"}`>): HostEvent[] {
  const { sessionID } = data;
  const callID = `${data.assistantMessageID}/${data.id}`;
  const known = state.inputs.get(callID) ?? { name: "tool", input: {} };
  const report = (ending: Omit<RawCall, "name" | "input">): HostEvent[] =>
    eventsOfCall({ sessionID, callID }, toToolCall(TOOLS, { ...known, ...ending }), RULE_DENIAL.test(ending.output));
  if (type === "session.tool.called") {
    known.input = data.input;
    return report({ state: "running", output: "" });
  }
  state.inputs.delete(callID);
  void state.calls.end(sessionID, callID);
  if (type === "session.tool.success") return report({ state: "done", output: "", metadata: data.metadata });
  return report({ state: "failed", output: data.error.message, refusal: refusalIn(data.error) });
}

function spent(data: Spending & { sessionID: string }, stepID: string, final = false): HostEvent {
  const { sessionID, tokens } = data;
  return { type: "usage", sessionID, stepID, usage: toUsage(data), output: tokens?.output, final };
}

function fromFailure(state: V2State, event: EventOf<"execution.failed" | "retry.scheduled">): HostEvent[] {
  const { sessionID, error } = event.data;
  const [requestID, model] = [state.requests.get(sessionID), state.models.get(sessionID)];
  if (!requestID || !model) return [];
  const about = { sessionID, requestID, model };
  if (event.type === "session.execution.failed") return [{ type: "failed", ...about, ...classifyError(error) }];
  // The host numbers the coming try, so its first retry is attempt 2.
  const retry = { attempt: event.data.attempt - 1, waitMs: event.data.at - event.created };
  return [{ type: "retry", ...about, ...retry, cause: error.message, advice: classifyFailure(toFailure(error)) }];
}

function callOf(source: unknown): string | undefined {
  const { messageID, id } = asInput(source);
  return id ? `${messageID}/${id}` : undefined;
}

/** Keeps the adapter's state current, and says what the event means to the plugin. */
function translateEvent({ state, context, host }: Adapter, event: RawEvent): HostEvent[] {
  const { type, data, created } = event;
  switch (type) {
    case "session.created":
      state.created.set(data.sessionID, created);
      return [{ type: "created", sessionID: data.sessionID, parentID: data.parentID }];
    case "session.deleted":
      state.deleted.set(data.sessionID, true);
      state.noteChange(data.sessionID);
      return [{ type: "deleted", sessionID: data.sessionID }];
    case "session.revert.cleared":
    case "session.revert.committed":
      // After a redo the host answers whatever is in the inbox, and after a commit comes the user's message.
      state.holdPosts(data.sessionID);
      state.noteChange(data.sessionID);
      return [];
    case "session.inbox.enqueued": {
      const { delivery, quiet } = markOn(data.item.type === "synthetic" ? data.item.payload : {});
      const request = data.item.type === "user" || (delivery !== undefined && !quiet);
      state.inbox.set(data.inboxID, { request, delivered: false });
      return [];
    }
    case "session.inbox.delivered": {
      const { request = false } = state.inbox.get(data.inboxID) ?? {};
      state.inbox.set(data.inboxID, { request, delivered: true });
      if (request) state.requests.set(data.sessionID, data.inboxID);
      return [];
    }
    case "session.execution.started":
      state.begun.set(data.sessionID, created);
      state.beginTurn(data.sessionID, host.directory);
      // The host announces a step only once the model has said something, and a budget must reach a silent one too.
      return [spent(data, event.id)];
    case "session.execution.succeeded":
    case "session.execution.failed":
    case "session.execution.interrupted":
      // The terminal's /undo stops the turn first. A result posted just then would start another, and the undo would fail.
      if (type === "session.execution.interrupted") state.holdPosts(data.sessionID);
      if (type === "session.execution.succeeded") state.sentMessages.delete(data.sessionID);
      state.rested.set(data.sessionID, true);
      state.endTurn(data.sessionID);
      return type === "session.execution.failed" ? fromFailure(state, event) : [];
    case "session.retry.scheduled":
      return fromFailure(state, event);
    case "session.step.started":
      state.models.set(data.sessionID, toModelRef(data.model));
      return [{ type: "answering", sessionID: data.sessionID }, spent(data, data.assistantMessageID)];
    case "session.step.failed":
    case "session.step.ended":
      return [spent(data, data.assistantMessageID, type === "session.step.ended" && data.finish === "stop")];
    case "session.compaction.ended":
      if (state.links.get(data.sessionID)) state.links.set(data.sessionID, { compacted: {} });
      return [spent(data, event.id)];
    case "session.compaction.failed":
      return [spent(data, event.id)];
    case "session.text.delta": {
      const id = `${data.assistantMessageID}/${data.ordinal}`;
      return [{ type: "activity", sessionID: data.sessionID, activity: { kind: "text", id, delta: data.delta } }];
    }
    case "session.tool.input.started":
      state.inputs.set(`${data.assistantMessageID}/${data.id}`, { name: data.name, input: {} });
      return [];
    case "session.tool.called":
    case "session.tool.success":
    case "session.tool.failed":
      return fromTool(state, event);
    case "permission.asked": {
      const description = `${renamePermission(data.action)}: ${data.resources.join(", ")}`;
      const ask = { id: data.id, sessionID: data.sessionID, description, callID: callOf(data.source) };
      return [state.openAsk({ ...ask, kind: "permission" }, { context, request: data })];
    }
    case "form.created": {
      const { id, sessionID, fields, title, metadata } = data.form;
      const description = `question: ${fields.map((field) => field.description ?? field.title ?? title).join(" ")}`;
      const callID = callOf(metadata?.tool);
      return [state.openAsk({ id, sessionID, kind: "question", description, callID }, { context })];
    }
    case "permission.replied":
      return [state.closeAsk(data.sessionID, data.requestID, data.reply === "reject")];
    case "form.replied":
    case "form.cancelled":
      return [state.closeAsk(data.sessionID, data.id, type === "form.cancelled")];
    default:
      return [];
  }
}

/** What an event sets off may take a while, and must not hold up the next one. */
export async function handleEvent(adapter: Adapter, event: RawEvent): Promise<void> {
  const { context, extension, ui, state } = adapter;
  const { type, data } = event;
  ui.receive(event);
  if (state.handled.has(event.id)) return;
  state.handled.set(event.id, true);
  for (const meaning of translateEvent(adapter, event)) extension.onEvent(meaning);
  // A summary that was written ahead of time passes through no hook when it is used.
  if (type === "session.compaction.started") await keepHistory(adapter, data.sessionID);
  if (type === "session.deleted") await forgetSession(context, data.sessionID);
  if (type !== "session.revert.staged" && type !== "session.revert.cleared") return;
  const { sessionID } = data;
  await state.undos.run(sessionID, async () => {
    if (type === "session.revert.cleared") return extension.onEvent({ type: "restored", sessionID });
    const from = data.revert.messageID;
    const at = (await findMessageTime(context, sessionID, from)) ?? Date.now();
    extension.onEvent({ type: "reverted", sessionID, from, at });
  });
}
