// What both adapters look up about a chat. Its messages come newest first.
import { z } from "zod";
import type { Host } from "./host.ts";
import type { Message, SessionInfo } from "./types.ts";

const todosSchema = z.object({ todos: z.array(z.object({ status: z.string(), content: z.string() })) });

/** The session, its parent, and so on up to its chat. */
export async function ancestorsOf(host: Host, sessionID: string | undefined): Promise<SessionInfo[]> {
  const session = sessionID ? await host.session(sessionID) : undefined;
  return session ? [session, ...(await ancestorsOf(host, session.parentID))] : [];
}

/** For a session in a worktree: where its chat is. */
export async function findChatDirectory(host: Host, sessionID: string): Promise<string | undefined> {
  const directory = (await ancestorsOf(host, sessionID)).at(-1)?.directory;
  return directory === host.directory ? undefined : directory;
}

/** Undefined unless the message sets the list, with the host's todo tool. */
export function readTodos({ parts }: Message): string[] | undefined {
  const call = parts.findLast((part) => part.type === "tool" && part.name === "todowrite" && part.state === "done");
  const list = call?.type === "tool" ? todosSchema.safeParse(call.input).data : undefined;
  return list?.todos.map(({ status, content }) => `[${status}] ${content}`);
}

export async function findTodos(history: AsyncIterable<Message>): Promise<string[]> {
  for await (const message of history) {
    const todos = readTodos(message);
    if (todos) return todos;
  }
  return [];
}
