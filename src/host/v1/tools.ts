import type { ToolContext, ToolDefinition } from "@opencode-ai/plugin";
import type { ToolPart } from "@opencode-ai/sdk/v2/client";
import type { ToolSpec } from "../extension.ts";
import { runTool } from "../invoke.ts";
import { METADATA_KEY } from "../marks.ts";
import { unwrap } from "./api.ts";
import { askFor } from "./ask.ts";
import { readCaller, readFlags } from "./caller.ts";
import { callDetails } from "./private.ts";
import type { Adapter } from "./state.ts";

/** Each update is a request, and the line counts in seconds. */
const PROGRESS_INTERVAL_MS = 1000;

type Result = { output: string; metadata: Record<string, unknown> };
/** Gets the call's state without our progress line. */
type Rewrite = (call: ToolPart["state"]) => ToolPart["state"] | undefined;

/** `context.metadata()` does nothing for a plugin's tool, so the stored part is rewritten instead. */
function rewritePart({ connection, state }: Adapter, context: ToolContext, change: Rewrite): Promise<void> {
  const { sessionID, messageID } = context;
  const { callID } = callDetails(context);
  const write = async (): Promise<void> => {
    const client = await connection();
    const running = state.running.get(`${messageID}/${callID}`);
    const parts = running ? [running] : (await unwrap(client.session.message({ sessionID, messageID }))).parts;
    const part = parts.find((one): one is ToolPart => one.type === "tool" && one.callID === callID);
    if (!part) return;
    const { progress: _, ...input } = part.state.input;
    const call = change({ ...part.state, input });
    if (!call) return;
    await unwrap(client.part.update({ sessionID, messageID, partID: part.id, part: { ...part, state: call } }));
  };
  // The message may be gone. The fork's record still holds the result.
  return state.writes.run(callID, write).catch(() => {});
}

/** The terminal draws a plugin's tool as its input alone, so progress goes there. With no `progress`, takes it out. */
function writeProgress(adapter: Adapter, context: ToolContext, progress?: string): Promise<void> {
  return rewritePart(adapter, context, (call) => {
    if (call.status !== "running" || context.abort.aborted) return undefined;
    return progress ? { ...call, input: { progress, ...call.input } } : call;
  });
}

/** The host drops what a stopped tool returns more than about 250 ms late, and keeps its progress line. */
async function settleStopped(adapter: Adapter, context: ToolContext, result?: Result): Promise<void> {
  await adapter.state.untilIdle(context.sessionID);
  await rewritePart(adapter, context, (call) => {
    const time = { start: "time" in call ? call.time.start : Date.now(), end: Date.now() };
    return result ? { status: "completed", input: call.input, ...result, title: "", time } : call;
  });
}

export function toToolDefinition(adapter: Adapter, spec: ToolSpec): ToolDefinition {
  const { state } = adapter;
  return {
    description: spec.description,
    // The host's types name its own copy of zod.
    args: spec.schema.shape as unknown as ToolDefinition["args"],
    // A crash leaves our progress line in a stored call, where a model may see it and copy it.
    async execute({ progress: _, ...input }, context) {
      const { sessionID, agent, abort: signal } = context;
      const { messages } = callDetails(context);
      const [caller, flags] = await state.callers.run(context.messageID, () =>
        Promise.all([readCaller(adapter, sessionID, { agent, messages }), readFlags(adapter, messages)]),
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
