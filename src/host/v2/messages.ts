import type { SessionContext } from "@opencode/plugin/promise/session";
import { markOn } from "../marks.ts";
import { asInput, splitInstructions, type ToolNames, toToolCall } from "../tool-calls.ts";
import type { Message, Part, TextPart, ToolCall } from "../types.ts";
import type { RawError, RawMessage, RawStep } from "./api.ts";

/** As a request holds it. */
export type ModelMessage = SessionContext["messages"][number];

/** The host takes plain objects in place of its own class. */
export const withContent = (message: ModelMessage, content: ModelMessage["content"]): ModelMessage =>
  ({ ...message, content }) as ModelMessage;

export const makeUp = (role: ModelMessage["role"], id: string | undefined, text: string): ModelMessage =>
  ({ id, role, content: [{ type: "text", text }] }) as unknown as ModelMessage;

const STATES = { streaming: "running", running: "running", completed: "done", error: "failed" } as const;

export function textIn(parts: readonly { type: string; text?: string }[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}

export const TOOLS: ToolNames = {
  shell: "shell",
  patch: "patch",
  delegate: "subagent",
  file: "path",
  resume: "sessionID",
  knowsHome: true,
};

export const RULE_DENIAL =
  /^(Permission (denied|\S+ needs approval)|Cannot use \w+ to modify files outside the Plan directory)/;
export const DECLINED = /^The user (declined|dismissed)/;

/** The host gives a rule's refusal and the user's reason the same type. */
export function refusalIn({ type, message }: RawError): string | undefined {
  if (DECLINED.test(message) || message.startsWith("This non-interactive run")) return "";
  return type === "permission.rejected" && !RULE_DENIAL.test(message) ? message : undefined;
}

function readCall({ name, state }: Extract<RawStep["content"][number], { type: "tool" }>): ToolCall {
  const error = state.status === "error" ? state.error : undefined;
  return toToolCall(TOOLS, {
    name,
    input: asInput(state.input),
    output: state.status === "completed" ? textIn(state.content) : (error?.message ?? ""),
    state: STATES[state.status],
    metadata: "metadata" in state ? state.metadata : undefined,
    refusal: error && refusalIn(error),
  });
}

const said = (text: string): Part => ({ type: "text", text, synthetic: false });
const added = (text: string, more?: Partial<TextPart>): Part => ({ type: "text", text, synthetic: true, ...more });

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
    case "synthetic": {
      const { delivery, quiet, details } = markOn(message);
      const instructions = splitInstructions(message.text, asInput(message.metadata?.instruction).paths);
      const parts = [added(message.text, { details, instructions, delivered: delivery ? true : undefined })];
      // Of all that the host and plugins add, only a fork's result is a request of its own.
      return { role: "user", parts, resumesTurn: !delivery, quiet: quiet || undefined };
    }
    case "skill": {
      const { name: source, text } = message;
      return { role: "user", parts: [added(text, { instructions: [{ source, text }] })], resumesTurn: true };
    }
    case "shell": {
      const { command, output, exit, status } = message;
      const state = status === "running" ? "running" : "done";
      const call = { name: TOOLS.shell, input: { command }, output: output?.output ?? "", metadata: { exit } };
      return { role: "user", parts: [toToolCall(TOOLS, { ...call, state })], resumesTurn: true };
    }
    case "assistant": {
      const parts = message.content.flatMap((part) =>
        part.type === "tool" ? [readCall(part)] : part.type === "text" ? [said(part.text)] : [],
      );
      const { time, error, snapshot } = message;
      return { role: "assistant", parts, open: !time.completed, error: error?.message, changed: snapshot?.files };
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

/** Nothing for a message that only marks an event, such as a switch of model. */
export function toMessages(message: RawMessage): Message[] {
  const content = contentOf(message);
  if (!content) return [];
  const requestID = content.role === "user" ? message.id : undefined;
  return [{ id: sortableID(message), time: message.time.created, position: message.id, requestID, ...content }];
}
