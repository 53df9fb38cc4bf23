// Chat completions, as most providers offer it. It refuses nothing and caches nothing.
import type { Api, Reply, WireMessage } from "./wire.ts";

interface Body {
  model: string;
  messages: WireMessage[];
  tools?: { function: { name: string } }[];
}

let calls = 0;

function answer(reply: Reply): string[] {
  const event = (data: object) =>
    `data: ${JSON.stringify({ id: "scripted", object: "chat.completion.chunk", ...data })}\n\n`;
  const delta = (content: object, finish: string | null = null) =>
    event({ choices: [{ index: 0, delta: content, finish_reason: finish }] });
  const toolCalls = (reply.calls ?? []).map(({ name, input }, index) => ({
    index,
    id: `call_${++calls}`,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const { input, output } = reply.usage ?? { input: 100, output: 10 };
  return [
    delta({ role: "assistant", content: reply.text ?? "" }),
    toolCalls.length > 0 ? delta({ tool_calls: toolCalls }) : "",
    delta({}, reply.finish ?? (toolCalls.length > 0 ? "tool_calls" : "stop")),
    event({ choices: [], usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output } }),
    "data: [DONE]\n\n",
  ];
}

export const compatible: Api = {
  receive: ({ model, messages, tools = [] }: Body) => ({
    model,
    messages,
    tools: tools.map((tool) => tool.function.name),
    errorBody: ({ message }) => ({ error: { message } }),
    answer,
  }),
};
