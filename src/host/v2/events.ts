// Keeps the adapter's state current, and tells the plugin what the host's events mean.
import { messageOf } from "../../util/errors.ts";
import { classifyFailure } from "../failures.ts";
import { markOn } from "../marks.ts";
import { type Spending, toModelRef, toUsage } from "../sessions.ts";
import { asInput, eventsOfCall, type RawCall, toToolCall } from "../tool-calls.ts";
import type { HostEvent, ModelRef } from "../types.ts";
import type { RawEvent } from "./api.ts";
import { findMessageTime, forgetSession, keepHistory } from "./history.ts";
import { RULE_DENIAL, refusalIn, TOOLS } from "./messages.ts";
import { renamePermission } from "./permissions.ts";
import { RPC } from "./rpc.ts";
import type { Adapter } from "./state.ts";
import { classifyError, toFailure } from "./turns.ts";

type Handlers = { [Type in RawEvent["type"]]?: (event: Extract<RawEvent, { type: Type }>) => unknown };
type InSession = { sessionID: string };
type InCall = InSession & { assistantMessageID: string; id: string };

const callOf = ({ assistantMessageID, id }: InCall): string => `${assistantMessageID}/${id}`;

function callBehind(ask: unknown): string | undefined {
  const { messageID, id } = asInput(ask);
  return id ? `${messageID}/${id}` : undefined;
}

