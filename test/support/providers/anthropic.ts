// Anthropic's Messages API: signed thinking, and a cache that has entries only at breakpoints.
import { createHash } from "node:crypto";
import {
  type Block,
  type Body,
  type Breakpoint,
  blocksOf,
  findFault,
  type Thoughts,
  type Turn,
  turnsOf,
} from "./anthropic-rules.ts";
import {
  type Api,
  type CacheUse,
  countTokens,
  type Exchange,
  type ProviderError,
  type Reply,
  toEvent,
  type WireMessage,
} from "./wire.ts";

const LOOK_BACK = 20;
const SHORTEST_ENTRY = 1024;
const TTL_MS = { "5m": 300_000, "1h": 3_600_000 };
/** These drop earlier turns' thinking once the user says something other than a tool result. */
const STRIPS_THINKING = /(sonnet|haiku)-4-5/;
/** These tie a thinking block to everything that came before it. */
const BINDS_THINKING = /-5-[1-9]/;
const ERROR_TYPES: Record<number, string> = {
  200: "overloaded_error",
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const digest = (...parts: unknown[]): string => createHash("sha256").update(parts.join("\0")).digest("base64");

const errorBody = ({ status, message, body }: ProviderError) => ({
  type: "error",
  ...(body ?? { error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message } }),
});

/** The prompt as the model reads it: a running hash and token count at each block. */
interface Prompt {
  positions: { hash: string; tokens: number; mark?: Breakpoint }[];
  binding: string;
  unbound: number;
}

function render(body: Body, turns: Turn[], thoughts: Thoughts): Prompt {
  const spoken = turns.findLastIndex(
    ({ role, content }) => role === "user" && content.some(({ type }) => type !== "tool_result"),
  );
  const prompt: Prompt = { positions: [], binding: "", unbound: 0 };
  let [hash, tokens] = [body.model, 0];
  const add = (block: Block, role: string): void => {
    const text = JSON.stringify(block, (key, value) => (key === "cache_control" ? undefined : value));
    hash = digest(hash, role, text);
    tokens += countTokens(text);
    if (block.type !== "thinking") prompt.binding = digest(prompt.binding, role, text);
    prompt.positions.push({ hash, tokens, mark: block.cache_control });
  };
  const isUnbound = ({ signature = "" }: Block): boolean =>
    BINDS_THINKING.test(body.model) && (prompt.unbound > 0 || thoughts.get(signature)?.binding !== prompt.binding);
  for (const block of [...(body.tools ?? []), ...blocksOf(body.system)]) add(block, "head");
  hash = digest(hash, JSON.stringify([body.thinking, body.output_config?.effort, body.tool_choice]));
  for (const [at, { role, content }] of turns.entries()) {
    for (const block of content) {
      if (block.type === "thinking" && STRIPS_THINKING.test(body.model) && at < spoken) continue;
      if (block.type === "thinking" && isUnbound(block)) prompt.unbound++;
      else add(block, role);
    }
  }
  prompt.positions[prompt.positions.length - 1].mark ??= body.cache_control;
  return prompt;
}

function toMessages({ system, messages }: Body): WireMessage[] {
  const inTurns = messages.flatMap(({ role, content }): WireMessage[] => {
    const results = blocksOf(content).filter(({ type }) => type === "tool_result");
    const rest = blocksOf(content).filter((block) => !results.includes(block));
    const said = rest.map(({ type, text, thinking }) => ({ type, text: text ?? thinking }));
    return [
      ...results.map((result) => ({ role: "tool", content: blocksOf(result.content) })),
      ...(said.length > 0 ? [{ role, content: said }] : []),
    ];
  });
  return [{ role: "system", content: blocksOf(system) }, ...inTurns];
}

export class Anthropic implements Api {
  private readonly entries = new Map<string, { ttl: number; until: number }>();
  private readonly thoughts: Thoughts = new Map();
  private serial = 0;

  receive(body: Body): Exchange {
    const turns = turnsOf(body);
    const prompt = render(body, turns, this.thoughts);
    const mayDrop = body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
    const rebound =
      prompt.unbound > 0 && !mayDrop ? "The `thinking` block is bound to a different conversation." : undefined;
    const { cache, commit } = this.lookUp(prompt);
    return {
      model: body.model,
      messages: toMessages(body),
      tools: (body.tools ?? []).map(({ name }) => name),
      fault: findFault(body, turns, this.thoughts) ?? rebound,
      cache,
      droppedThoughts: prompt.unbound,
      errorBody,
      answer: (reply) => {
        if (!reply.error) commit();
        return this.stream(body, prompt, cache, reply).map(toEvent);
      },
    };
  }

  /** Reads only where an earlier request had a breakpoint, and only once that request's answer had begun. */
  private lookUp({ positions }: Prompt): { cache: CacheUse; commit(): void } {
    const now = Date.now();
    const marked = positions.filter(({ mark, tokens }) => mark && tokens >= SHORTEST_ENTRY);
    let read = 0;
    for (const breakpoint of marked) {
      const end = positions.indexOf(breakpoint) + 1;
      const near = positions.slice(Math.max(0, end - LOOK_BACK), end);
      const hit = near.findLast(({ hash }) => (this.entries.get(hash)?.until ?? 0) > now);
      const entry = hit && this.entries.get(hit.hash);
      if (!entry) continue;
      entry.until = now + entry.ttl;
      read = Math.max(read, hit.tokens);
    }
    const written = Math.max(0, (marked.at(-1)?.tokens ?? 0) - read);
    const commit = (): void => {
      for (const { hash, mark } of marked) {
        const ttl = TTL_MS[mark?.ttl ?? "5m"];
        this.entries.set(hash, { ttl, until: now + ttl });
      }
    };
    return { cache: { read, written, uncached: (positions.at(-1)?.tokens ?? 0) - read - written }, commit };
  }

  private stream({ model, thinking }: Body, { binding }: Prompt, cache: CacheUse, reply: Reply): { type: string }[] {
    const usage = {
      input_tokens: cache.uncached,
      cache_read_input_tokens: cache.read,
      cache_creation_input_tokens: cache.written,
      output_tokens: reply.usage?.output ?? 20,
    };
    const message = { id: `msg_${++this.serial}`, type: "message", role: "assistant", model, content: [], usage };
    const opening = { type: "message_start", message };
    if (reply.error) return [opening, errorBody(reply.error)];

    const blocks: [start: object, ...deltas: object[]][] = [];
    if (thinking && thinking.type !== "disabled") {
      const text = reply.thinking ?? `Thought ${this.serial}`;
      const signature = `ANTHROPICSIG${digest(this.serial, text).repeat(4).replaceAll("=", "")}`;
      this.thoughts.set(signature, { text, binding });
      blocks.push([
        { type: "thinking", thinking: "", signature: "" },
        { type: "thinking_delta", thinking: text },
        { type: "signature_delta", signature },
      ]);
    }
    if (reply.text)
      blocks.push([
        { type: "text", text: "" },
        { type: "text_delta", text: reply.text },
      ]);
    for (const { name, input } of reply.calls ?? []) {
      // As random as a real one, which redaction could take for a secret.
      const id = `toolu_01${digest(++this.serial).replace(/\W/g, "")}`;
      blocks.push([
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]);
    }
    const content = blocks.flatMap(([start, ...deltas], index) => [
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]);
    const delta = { stop_reason: reply.calls?.length ? "tool_use" : "end_turn", stop_sequence: null };
    const closing = { type: "message_delta", delta, usage };
    return [opening, ...content, closing, { type: "message_stop" }];
  }
}
