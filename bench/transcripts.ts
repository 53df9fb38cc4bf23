import { readdirSync } from "node:fs";
import path from "node:path";
import { readClaudeTranscript } from "../src/context/transcripts/claude.ts";
import type { Message, Part } from "../src/host/types.ts";

export interface RealChat {
  file: string;
  root: string;
  /** Oldest first. */
  messages: Message[];
}

/** Every Claude Code transcript under `folder`, one in memory at a time. Of several copies of one chat, the longest. */
export async function* loadChats(folder: string): AsyncGenerator<RealChat> {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => path.join(folder, name))
    .sort((a, b) => Bun.file(b).size - Bun.file(a).size || a.localeCompare(b));
  const seen = new Set<string>();
  for (const file of files) {
    const transcript = await readClaudeTranscript(file);
    const messages = (await Array.fromAsync(transcript.messages())).reverse();
    const [first] = messages;
    if (!first || seen.has(`${first.id} ${first.time}`)) continue;
    seen.add(`${first.id} ${first.time}`);
    yield { file, root: transcript.directory ?? "/", messages };
  }
}

export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** All that the model read or wrote in it. */
export function textOf(part: Part): string {
  if (part.type === "tool") return [...stringsIn(part.input), part.output].join("\n");
  return part.type === "text" ? part.text : "";
}