function createHandlers(adapter: Adapter): Handlers {
  const { state, context, host, extension } = adapter;
  const emit = (event: HostEvent): void => extension.onEvent(event);

  function spent(data: InSession & Spending, stepID: string, final = false): void {
    const { sessionID, tokens } = data;
    emit({ type: "usage", sessionID, stepID, usage: toUsage(data), output: tokens?.output, final });
  }
  function reportCall(data: InCall, change: Omit<RawCall, "name" | "input"> & { input?: RawCall["input"] }): void {
    const ids = { sessionID: data.sessionID, callID: callOf(data) };
    const call = { name: "tool", input: {}, ...state.inputs.get(ids.callID), ...change };
    if (call.state === "running") state.inputs.set(ids.callID, call);
    else {
      state.inputs.delete(ids.callID);
      void state.calls.end(ids.sessionID, ids.callID);
    }
    eventsOfCall(ids, toToolCall(TOOLS, call), RULE_DENIAL.test(call.output)).forEach(emit);
  }
  function findRequest({ sessionID }: InSession): (InSession & { requestID: string; model: ModelRef }) | undefined {
    const [requestID, model] = [state.requests.get(sessionID), state.models.get(sessionID)];
    return requestID && model ? { sessionID, requestID, model } : undefined;
  }
  function comeToRest({ sessionID }: InSession): void {
    state.rested.set(sessionID, true);
    state.endTurn(sessionID);
  }
  /** After a redo the host answers whatever is in the inbox, and after a commit comes the user's message. */
  function endUndo({ sessionID }: InSession): void {
    state.holdPosts(sessionID);
    state.noteChange(sessionID);
  }

  return {
    "session.created"({ data: { sessionID, parentID }, created }) {
      state.created.set(sessionID, created);
      emit({ type: "created", sessionID, parentID });
    },
    "session.deleted"({ data: { sessionID } }) {
      state.deleted.set(sessionID, true);
      state.noteChange(sessionID);
      emit({ type: "deleted", sessionID });
      return forgetSession(context, sessionID);
    },
    "session.revert.staged": ({ data: { sessionID, revert } }) =>
      state.undos.run(sessionID, async () => {
        const at = (await findMessageTime(context, sessionID, revert.messageID)) ?? Date.now();
        emit({ type: "reverted", sessionID, from: revert.messageID, at });
      }),
    "session.revert.committed": ({ data }) => endUndo(data),
    "session.revert.cleared"({ data }) {
      endUndo(data);
      return state.undos.run(data.sessionID, async () => emit({ type: "restored", sessionID: data.sessionID }));
    },
    "session.inbox.enqueued"({ data: { item, inboxID } }) {
      const { delivery, quiet } = markOn(item.type === "synthetic" ? item.payload : {});
      const request = item.type === "user" || (delivery !== undefined && !quiet);
      state.inbox.set(inboxID, { request, delivered: false });
    },
    "session.inbox.delivered"({ data: { sessionID, inboxID } }) {
      const { request = false } = state.inbox.get(inboxID) ?? {};
      state.inbox.set(inboxID, { request, delivered: true });
      if (request) state.requests.set(sessionID, inboxID);
    },
    "session.execution.started"({ data, id, created }) {
      state.begun.set(data.sessionID, created);
      state.beginTurn(data.sessionID, host.directory);
      // The host announces a step only once the model has said something, and a budget must reach a silent one too.
      spent(data, id);
    },
    "session.execution.succeeded"({ data }) {
      comeToRest(data);
      state.sentMessages.delete(data.sessionID);
    },
    "session.execution.interrupted"({ data }) {
      // The terminal's /undo stops the turn first. A result posted just then would start another, and the undo would fail.
      state.holdPosts(data.sessionID);
      comeToRest(data);
    },
    "session.execution.failed"({ data }) {
      comeToRest(data);
      const request = findRequest(data);
      if (request) emit({ type: "failed", ...request, ...classifyError(data.error) });
    },
    "session.retry.scheduled"({ data, created }) {
      const request = findRequest(data);
      // The host numbers the coming try, so its first retry is attempt 2.
      const retry = { attempt: data.attempt - 1, waitMs: data.at - created, cause: data.error.message };
      if (request) emit({ type: "retry", ...request, ...retry, advice: classifyFailure(toFailure(data.error)) });
    },
    "session.step.started"({ data }) {
      state.models.set(data.sessionID, toModelRef(data.model));
      emit({ type: "answering", sessionID: data.sessionID });
      spent(data, data.assistantMessageID);
    },
    "session.step.failed": ({ data }) => spent(data, data.assistantMessageID),
    "session.step.ended": ({ data }) => spent(data, data.assistantMessageID, data.finish === "stop"),
    // A summary that was written ahead of time passes through no hook when it is used.
    "session.compaction.started": ({ data }) => keepHistory(adapter, data.sessionID),
    "session.compaction.failed": ({ data, id }) => spent(data, id),
    "session.compaction.ended"({ data, id }) {
      if (state.links.get(data.sessionID)) state.links.set(data.sessionID, { compacted: {} });
      spent(data, id);
    },
    "session.text.delta": ({ data: { sessionID, assistantMessageID, ordinal, delta } }) =>
      emit({ type: "activity", sessionID, activity: { kind: "text", id: `${assistantMessageID}/${ordinal}`, delta } }),
    "session.tool.input.started": ({ data }) => state.inputs.set(callOf(data), { name: data.name, input: {} }),
    "session.tool.called": ({ data }) => reportCall(data, { state: "running", output: "", input: data.input }),
    "session.tool.success": ({ data }) => reportCall(data, { state: "done", output: "", metadata: data.metadata }),
    "session.tool.failed": ({ data }) =>
      reportCall(data, { state: "failed", output: data.error.message, refusal: refusalIn(data.error) }),
    "permission.asked"({ data }) {
      const description = `${renamePermission(data.action)}: ${data.resources.join(", ")}`;
      const ask = { id: data.id, sessionID: data.sessionID, description, callID: callBehind(data.source) };
      emit(state.openAsk({ ...ask, kind: "permission" }, { context, request: data }));
    },
    "form.created"({ data }) {
      const { id, sessionID, fields, title, metadata } = data.form;
      const description = `question: ${fields.map((field) => field.description ?? field.title ?? title).join(" ")}`;
      const callID = callBehind(metadata?.tool);
      emit(state.openAsk({ id, sessionID, kind: "question", description, callID }, { context }));
    },
    "permission.replied": ({ data }) => emit(state.closeAsk(data.sessionID, data.requestID, data.reply === "reject")),
    "form.replied": ({ data }) => emit(state.closeAsk(data.sessionID, data.id, false)),
    "form.cancelled": ({ data }) => emit(state.closeAsk(data.sessionID, data.id, true)),
  };
}

/** What an event sets off may take a while, and must not hold up the next one. */
export function listen(adapter: Adapter, signal: AbortSignal, onAgentsChanged: () => Promise<void>): void {
  const { context, host, ui, state } = adapter;
  const handlers = createHandlers(adapter) as Record<string, (event: RawEvent) => unknown>;
  const report = (error: unknown): void => host.notify({ level: "error", message: messageOf(error) });
  // The host encodes each event for each plugin that wants it. The published types do not have the filter yet.
  const wanted = { signal, types: [...Object.keys(handlers), "agent.updated", `rpc.${RPC.id}.mark`] };
  const read = async (): Promise<void> => {
    for await (const event of context.event.subscribe(wanted)) {
      ui.receive(event);
      if (event.type === "agent.updated") onAgentsChanged().catch(report);
      if (!state.handled.has(event.id)) Promise.try(() => handlers[event.type]?.(event)).catch(report);
      state.handled.set(event.id, true);
      state.announce();
    }
  };
  read().catch(report);
}
