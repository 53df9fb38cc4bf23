import type { Part } from "@opencode-ai/sdk/v2/client";
import type { Extension } from "../extension.ts";
import type { RawMessage } from "./messages.ts";

/** Only what a model reads. Ids, signatures and media look like secrets, and a provider refuses them once changed. */
async function redactPart({ redact }: Extension, part: Part): Promise<Part> {
  if (part.type === "text" || part.type === "reasoning") return { ...part, text: await redact(part.text) };
  if (part.type !== "tool") return part;
  const state = { ...part.state, input: await redact(part.state.input) };
  if (state.status === "completed") state.output = await redact(state.output);
  if (state.status === "error") {
    state.error = await redact(state.error);
    // An interrupted call's output is sent from here.
    state.metadata = await redact(state.metadata);
  }
  return { ...part, state };
}

/** A signature covers its thinking, and on some models all before it. So from the first change on, those are dropped. */
export async function redactMessages(extension: Extension, messages: RawMessage[]): Promise<RawMessage[]> {
  const redacted: RawMessage[] = [];
  let changed = false;
  for (const message of messages) {
    const parts: Part[] = [];
    for (const part of message.parts) {
      const safe = await redactPart(extension, part);
      changed ||= !Bun.deepEquals(safe, part);
      if (!(changed && part.type === "reasoning" && part.metadata)) parts.push(safe);
    }
    redacted.push({ info: message.info, parts });
  }
  return redacted;
}
