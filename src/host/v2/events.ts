import { markOn } from "../marks.ts";
import { asInput, eventsOfCall, type RawCall, toToolCall } from "../tool-calls.ts";
import type { HostEvent, PendingAsk } from "../types.ts";
import { countTokens, type RawAsk, type RawError, type RawEvent, type RawSession, toModelRef } from "./api.ts";
import { findMessageTime } from "./history.ts";
import { RULE_DENIAL, refusalIn, TOOLS } from "./messages.ts";
import { adviseOn, classifyError } from "./outcome.ts";
import { renamePermission } from "./permissions.ts";
import type { Adapter, V2State } from "./state.ts";

type ToolEvent = Extract<RawEvent, { type: `session.tool.${"called" | "success" | "failed"}` }>;

function fromTool(state: V2State, { type, data }: ToolEvent): HostEvent[] {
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

type Spending = { sessionID: string; cost?: number; tokens?: RawSession["tokens"] };

function spent({ sessionID, cost = 0, tokens }: Spending, stepID: string, final = false): HostEvent[] {
  return [
    {
      type: "usage",
      sessionID,
      stepID,
      usage: { cost, tokens: tokens ? countTokens(tokens) : 0, cached: tokens?.cache.read },
      output: tokens?.output,
      final,
    },
  ];
}

function fromFailure(
  state: V2State,
  sessionID: string,
  error: RawError,
  retry?: { attempt: number; waitMs: number },
): HostEvent[] {
  const [requestID, model] = [state.requests.get(sessionID), state.models.get(sessionID)];
  if (!requestID || !model) return [];
  const about = { sessionID, requestID, model };
  return [
    retry
      ? { type: "retry", ...about, ...retry, cause: error.message, advice: adviseOn(error) }
      : { type: "failed", ...about, ...classifyError(error) },
  ];
}

function asked({ state, context }: Adapter, ask: PendingAsk, source: unknown, request?: RawAsk): HostEvent[] {
  const { messageID, id } = asInput(source);
  const callID = id ? `${messageID}/${id}` : undefined;
  state.asks.set(ask.id, { context, callID, request });
  return [{ type: "asked", sessionID: ask.sessionID, ask: { ...ask, callID } }];
}

function answered(state: V2State, sessionID: string, askID: string, rejected: boolean): HostEvent[] {
  const callID = state.asks.get(askID)?.callID;
  state.asks.delete(askID);
  return [{ type: "answered", sessionID, askID, rejected, callID }];
}

function comeToRest(state: V2State, sessionID: string): void {
  state.busy.delete(sessionID);
  state.rested.set(sessionID, true);
  void state.calls.end(sessionID);
}

/** Keeps the adapter's state current. */
export function trackEvent(state: V2State, { type, data, created }: RawEvent): void {
  if (type === "session.execution.started") {
    state.busy.add(data.sessionID);
    state.begun.set(data.sessionID, created);
    state.holds.delete(data.sessionID);
    state.noteChange(data.sessionID);
  }
  if (type === "session.execution.succeeded" || type === "session.execution.failed") comeToRest(state, data.sessionID);
  if (type === "session.execution.interrupted") {
    // The terminal's /undo stops the turn first. A result posted just then would start another, and the undo would fail.
    state.holdPosts(data.sessionID);
    comeToRest(state, data.sessionID);
  }
  if (type === "session.created") state.created.set(data.sessionID, created);
  if (type === "session.deleted") state.deleted.set(data.sessionID, true);
  if (type === "session.step.started") state.models.set(data.sessionID, toModelRef(data.model));
  if (type === "session.inbox.enqueued") {
    const { item } = data;
    const { delivery, quiet } = item.type === "synthetic" ? markOn(item.payload) : markOn({});
    const request = item.type === "user" || (delivery !== undefined && !quiet);
    state.inbox.set(data.inboxID, { request, delivered: false });
  }
  if (type === "session.inbox.delivered") {
    const { request = false } = state.inbox.get(data.inboxID) ?? {};
    state.inbox.set(data.inboxID, { request, delivered: true });
    if (request) state.requests.set(data.sessionID, data.inboxID);
  }
}

/** What an event means to the plugin. */
export function translateEvent(adapter: Adapter, event: RawEvent): HostEvent[] {
  const { state } = adapter;
  const { type, data } = event;
  switch (type) {
    case "session.created":
      return [{ type: "created", sessionID: data.sessionID, parentID: data.parentID }];
    case "session.deleted":
      return [{ type: "deleted", sessionID: data.sessionID }];
    case "session.execution.started":
      // The host announces a step only once the model has said something, and a budget must reach a silent one too.
      return spent(data, event.id);
    case "session.step.started":
      return [{ type: "answering", sessionID: data.sessionID }, ...spent(data, data.assistantMessageID)];
    case "session.step.failed":
      return spent(data, data.assistantMessageID);
    case "session.step.ended":
      return spent(data, data.assistantMessageID, data.finish === "stop");
    case "session.compaction.ended":
    case "session.compaction.failed":
      return spent(data, event.id);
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
    case "session.retry.scheduled":
      // The host numbers the coming try, so its first retry is attempt 2.
      return fromFailure(state, data.sessionID, data.error, {
        attempt: data.attempt - 1,
        waitMs: data.at - event.created,
      });
    case "session.execution.failed":
      return fromFailure(state, data.sessionID, data.error);
    case "permission.asked": {
      const description = `${renamePermission(data.action)}: ${data.resources.join(", ")}`;
      return asked(
        adapter,
        { id: data.id, sessionID: data.sessionID, kind: "permission", description },
        data.source,
        data,
      );
    }
    case "form.created": {
      const { id, sessionID, fields, title } = data.form;
      const description = `question: ${fields.map((field) => field.description ?? field.title ?? title).join(" ")}`;
      return asked(adapter, { id, sessionID, kind: "question", description }, data.form.metadata?.tool);
    }
    case "permission.replied":
      return answered(state, data.sessionID, data.requestID, data.reply === "reject");
    case "form.replied":
    case "form.cancelled":
      return answered(state, data.sessionID, data.id, type === "form.cancelled");
    default:
      return [];
  }
}

/** What `event` says about undone turns, if anything. */
export function followRevert({ context, state }: Adapter, { type, data }: RawEvent): Promise<HostEvent> | undefined {
  // After a redo the host answers whatever is in the inbox, and after a commit comes the user's message.
  if (type === "session.revert.cleared" || type === "session.revert.committed" || type === "session.deleted") {
    state.holdPosts(data.sessionID);
    state.noteChange(data.sessionID);
  }
  if (type === "session.revert.cleared")
    return state.undos.run(data.sessionID, async () => ({ type: "restored", sessionID: data.sessionID }));
  if (type !== "session.revert.staged") return undefined;
  const { sessionID, revert } = data;
  return state.undos.run(sessionID, async () => {
    const at = await findMessageTime(context, sessionID, revert.messageID);
    return { type: "reverted", sessionID, from: revert.messageID, at: at ?? Date.now() };
  });
}
