import { markOn } from "../marks.ts";
import type { Message, Part, ToolCall } from "../types.ts";
import type { RawMessage, RawStep } from "./api.ts";
import { filesChangedBy, filesReadBy } from "./tool-calls.ts";

const STATES = { streaming: "running", running: "running", completed: "done", error: "failed" } as const;

export function textIn(parts: readonly { type: string; text?: string }[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}

function toToolCall({ name, state }: Extract<RawStep["content"][number], { type: "tool" }>): ToolCall {
  const done = state.status === "completed";
  return {
    type: "tool",
    name,
    input: state.input,
    output: done ? textIn(state.content) : state.status === "error" ? state.error.message : "",
    state: STATES[state.status],
    read: done ? filesReadBy(name, state.input) : [],
    changed: done ? filesChangedBy(name, state.input) : [],
  };
}

const said = (text: string): Part => ({ type: "text", text, synthetic: false });
const added = (text: string): Part => ({ type: "text", text, synthetic: true });

function contentOf(message: RawMessage): Omit<Message, "id" | "time"> | undefined {
  switch (message.type) {
    case "user": {
      const files = (message.files ?? []).map(({ mime, data, name, source }): Part => {
        const origin = source.type === "uri" ? source.uri : undefined;
        return { type: "file", mime, url: `data:${mime};base64,${data}`, filename: name, origin };
      });
      const { flags, preface } = markOn(message);
      return { role: "user", parts: [...(preface ? [added(preface)] : []), said(message.text), ...files], flags };
    }
    case "synthetic":
    case "skill": {
      const { delivery, quiet } = markOn(message);
      // Of all that the host and plugins add, only a fork's result is a request of its own.
      return { role: "user", parts: [added(message.text)], resumesTurn: !delivery, quiet: quiet || undefined };
    }
    case "shell":
      return {
        role: "user",
        parts: [added(`$ ${message.command}\n${message.output?.output ?? ""}`)],
        resumesTurn: true,
      };
    case "assistant": {
      const parts = message.content.flatMap((part) =>
        part.type === "tool" ? [toToolCall(part)] : part.type === "text" ? [said(part.text)] : [],
      );
      return { role: "assistant", parts, open: !message.time.completed, error: message.error?.message };
    }
    case "compaction":
      return message.status === "completed"
        ? { role: "assistant", parts: [said(message.summary)], summary: true }
        : undefined;
    default:
      return undefined;
  }
}

/** The host's ids sort by when a message was sent. One that waited in the inbox belongs where it was delivered. */
export const sortableID = ({ id, time }: RawMessage): string => `${time.created}-${id}`;

function convert(message: RawMessage): Message[] {
  const content = contentOf(message);
  if (!content) return [];
  const requestID = content.role === "user" ? message.id : undefined;
  return [{ id: sortableID(message), time: message.time.created, position: message.id, requestID, ...content }];
}

/** One tool call reads its chat several times: for its request, its todo list and its digest. */
const converted = new WeakMap<RawMessage, Message[]>();

/** Nothing for a message that only marks an event, such as a switch of model. */
export function toMessages(message: RawMessage): Message[] {
  const messages = converted.get(message) ?? convert(message);
  converted.set(message, messages);
  return messages;
}
