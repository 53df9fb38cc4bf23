// What Anthropic's Messages API refuses.
// https://platform.claude.com/docs/en/build-with-claude/prompt-caching and .../preserved-thinking

export interface Breakpoint {
  ttl?: "5m" | "1h";
}

export interface Block {
  type: string;
  text?: string;
  id?: string;
  tool_use_id?: string;
  content?: string | Block[];
  thinking?: string;
  signature?: string;
  cache_control?: Breakpoint;
}

export interface Turn {
  role: string;
  content: Block[];
}

export interface Body {
  model: string;
  system?: string | Block[];
  tools?: (Block & { name: string; input_schema: Record<string, unknown> })[];
  messages: { role: string; content: string | Block[] }[];
  thinking?: { type: string; block_binding?: { prefix_mismatch_behavior?: string } };
  output_config?: { effort?: string };
  tool_choice?: unknown;
  cache_control?: Breakpoint;
}

/** By signature: what was thought, and a hash of all that came before it. */
export type Thoughts = Map<string, { text: string; binding: string }>;

export const blocksOf = (content: string | Block[] = []): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

/** Consecutive messages of one role count as one. */
export function turnsOf({ messages }: Body): Turn[] {
  const turns: Turn[] = [];
  for (const { role, content } of messages) {
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...blocksOf(content));
    else turns.push({ role, content: [...blocksOf(content)] });
  }
  return turns;
}

function findToolFault({ tools = [] }: Body, blocks: Block[]): string | undefined {
  const ids = blocks.filter(({ type }) => type === "tool_use").map(({ id = "" }) => id);
  if (tools.length === 0 && ids.length > 0)
    return "Requests which include `tool_use` or `tool_result` blocks must define `tools`.";
  for (const { name, input_schema: schema } of tools) {
    if (!/^[\w-]{1,128}$/.test(name)) return `tools: bad name ${name}`;
    if (schema.type !== "object" || schema.oneOf || schema.anyOf || schema.allOf)
      return `${name}.input_schema must be a plain object schema`;
  }
  if (new Set(ids).size < ids.length) return "`tool_use` ids must be unique";
  if (ids.some((id) => !/^[\w-]+$/.test(id))) return "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'";
  return undefined;
}

function findTurnFault(turns: Turn[], at: number, thoughts: Thoughts): string | undefined {
  const { role, content } = turns[at];
  const calls = (turns[at - 1]?.content ?? []).filter(({ type }) => type === "tool_use").map(({ id }) => id);
  const leading = content.slice(0, calls.length).map((block) => block.tool_use_id);
  if (calls.some((id) => !leading.includes(id)))
    return "`tool_use` ids were found without `tool_result` blocks immediately after";
  if (content.slice(calls.length).some(({ type }) => type === "tool_result"))
    return "unexpected `tool_use_id` found in `tool_result` blocks";
  if (role === "assistant" && content.at(-1)?.type === "thinking")
    return "The final block in an assistant message cannot be `thinking`.";
  const isLatest = at === turns.findLastIndex((turn) => turn.role === "assistant");
  for (const [place, block] of content.entries()) {
    if (block.type !== "thinking") continue;
    if (block.cache_control) return "thinking.cache_control: Extra inputs are not permitted";
    const known = thoughts.get(block.signature ?? "");
    if (!known) return "Invalid `signature` in `thinking` block";
    if (known.text !== block.thinking || (isLatest && place > 0))
      return "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.";
  }
  return undefined;
}

export function findFault(body: Body, turns: Turn[], thoughts: Thoughts): string | undefined {
  const blocks = [...(body.tools ?? []), ...blocksOf(body.system), ...turns.flatMap(({ content }) => content)];
  const marks = [body, ...blocks].filter(({ cache_control }) => cache_control).length;
  if (marks > 4) return `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`;
  if (blocks.some(({ type, text }) => type === "text" && !text?.trim()))
    return "text content blocks must contain non-whitespace text";
  if (body.messages.some(({ content }) => content.length === 0)) return "all messages must have non-empty content";
  if (turns.at(-1)?.role === "assistant") return "The conversation must end with a user message.";
  return findToolFault(body, blocks) ?? turns.map((_, at) => findTurnFault(turns, at, thoughts)).find(Boolean);
}
