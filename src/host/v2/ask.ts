// Asking the user: for a tool of ours, and for a fork whose own ask their editor does not show.
import type { ToolContext } from "@opencode/plugin/promise/tool";
import { Refusal } from "../../util/errors.ts";
import { ancestorsOf } from "../history.ts";
import type { PendingAsk } from "../types.ts";
import type { Context } from "./api.ts";
import { isEditor } from "./clients.ts";
import type { Adapter } from "./state.ts";

type Question = Parameters<Context["permission"]["assert"]>[0];
type About = Omit<Question, "sessionID">;

const keyOf = ({ sessionID, source, action }: Pick<Question, "sessionID" | "source" | "action">): string =>
  `${sessionID}/${source?.messageID}/${source?.id}/${action}`;

export async function enforceAsks({ context, state }: Adapter): Promise<void> {
  await context.permission.hook("evaluate", (check) => {
    if (check.effect === "allow" && state.mustAsk.has(keyOf(check))) check.effect = "ask";
  });
}

/** Asks the user, unless a rule denies it. Rejects when refused. */
export async function forceAsk({ context, state }: Adapter, question: Question): Promise<void> {
  state.mustAsk.add(keyOf(question));
  await context.permission.assert(question).finally(() => state.mustAsk.delete(keyOf(question)));
}

/** Rejects when refused. */
export async function askFor(adapter: Adapter, call: ToolContext, about: About, forced = false): Promise<void> {
  const { permission } = adapter.context;
  const { sessionID, agent, messageID, id, signal } = call;
  // Stopping the turn would leave a plugin's question on the screen.
  const withdraw = async (): Promise<void> => {
    const open = (await permission.list({ sessionID })).find(({ source }) => source?.id === id);
    if (open) await permission.reply({ sessionID, requestID: open.id, decision: "reject" });
  };
  // The user may have answered it meanwhile.
  const onAbort = (): void => void withdraw().catch(() => {});
  const question: Question = { ...about, sessionID, agent, source: { type: "tool", messageID, id } };
  signal.throwIfAborted();
  signal.addEventListener("abort", onAbort);
  try {
    await (forced ? forceAsk(adapter, question) : permission.assert(question));
  } finally {
    signal.removeEventListener("abort", onAbort);
  }
  signal.throwIfAborted();
}

export async function replyTo(adapter: Adapter, ask: PendingAsk, decision: "once" | "reject"): Promise<void> {
  const { context, state, host } = adapter;
  const { id: requestID, sessionID, kind } = ask;
  const { permission } = state.asks.get(requestID)?.context ?? context;
  if (kind === "permission") await permission.reply({ sessionID, requestID, decision });
  // Interrupting its session does, and so does `opencode run`.
  else if (!host.oneShot) throw new Refusal("A plugin cannot cancel a question.", "unsupported");
}

/** The host's terminal shows the asks of all of a chat's descendants, and `opencode run` answers their permissions. */
export async function showAsk(adapter: Adapter, ask: PendingAsk): Promise<boolean> {
  const { host, state } = adapter;
  if (!isEditor()) return !host.oneShot || ask.kind === "permission";
  const sessions = (await ancestorsOf(host, ask.sessionID)).map(({ id }) => id);
  const chatID = sessions.pop() ?? "";
  const isListening = (): boolean => state.busy.has(chatID) || state.inCommand.has(chatID);
  // An editor follows the sessions that were made during a prompt: until that has ended, and they have come to rest.
  const isFollowed = (id: string): boolean => {
    const created = state.created.get(id);
    if (created === undefined) return false;
    return !state.rested.has(id) || (isListening() && created >= (state.begun.get(chatID) ?? 0));
  };
  if (sessions.every(isFollowed)) return true;
  return state.relays.run(chatID, async () => {
    const { request, callID = "" } = state.asks.get(ask.id) ?? {};
    if (!request || !isListening()) return false;
    const { action, resources } = request;
    // The editor takes the title from these.
    const metadata = { ...state.inputs.get(callID)?.input, ...request.metadata };
    const allowed = await forceAsk(adapter, { sessionID: chatID, action, resources, metadata }).then(
      () => true,
      () => false,
    );
    if (state.asks.has(ask.id)) await replyTo(adapter, ask, allowed ? "once" : "reject");
    return true;
  });
}
