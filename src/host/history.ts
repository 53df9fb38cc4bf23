// What both adapters look up in a chat's messages, which come newest first.
import { z } from "zod";
import { vetAttachments } from "./attachments.ts";
import type { Host } from "./host.ts";
import type { Rule } from "./rules.ts";
import type { Caller, Message } from "./types.ts";

const todosSchema = z.object({ todos: z.array(z.object({ status: z.string(), content: z.string() })) });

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
