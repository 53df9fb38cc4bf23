// OpenAI's Responses API: encrypted reasoning, and a prefix cache for each prompt_cache_key. Real routing is best
// effort; this one always finds a key's machine.
// https://developers.openai.com/api/docs/guides/prompt-caching, .../reasoning and .../function-calling
import { createHash } from "node:crypto";
import {
  type Api,
  type CacheUse,
  countTokens,
  type Exchange,
  type ProviderError,
  type Reply,
  sharedTokens,
  toEvent,
  type WireMessage,
} from "./wire.ts";

const SHORTEST_ENTRY = 1024;
const STEP = 128;
const ID_PREFIXES: Record<string, string> = { reasoning: "rs", function_call: "fc", message: "msg" };

interface Schema {
  type?: string;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: unknown;
}

interface Item {
  type?: string;
  id?: string;
  role?: string;
  call_id?: string;
  content?: WireMessage["content"];
  output?: WireMessage["content"];
  encrypted_content?: string;
}

interface Body {
  model: string;
  instructions?: string;
  input: Item[];
  tools?: { type: string; name: string; strict?: boolean; parameters: Schema }[];
  reasoning?: unknown;
  prompt_cache_key?: string;
}

const errorBody = ({ message, body }: ProviderError) =>
  body ?? { error: { message, type: "invalid_request_error", param: null, code: null } };

function isStrict({ type, items, properties = {}, required, additionalProperties }: Schema): boolean {
  if (items) return isStrict(items);
  if (type !== "object") return true;
  const fields = Object.entries(properties);
  return additionalProperties === false && fields.every(([name, inner]) => required?.includes(name) && isStrict(inner));
}

function findItemFault(
  { type = "", id, encrypted_content: secret }: Item,
  next: Item | undefined,
  sealed: Set<string>,
): string | undefined {
  const prefix = ID_PREFIXES[type];
  if (id && prefix && !id.startsWith(prefix)) return `Invalid id '${id}': Expected an ID that begins with '${prefix}'.`;
  if (type === "item_reference" || (type === "reasoning" && id && !secret))
    return `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`;
  if (type !== "reasoning") return undefined;
  if (secret && !sealed.has(secret)) return "The encrypted content could not be verified.";
  const isFollowed = next?.role === "assistant" || next?.type === "function_call" || next?.type === "reasoning";
  return id && !isFollowed
    ? `Item '${id}' of type 'reasoning' was provided without its required following item.`
    : undefined;
}

function findFault({ input, tools = [], prompt_cache_key: key = "" }: Body, sealed: Set<string>): string | undefined {
  if (key.length > 64) return "Invalid 'prompt_cache_key': string too long.";
  for (const { name, strict, parameters } of tools.filter(({ type }) => type === "function")) {
    if (!/^[\w-]{1,64}$/.test(name) || parameters.type !== "object") return `Invalid schema for function '${name}'.`;
    if (strict && !isStrict(parameters))
      return `Invalid schema for function '${name}': 'required' must include every key in properties.`;
  }
  const idsOf = (type: string) => input.filter((item) => item.type === type).map(({ call_id = "" }) => call_id);
  const [calls, outputs] = [idsOf("function_call"), idsOf("function_call_output")];
  for (const id of calls)
    if (id.length > 64 || !outputs.includes(id)) return `No tool output found for function call ${id}.`;
  for (const id of outputs)
    if (!calls.includes(id)) return `No tool call found for function call output with call_id ${id}.`;
  const ids = input.flatMap(({ id }) => id ?? []);
  if (new Set(ids).size < ids.length) return "Duplicate item found with id.";
  return input.map((item, at) => findItemFault(item, input[at + 1], sealed)).find(Boolean);
}

/** The items of one answer are one step. */
function toMessages({ instructions = "", input }: Body): WireMessage[] {
  const messages: WireMessage[] = [{ role: "system", content: instructions }];
  for (const { type, role = "assistant", content = [], output = "" } of input) {
    const last = messages[messages.length - 1];
    if (type === "function_call_output") messages.push({ role: "tool", content: output });
    else if (role !== "assistant" || last.role !== role)
      messages.push({ role: role === "developer" ? "system" : role, content });
    else if (content?.length) last.content = content;
  }
  return messages;
}

