import { Refusal } from "../../util/errors.ts";
import { findRequest, findTodos, rulesOf } from "../history.ts";
import { noSession } from "../refusals.ts";
import type { Caller, Message, ModelRef, SessionInfo } from "../types.ts";
import { type Context, type RawMessage, toModelRef } from "./api.ts";
import { readTranscript, readVisible } from "./history.ts";
import { readLiveContext } from "./live-context.ts";
import type { Adapter } from "./state.ts";

/** What a tool call brings with it. A command has only the session's id. */
export interface CallOrigin {
  agent: string;
  messageID: string;
  visible: RawMessage[];
}

export interface Selection {
  agent: string;
  model: ModelRef;
}

/** A session names no agent or model until one is picked. The host lists its default agent first. */
export async function selectionOf(context: Context, session: Pick<SessionInfo, "agent" | "model">): Promise<Selection> {
  const agent = session.agent ?? (await context.agent.list()).data[0]?.id;
  const fallback = session.model ? undefined : (await context.model.default()).data;
  const model = session.model ?? (fallback ? toModelRef(fallback) : undefined);
  if (!agent || !model) throw new Refusal("This chat has no model. Pick one first.", "conflict");
  return { agent, model };
}

export async function readCaller(adapter: Adapter, sessionID: string, origin?: CallOrigin): Promise<Caller> {
  const { host, context } = adapter;
  const session = await host.session(sessionID);
  if (!session) throw noSession(sessionID);
  // The user may have picked another agent or model since the calling step began.
  const step = origin?.visible.findLast(({ id }) => id === origin.messageID);
  const current = step?.type === "assistant" ? toModelRef(step.model) : session.model;
  const { agent, model } = await selectionOf(context, { agent: origin?.agent ?? session.agent, model: current });
  const rules = await rulesOf(host, agent, session);
  const history = (): AsyncIterable<Message> => readTranscript(context, sessionID, { visible: origin?.visible });
  return {
    ...(origin && (await findRequest(host, rules, history()))),
    session,
    agent,
    model,
    rules,
    history,
    todos: () => findTodos(history()),
    liveContext: async () =>
      readLiveContext(adapter, session, origin?.visible ?? (await readVisible(context, sessionID)), !!origin),
  };
}
