import type { ToolContext, ToolDefinition } from "@opencode-ai/plugin";
import type { ToolPart } from "@opencode-ai/sdk/v2/client";
import type { ToolSpec } from "../extension.ts";
import { METADATA_KEY } from "../marks.ts";
import { runTool } from "../tool-runs.ts";
import { unwrap } from "./api.ts";
import { askFor } from "./ask.ts";
import { readCaller, readFlags } from "./caller.ts";
import { callDetails } from "./private.ts";
import type { Adapter } from "./state.ts";

/** Each update is two requests, and the line counts in seconds. */
const PROGRESS_INTERVAL_MS = 1000;

type Result = { output: string; metadata: Record<string, unknown> };

/** `context.metadata()` does nothing for a plugin's tool, so the stored part is rewritten instead. */
function rewritePart(
  { connection, state: { writes } }: Adapter,
  context: ToolContext,
  change: (state: ToolPart["state"]) => ToolPart["state"] | undefined,
): Promise<void> {
  const { sessionID, messageID } = context;
  const { callID } = callDetails(context);
  const write = async (): Promise<void> => {
    const client = await connection();
    const { parts } = await unwrap(client.session.message({ sessionID, messageID }));
    const part = parts.find((one): one is ToolPart => one.type === "tool" && one.callID === callID);
    const state = part && change(part.state);
    if (state) await unwrap(client.part.update({ sessionID, messageID, partID: part.id, part: { ...part, state } }));
  };
  // The message may be gone. The fork's record still holds the result.
  return writes.run(callID, write).catch(() => {});
}

/** The terminal draws a plugin's tool as its input alone, so progress goes there. With no `progress`, takes it out. */
function writeProgress(adapter: Adapter, context: ToolContext, progress?: string): Promise<void> {
  return rewritePart(adapter, context, (state) => {
    if (state.status !== "running" || context.abort.aborted) return undefined;
    const { progress: _, ...input } = state.input;
    return { ...state, input: progress ? { progress, ...input } : input };
  });
}

/** The host drops what a stopped tool returns more than about 250 ms late, and keeps its progress line. */
async function settleStopped(adapter: Adapter, context: ToolContext, result?: Result): Promise<void> {
  await adapter.state.untilIdle(context.sessionID);
  await rewritePart(adapter, context, (state) => {
    const { progress: _, ...input } = state.input;
    const time = { start: "time" in state ? state.time.start : Date.now(), end: Date.now() };
    return result ? { status: "completed", input, ...result, title: "", time } : { ...state, input };
  });
}

export function toToolDefinition(adapter: Adapter, spec: ToolSpec): ToolDefinition {
  const { connection, state } = adapter;
  return {
    description: spec.description,
    // The host's types name its own copy of zod.
    args: spec.schema.shape as unknown as ToolDefinition["args"],
    // A crash leaves our progress line in a stored call, where a model may see it and copy it.
    async execute({ progress: _, ...input }, context) {
      const { sessionID, agent, abort: signal } = context;
      const { messages } = callDetails(context);
      const [caller, flags] = await state.callers.run(context.messageID, () =>
        Promise.all([readCaller(adapter, sessionID, { agent, messages }), readFlags(connection, sessionID, messages)]),
      );
      state.toolCalls.set(context, caller.rules);
      let shown: Promise<void> | undefined;
      let result: Result | undefined;
      try {
        const { content, ...mark } = await runTool(
          spec,
          input,
          { caller, flags, signal, ask: (ask) => askFor(state, context, caller.rules, ask) },
          { intervalMs: PROGRESS_INTERVAL_MS, show: (line) => (shown = writeProgress(adapter, context, line)) },
        );
        result = { output: content, metadata: { [METADATA_KEY]: mark } };
        return result;
      } finally {
        state.toolCalls.delete(context);
        if (shown) await writeProgress(adapter, context);
        if (signal.aborted) void settleStopped(adapter, context, result);
      }
    },
  };
}