export class OpenAI implements Api {
  /** By model and cache key. */
  private readonly prompts = new Map<string, string[]>();
  private readonly sealed = new Set<string>();
  private serial = 0;

  receive(body: Body): Exchange {
    const route = `${body.model} ${body.prompt_cache_key}`;
    const prompt = JSON.stringify([body.tools, body.reasoning, body.instructions, body.input]);
    const shared = sharedTokens(prompt, this.prompts.get(route) ?? []);
    const read = shared < SHORTEST_ENTRY ? 0 : shared - (shared % STEP);
    const cache = { read, written: 0, uncached: countTokens(prompt) - read };
    return {
      model: body.model,
      messages: toMessages(body),
      tools: (body.tools ?? []).map(({ name }) => name),
      fault: findFault(body, this.sealed),
      cache,
      errorBody,
      answer: (reply) => {
        if (!reply.error) this.prompts.set(route, [...(this.prompts.get(route) ?? []), prompt]);
        const events = this.stream(body.model, cache, reply);
        return events.map((event, sequence_number) => ({ ...event, sequence_number })).map(toEvent);
      },
    };
  }

  /** Each item of the answer, what it lacks when it is announced, and the events that fill it. */
  private itemsOf({
    thinking,
    text,
    calls = [],
  }: Reply): [item: Item & Record<string, unknown>, blank: object, ...{ type: string; [field: string]: unknown }[]][] {
    const thought = { type: "summary_text", text: thinking ?? `Thought ${this.serial}` };
    const secret = `gAAAAAOPENAISIG${createHash("sha512").update(String(this.serial)).digest("base64url").repeat(4)}`;
    this.sealed.add(secret);
    const items: ReturnType<OpenAI["itemsOf"]> = [
      [
        { type: "reasoning", id: `rs_${this.serial}`, encrypted_content: secret, summary: [thought] },
        { summary: [] },
        { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...thought, text: "" } },
        { type: "response.reasoning_summary_text.delta", summary_index: 0, delta: thought.text },
        { type: "response.reasoning_summary_part.done", summary_index: 0, part: thought },
      ],
    ];
    const content = [{ type: "output_text", text, annotations: [] }];
    const said = { type: "message", id: `msg_${this.serial}`, role: "assistant", status: "completed", content };
    if (text)
      items.push([said, { content: [] }, { type: "response.output_text.delta", content_index: 0, delta: text }]);
    for (const { name, input } of calls) {
      const [serial, delta] = [++this.serial, JSON.stringify(input)];
      const item = {
        type: "function_call",
        id: `fc_${serial}`,
        call_id: `call_${serial}`,
        name,
        arguments: delta,
        status: "completed",
      };
      items.push([item, { arguments: "" }, { type: "response.function_call_arguments.delta", delta }]);
    }
    return items;
  }

  private stream(
    model: string,
    { read, uncached }: CacheUse,
    reply: Reply,
  ): { type: string; [field: string]: unknown }[] {
    const response = {
      id: `resp_${++this.serial}`,
      object: "response",
      created_at: 1,
      model,
      status: "in_progress",
      output: [],
    };
    const opening = { type: "response.created", response };
    if (reply.error) {
      const body = errorBody(reply.error);
      return [
        opening,
        { type: "error", ...body },
        { type: "response.failed", response: { ...response, status: "failed", ...body } },
      ];
    }
    const items = this.itemsOf(reply);
    const content = items.flatMap(([item, blank, ...events], output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, ...blank } },
      ...events.map((event) => ({ ...event, output_index, item_id: item.id })),
      { type: "response.output_item.done", output_index, item },
    ]);
    const [input_tokens, output_tokens] = [read + uncached, reply.usage?.output ?? 20];
    const usage = {
      input_tokens,
      input_tokens_details: { cached_tokens: read },
      output_tokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input_tokens + output_tokens,
    };
    const completed = { ...response, status: "completed", output: items.map(([item]) => item), usage };
    return [opening, ...content, { type: "response.completed", response: completed }];
  }
}
