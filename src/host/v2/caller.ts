import type { ToolContext } from "@opencode/plugin/promise/tool";
import { Refusal } from "../../util/errors.ts";
import { completeCaller, requireSession } from "../caller.ts";
import { findTodos } from "../history.ts";
import { toModelRef } from "../sessions.ts";
import type { Caller, LiveContext, Message } from "../types.ts";
import type { Context, RawMessage } from "./api.ts";
import { historyOf, readVisible } from "./history.ts";
import { readLiveContext } from "./live-context.ts";
import type { Adapter } from "./state.ts";

/** What a tool call brings with it. A command has only the session's id. */
type CallOrigin = Pick<ToolContext, "agent" | "messageID"> & { visible: RawMessage[] };
export type AgentAndModel = Pick<Caller, "agent" | "model">;

/** A session names no agent or model until one is picked. The host lists its default agent first. */
export async function withDefaults(context: Context, chosen: Partial<AgentAndModel>): Promise<AgentAndModel> {
  const agent = chosen.agent ?? (await context.agent.list()).data[0]?.id;
  const fallback = chosen.model ? undefined : (await context.model.default()).data;
  const model = chosen.model ?? (fallback && toModelRef(fallback));
  if (!agent || !model) throw new Refusal("This chat has no model. Pick one first.", "conflict");
  return { agent, model };
}

export async function readCaller(adapter: Adapter, sessionID: string, origin?: CallOrigin): Promise<Caller> {
  const { host, context } = adapter;
  const session = await requireSession(host, sessionID);
  // The user may have picked another agent or model since the calling step began.
  const step = origin?.visible.findLast(({ id }) => id === origin.messageID);
  const current = step?.type === "assistant" ? toModelRef(step.model) : session.model;
  const choice = await withDefaults(context, { agent: origin?.agent ?? session.agent, model: current });
  const history = origin
    ? historyOf(context, sessionID, origin.visible)
    : (): AsyncIterable<Message> => host.transcript(sessionID);
  const todos = (): Promise<string[]> => findTodos(history());
  const liveContext = async (): Promise<LiveContext> =>
    readLiveContext(adapter, session, origin?.visible ?? (await readVisible(context, sessionID)), origin !== undefined);
  return completeCaller(host, { session, ...choice, history, todos, liveContext }, origin !== undefined);
}
