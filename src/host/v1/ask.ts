// Asking the user: for a tool of ours, and for a fork whose own ask their client does not show.
import { isMainThread } from "node:worker_threads";
import type { ToolContext } from "@opencode-ai/plugin";
import type { PermissionRequest } from "@opencode-ai/sdk/v2/client";
import { Refusal } from "../../util/errors.ts";
import { ancestorsOf } from "../history.ts";
import { type Action, evaluate, type Rule, strictest } from "../rules.ts";
import type { Ask, PendingAsk, SessionInfo } from "../types.ts";
import { unwrapIfFound } from "./api.ts";
import { clientOf } from "./clients.ts";
import { CONFIRM } from "./config.ts";
import type { Adapter, V1State } from "./state.ts";

/** Long enough for a busy terminal to answer, and for another client to settle the ask itself. */
const ASK_TIMEOUT_MS = 3000;
/** `opencode run` answers some of its children's asks itself, and which depends on its version. */
const RUN_GRACE_MS = 250;

const decide = (rules: Rule[], permission: string, patterns: string[]): Action =>
  strictest(patterns.map((pattern) => evaluate(rules, permission, pattern)));

/** The host asks only where a rule says so, so a forced question that the rules allow goes under a name that asks. */
function choosePermission(state: V1State, rules: Rule[], { permission, patterns, force, title }: Ask): string {
  const action = decide(rules, permission, patterns);
  if (!force || action === "deny" || (action === "ask" && !state.alwaysAllowed.has(permission))) return permission;
  if (decide(rules, CONFIRM, patterns) === "ask") return CONFIRM;
  throw new Refusal(
    `${title ?? permission}: only the user can allow this, and a rule for ${CONFIRM} keeps this chat from asking them.`,
    "denied",
  );
}

export async function askFor(state: V1State, context: ToolContext, rules: Rule[], ask: Ask): Promise<void> {
  const { patterns, title, details, force } = ask;
  const permission = choosePermission(state, rules, ask);
  const metadata = { ...details, ...(title && { title }) };
  await context.ask({ permission, patterns, always: force ? [] : patterns, metadata });
}

type Decision = "once" | "reject";

export async function replyTo({ connection, state }: Adapter, ask: PendingAsk, reply: Decision): Promise<void> {
  const client = await connection();
  const target = { requestID: ask.id, directory: state.asks.get(ask.id)?.directory };
  if (ask.kind === "question") await unwrapIfFound(client.question.reject(target));
  else await unwrapIfFound(client.permission.reply({ ...target, reply }));
}

/** Asks the same in the chat, through a call of ours that is running there. Undefined if there is none. */
async function askInChat(state: V1State, chatID: string, request: PermissionRequest): Promise<Decision | undefined> {
  const [context, rules] = [...state.toolCalls].findLast(([{ sessionID }]) => sessionID === chatID) ?? [];
  if (!context || !rules) return undefined;
  const { permission, patterns, always, metadata } = request;
  // A fork's rules can be stricter than its chat's, which must then not answer for the user.
  const isStricter = decide(rules, permission, patterns) === "allow";
  if (isStricter && decide(rules, CONFIRM, patterns) !== "ask") return undefined;
  const renamed = { permission: CONFIRM, always: [], metadata: { ...metadata, permission, patterns } };
  return context.ask({ permission, patterns, always, metadata, ...(isStricter && renamed) }).then(
    () => "once",
    () => "reject",
  );
}

/** `opencode run` marks the chats that it opens by a rule, which is all that a server that it attaches to can know. */
const isFromRun = ({ rules }: SessionInfo): boolean =>
  isMainThread && rules.some(({ permission, action }) => permission === "plan_exit" && action === "deny");

export async function showAsk(adapter: Adapter, ask: PendingAsk): Promise<boolean> {
  const { host, state, ui } = adapter;
  const sessions = await ancestorsOf(host, ask.sessionID);
  const chat = sessions.at(-1);
  if (!chat) return false;
  const client = clientOf();
  if (client === "other") {
    // The host's terminal shows the asks of a chat and of its children. Deeper ones need our own half.
    if (sessions.length <= 2 && !isFromRun(chat)) return true;
    if (await ui.isPresent(ASK_TIMEOUT_MS)) return true;
    if (!isFromRun(chat)) return false;
  }
  const isSettled = (): boolean => !state.asks.has(ask.id);
  if (client === "run") await state.until(isSettled, RUN_GRACE_MS);
  return state.relays.run(chat.id, async () => {
    const request = state.asks.get(ask.id)?.request;
    const reply = request && (await askInChat(state, chat.id, request));
    if (reply) await replyTo(adapter, ask, reply);
    else if (request && client === "run") await state.until(isSettled, ASK_TIMEOUT_MS);
    return reply !== undefined || isSettled();
  });
}
