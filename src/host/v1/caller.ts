import { Refusal } from "../../util/errors.ts";
import { completeCaller, requireSession } from "../caller.ts";
import { findTodos } from "../history.ts";
import type { Caller, LiveContext, Message, TurnFlags } from "../types.ts";
import { unwrap } from "./api.ts";
import { isWholeHistory, newestID, readLiveContext } from "./live-context.ts";
import { flagsOn, isQuiet, type RawMessage, readRaw, startsTurn, toMessage } from "./messages.ts";
import type { Adapter } from "./state.ts";

/** What a tool call brings with it. A command has only the session's id. */
type CallOrigin = { agent: string; messages: RawMessage[] };

function lastRequest(messages: RawMessage[]): RawMessage | undefined {
  const requests = messages.filter(({ info }) => info.role === "user");
  const id = newestID(requests);
  return requests.findLast(({ info }) => info.id === id);
}

export async function readCaller(adapter: Adapter, sessionID: string, origin?: CallOrigin): Promise<Caller> {
  const { host, connection } = adapter;
  const session = await requireSession(host, sessionID);
  const request = origin && lastRequest(origin.messages)?.info;
  const agent = origin?.agent ?? session.agent;
  const model = request?.role === "user" ? request.model : session.model;
  if (!agent || !model) throw new Refusal("This chat has no messages yet. Send one first.", "conflict");

  async function* history(): AsyncGenerator<Message> {
    if (!origin || !isWholeHistory(origin.messages)) return yield* host.transcript(sessionID);
    for (const message of origin.messages.toReversed()) yield toMessage(message);
  }
  async function todos(): Promise<string[]> {
    const list = await unwrap((await connection()).session.todo({ sessionID }));
    // An undo leaves the host's list as it was.
    return list.length === 0 ? [] : findTodos(host.transcript(sessionID));
  }
  const liveContext = (): Promise<LiveContext> => readLiveContext(adapter, sessionID, origin?.messages);
  return completeCaller(host, { session, agent, model, history, todos, liveContext }, origin !== undefined);
}

/** Flags ride on the command's own message, so they last exactly as long as its turn. */
export async function readFlags({ connection }: Adapter, messages: RawMessage[]): Promise<TurnFlags | undefined> {
  const request = lastRequest(messages.filter((message) => !isQuiet(message)));
  if (!request) return undefined;
  if (startsTurn(request)) return flagsOn(request);
  for await (const message of readRaw(connection, request.info.sessionID)) {
    if (message.info.id < request.info.id && startsTurn(message) && !isQuiet(message)) return flagsOn(message);
  }
  return undefined;
}
