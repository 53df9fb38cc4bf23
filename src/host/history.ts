// What both adapters look up about a chat. Its messages come newest first.
import { z } from "zod";
import { Refusal } from "../util/errors.ts";
import { vetAttachments } from "./attachments.ts";
import type { Host } from "./host.ts";
import type { Rule } from "./rules.ts";
import type { Caller, Message, SessionInfo } from "./types.ts";

const todosSchema = z.object({ todos: z.array(z.object({ status: z.string(), content: z.string() })) });

/** The session, its parent, and so on up to its chat. */
export async function ancestorsOf(host: Host, sessionID: string | undefined): Promise<SessionInfo[]> {
  const session = sessionID ? await host.session(sessionID) : undefined;
  return session ? [session, ...(await ancestorsOf(host, session.parentID))] : [];
}

export async function rulesOf(host: Host, agent: string, session: SessionInfo): Promise<Rule[]> {
  const rules = await host.agentRules(agent);
  if (!rules) throw new Refusal(`This chat's agent, "${agent}", no longer exists.`, "not-found");
  return [...rules, ...session.rules];
}

/** The latest call of the host's todo tool is the list. */
export async function findTodos(history: AsyncIterable<Message>): Promise<string[]> {
  for await (const { parts } of history) {
    const call = parts.findLast((part) => part.type === "tool" && part.name === "todowrite" && part.state === "done");
    const list = call?.type === "tool" && todosSchema.safeParse(call.input).data;
    if (list) return list.todos.map(({ status, content }) => `[${status}] ${content}`);
  }
  return [];
}

/** The message that began the turn in progress, and what came with it. */
export async function findRequest(
  host: Host,
  rules: Rule[],
  history: AsyncIterable<Message>,
): Promise<Pick<Caller, "request" | "attachments">> {
  for await (const { role, resumesTurn, quiet, requestID, time, parts } of history) {
    if (role !== "user" || resumesTurn || quiet || !requestID) continue;
    const files = parts.filter((part) => part.type === "file");
    return { request: { id: requestID, time }, attachments: await vetAttachments(host, rules, files) };
  }
  return {};
}
