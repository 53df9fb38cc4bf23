import { RecentMap } from "../../util/recent.ts";
import { markOn } from "../marks.ts";
import type { HostEvent, PendingAsk } from "../types.ts";
import { type Context, countTokens, type RawError, type RawEvent, type RawSession, toModelRef } from "./api.ts";
import { adviseOn, classifyError } from "./outcome.ts";
import { renamePermission } from "./permissions.ts";
import { holdPosts, state } from "./state.ts";
import { describeInput } from "./tool-calls.ts";

/** Only a call's first event names its tool, and only a later one holds its input. */
const calls = new RecentMap<string, { name: string; detail: string }>(500);
const RULE_DENIAL = /^(Permission denied|Cannot use \w+ to modify files outside the Plan directory)/;

type ToolEvent = Extract<RawEvent, { type: `session.tool.${"called" | "success" | "failed"}` }>;

function fromTool({ type, data }: ToolEvent): HostEvent[] {
  const { sessionID, assistantMessageID } = data;
  const id = `${assistantMessageID}/${data.id}`;
  const call = calls.get(id) ?? { name: "tool", detail: "" };
  const show = (state: "running" | "done" | "failed"): HostEvent => ({
    type: "activity",
    sessionID,
    activity: { kind: "tool", id, ...call, state },
  });
  if (type === "session.tool.called") {
    call.detail = describeInput(data.input);
    return [show("running")];
  }
  calls.delete(id);
  if (type === "session.tool.failed") {
    const denied: HostEvent = { type: "denied", sessionID, description: `${call.name}: ${call.detail}` };
    return [show("failed"), ...(RULE_DENIAL.test(data.error.message) ? [denied] : [])];
  }
  const { exit, status } = data.metadata ?? {};
  if (call.name !== "shell" || exit === 0 || status === "running") return [show("done")];
  const exitCode = typeof exit === "number" ? exit : null;
  return [show("failed"), { type: "command-failed", sessionID, callID: id, command: call.detail, exitCode }];
}

type Spending = { sessionID: string; cost?: number; tokens?: RawSession["tokens"] };

function spent({ sessionID, cost = 0, tokens }: Spending, stepID: string, final = false): HostEvent[] {
  return [
    {
      type: "usage",
      sessionID,
      stepID,
      usage: { cost, tokens: tokens ? countTokens(tokens) : 0, cached: tokens?.cache.read },
      final,
    },
  ];
}

function fromFailure(sessionID: string, error: RawError, retry?: { attempt: number; waitMs: number }): HostEvent[] {
  const [requestID, model] = [state.requests.get(sessionID), state.models.get(sessionID)];
  if (!requestID || !model) return [];
  const about = { sessionID, requestID, model };
  return [
    retry
      ? { type: "retry", ...about, ...retry, cause: error.message, advice: adviseOn(error) }
      : { type: "failed", ...about, ...classifyError(error) },
  ];
}

const asked = (ask: PendingAsk): HostEvent[] => [{ type: "asked", sessionID: ask.sessionID, ask }];

/** Keeps the adapter's state current. */
export function trackEvent({ type, data }: RawEvent, context: Context): void {
  if (type === "session.execution.started") {
    state.busy.add(data.sessionID);
    state.holds.delete(data.sessionID);
  }
  // The terminal's /undo stops the turn first. A result posted just then would start another, and the undo would fail.
  if (type === "session.execution.interrupted") holdPosts(data.sessionID);
  if (
    type === "session.execution.succeeded" ||
    type === "session.execution.failed" ||
    type === "session.execution.interrupted"
  )
    state.busy.delete(data.sessionID);
  if (type === "session.deleted") state.deleted.set(data.sessionID, true);
  if (type === "session.step.started") state.models.set(data.sessionID, toModelRef(data.model));
  if (type === "permission.asked") state.askers.set(data.id, context);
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
export function translateEvent(event: RawEvent): HostEvent[] {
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
      calls.set(`${data.assistantMessageID}/${data.id}`, { name: data.name, detail: "" });
      return [];
    case "session.tool.called":
    case "session.tool.success":
    case "session.tool.failed":
      return fromTool(event);
    case "session.retry.scheduled":
      // The host numbers the coming try, so its first retry is attempt 2.
      return fromFailure(data.sessionID, data.error, { attempt: data.attempt - 1, waitMs: data.at - event.created });
    case "session.execution.failed":
      return fromFailure(data.sessionID, data.error);
    case "permission.asked": {
      const description = `${renamePermission(data.action)}: ${data.resources.join(", ")}`;
      return asked({ id: data.id, sessionID: data.sessionID, kind: "permission", description });
    }
    case "form.created": {
      const { id, sessionID, fields, title } = data.form;
      const description = `question: ${fields.map((field) => field.description ?? field.title ?? title).join(" ")}`;
      return asked({ id, sessionID, kind: "question", description });
    }
    case "permission.replied":
      return [
        { type: "answered", sessionID: data.sessionID, askID: data.requestID, rejected: data.reply === "reject" },
      ];
    case "form.replied":
    case "form.cancelled":
      return [{ type: "answered", sessionID: data.sessionID, askID: data.id, rejected: type === "form.cancelled" }];
    default:
      return [];
  }
}
