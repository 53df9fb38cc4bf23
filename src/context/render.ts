import type { Message, Part } from "../host/types.ts";
import { oneLine } from "../util/text.ts";
import { redact, redactValue } from "./redact/index.ts";

/** What was typed or said, without tool calls or text that the host added. */
export function spokenText({ parts }: Message): string {
  const texts = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : []));
  return texts.join("\n").trim();
}

export function speakerOf({ role, summary }: Message): string {
  return summary ? "summary of earlier turns" : role;
}

/** A tool's input as lines of plain text, so that quotes and newlines read, and are found, as they were written. */
export function flattenInput(value: unknown, name = ""): string[] {
  if (typeof value !== "object" || value === null) return [`${name}: ${String(value)}`];
  return Object.entries(value).flatMap(([key, inner]) => flattenInput(inner, name ? `${name}.${key}` : key));
}

/** One line for a tool call: enough to know that it ran, and on what. */
async function outlinePart(part: Part): Promise<string[]> {
  if (part.type === "text") return part.synthetic || !part.text.trim() ? [] : [await redact(part.text.trim())];
  if (part.type === "file") return [`[attached: ${oneLine(part.filename ?? part.mime)}]`];
  return [`[${part.name}, ${part.state}: ${oneLine(flattenInput(await redactValue(part.input)).join(", "), 160)}]`];
}

/** A message as a person would read it, redacted, without tool output. Empty if nothing is left. */
export async function outlineMessage(message: Message): Promise<string> {
  const lines = (await Promise.all(message.parts.map(outlinePart))).flat();
  if (message.error) lines.push(`[error: ${oneLine(await redact(message.error), 300)}]`);
  return lines.length > 0 ? `### ${speakerOf(message)}\n${lines.join("\n")}` : "";
}
