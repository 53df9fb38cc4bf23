// The Gemini API: thought signatures, and an implicit prefix cache. The real one is best effort; this one always hits.
// https://ai.google.dev/gemini-api/docs/thought-signatures and .../function-calling
import { createHash } from "node:crypto";
import {
  type Api,
  type CacheUse,
  countTokens,
  type Exchange,
  type Reply,
  sharedTokens,
  type WireMessage,
} from "./wire.ts";

const SHORTEST_ENTRY = 4096;
const WAIVERS = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];
const SCHEMA_FIELDS = new Set(
  `type format title description nullable enum maxItems minItems properties required minProperties maxProperties
  minLength maxLength pattern example anyOf propertyOrdering default items minimum maximum`.split(/\s+/),
);
const STATUS_NAMES: Record<number, string> = { 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE" };

interface Schema {
  type?: unknown;
  items?: Schema;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  anyOf?: Schema[];
}

interface Part {
  text?: string;
  thought?: boolean;
  inlineData?: object;
  functionCall?: object;
  functionResponse?: { response?: { content?: unknown } };
  thoughtSignature?: string;
}

interface Content {
  role: string;
  parts: Part[];
}

interface Body {
  systemInstruction?: { parts: Part[] };
  tools?: { functionDeclarations?: { name: string; parameters?: Schema }[] }[];
  contents: Content[];
}

function findSchemaFault(schema: Schema, at: string): string | undefined {
  const unknown = Object.keys(schema).find((key) => !SCHEMA_FIELDS.has(key));
  const { type, items, properties = {}, required = [], anyOf = [] } = schema;
  if (unknown) return `Invalid JSON payload received. Unknown name "${unknown}" at '${at}'`;
  if (Array.isArray(type)) return `${at}.type: Proto field is not repeating, cannot start list.`;
  if (type === "array" && !items) return `${at}.items: missing field.`;
  if (schema.enum?.some((value) => typeof value !== "string")) return `${at}.enum: only allowed for STRING type`;
  if (required.some((name) => !properties[name])) return `${at}.required: property is not defined`;
  const inner = [...Object.entries(properties), ...anyOf.entries(), ...Object.entries(items ? { items } : {})];
  return inner.map(([name, one]) => findSchemaFault(one, `${at}.${name}`)).find(Boolean);
}

function findContentFault(contents: Content[], signed: Set<string>): string | undefined {
  const count = (content: Content | undefined, kind: keyof Part) =>
    (content?.parts ?? []).filter((part) => part[kind]).length;
  const turnStart = contents.findLastIndex(
    ({ role, parts }) => role === "user" && parts.some((part) => !part.functionResponse),
  );
  for (const [at, content] of contents.entries()) {
    if (content.parts.length === 0) return `contents[${at}].parts: contents.parts must not be empty.`;
    if (count(content, "functionResponse") !== count(contents[at - 1], "functionCall"))
      return "Please ensure that the number of function response parts is equal to the number of function call parts.";
    if (content.parts.some(({ thoughtSignature: one }) => one && !signed.has(one) && !WAIVERS.includes(one)))
      return "Corrupted thought signature.";
    const call = content.parts.find((part) => part.functionCall);
    if (call && contents[at - 1]?.role !== "user")
      return "Please ensure that function call turn comes immediately after a user turn or a function response turn.";
    if (call && at > turnStart && !call.thoughtSignature)
      return "Function call is missing a thought_signature in functionCall parts.";
  }
  if (contents.at(-1)?.role === "user") return undefined;
  return "Please ensure that multiturn requests end with a user role or a function response.";
}

function toMessages({ role, parts }: Content): WireMessage[] {
  const results = parts.flatMap(({ functionResponse }) => functionResponse?.response ?? []);
  const said = parts
    .filter((part) => !part.functionResponse)
    .map(({ text, inlineData }) => ({ type: inlineData ? "image" : "part", text }));
  return [
    ...results.map((result) => ({
      role: "tool",
      content: typeof result.content === "string" ? result.content : JSON.stringify(result),
    })),
    ...(said.length > 0 ? [{ role: role === "model" ? "assistant" : role, content: said }] : []),
  ];
}

export class Gemini implements Api {
  private readonly prompts: string[] = [];
  private readonly signed = new Set<string>();

  receive({ systemInstruction, tools, contents }: Body, url: URL): Exchange {
    const model = /models\/([^:]+):/.exec(url.pathname)?.[1] ?? "";
    const declarations = (tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []);
    const badSchema = declarations.map(({ name, parameters = {} }) => findSchemaFault(parameters, name)).find(Boolean);
    const prompt = JSON.stringify([model, systemInstruction, tools, contents]);
    const shared = sharedTokens(prompt, this.prompts);
    const read = shared < SHORTEST_ENTRY ? 0 : shared;
    const cache = { read, written: 0, uncached: countTokens(prompt) - read };
    return {
      model,
      messages: [{ role: "system", parts: systemInstruction?.parts ?? [] }, ...contents].flatMap(toMessages),
      tools: declarations.map(({ name }) => name),
      fault: badSchema ?? findContentFault(contents, this.signed),
      cache,
      errorBody: ({ status: code, message, body }) =>
        body ?? { error: { code, message, status: STATUS_NAMES[code] ?? "INVALID_ARGUMENT" } },
      answer: (reply) => {
        this.prompts.push(prompt);
        return this.stream(model, cache, reply);
      },
    };
  }

  private stream(modelVersion: string, { read, uncached }: CacheUse, reply: Reply): string[] {
    const hash = createHash("sha512").update(String(this.signed.size)).digest("base64");
    const thoughtSignature = `GEMINISIG${hash.replaceAll("=", "").repeat(2)}`;
    this.signed.add(thoughtSignature);
    const calls = (reply.calls ?? []).map(({ name, input: args }): Part => ({ functionCall: { name, args } }));
    const said: Part[] = reply.text ? [{ text: reply.text }] : [];
    // Only the first of parallel calls is signed; with no call, the text is.
    Object.assign(calls[0] ?? said[0] ?? {}, { thoughtSignature });
    const [promptTokenCount, candidatesTokenCount] = [read + uncached, reply.usage?.output ?? 20];
    const totalTokenCount = promptTokenCount + candidatesTokenCount;
    const usageMetadata = { promptTokenCount, cachedContentTokenCount: read, candidatesTokenCount, totalTokenCount };
    const event = (parts: Part[], finishReason?: string): string => {
      const candidates = [{ content: { role: "model", parts }, index: 0, finishReason }];
      return `data: ${JSON.stringify({ candidates, usageMetadata, modelVersion })}\r\n\r\n`;
    };
    return [
      event([{ text: reply.thinking ?? `Thought ${this.signed.size}`, thought: true }]),
      event([...said, ...calls], "STOP"),
    ];
  }
}
