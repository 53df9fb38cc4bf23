import type { ToolContext, ToolDefinition } from "@opencode-ai/plugin";
import type { ToolPart } from "@opencode-ai/sdk/v2/client";
import { KeyedQueue, SharedJobs } from "../../util/queue.ts";
import { oneLine } from "../../util/text.ts";
import type { ToolSpec } from "../extension.ts";
import type { Host } from "../host.ts";
import type { Caller } from "../types.ts";
import { type Connection, unwrap } from "./api.ts";
import { askFor } from "./ask.ts";
import { readCaller, readFlags } from "./caller.ts";
import { callDetails } from "./private.ts";
import { untilIdle } from "./state.ts";

/** Each update is two requests, and the line counts in seconds. */
const PROGRESS_INTERVAL_MS = 1000;
/** Time for the host to have stored the call as running. */
const ASK_DELAY_MS = 150;
const partWrites = new KeyedQueue();
/** The calls of one message start together, and have one caller. */
const callers = new SharedJobs<Caller>();

/** `context.metadata()` does nothing for a plugin's tool, so the stored part is rewritten instead. */
function rewritePart(
  connection: Connection,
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
  return partWrites.run(callID, write).catch(() => {});
}

/** The terminal draws a plugin's tool as its input alone, so progress goes there, and is taken out at the end. */
function trackProgress(
  connection: Connection,
  context: ToolContext,
): { show(line: string, delayMs?: number): void; clear(): Promise<void> } {
  let latest = "";
  let timer: NodeJS.Timeout | undefined;
  let shown = false;
  let over = false;
  const write = (progress?: string): Promise<void> =>
    rewritePart(connection, context, (state) => {
      if (state.status !== "running" || context.abort.aborted) return undefined;
      const { progress: _, ...input } = state.input;
      return { ...state, input: progress ? { progress, ...input } : input };
    });
  return {
    show(line, delayMs = PROGRESS_INTERVAL_MS) {
      latest = oneLine(line);
      if (over) return;
      timer ??= setTimeout(() => {
        timer = undefined;
        shown = true;
        void write(latest);
      }, delayMs);
    },
    async clear() {
      over = true;
      clearTimeout(timer);
      if (shown) await write();
    },
  };
}

/** The host drops what a stopped tool returns more than about 250 ms late, and with it the fork's id and work. */
async function keepStoppedOutput(connection: Connection, context: ToolContext, output: string): Promise<void> {
  await untilIdle(context.sessionID);
  await rewritePart(connection, context, (state) => {
    const { progress: _, ...input } = state.input;
    const time = { start: "time" in state ? state.time.start : Date.now(), end: Date.now() };
    return { status: "completed", input, output, title: "", metadata: {}, time };
  });
}

export function toToolDefinition(host: Host, connection: Connection, spec: ToolSpec): ToolDefinition {
  return {
    description: spec.description,
    // The host's types name its own copy of zod.
    args: spec.schema.shape as unknown as ToolDefinition["args"],
    // A crash leaves our progress line in a stored call, where a model may see it and copy it.
    async execute({ progress: _, ...input }, context) {
      const { sessionID, agent, abort: signal } = context;
      const { messages } = callDetails(context);
      const [caller, flags] = await Promise.all([
        callers.run(context.messageID, () => readCaller(host, connection, sessionID, { agent, messages })),
        readFlags(connection, sessionID, messages),
      ]);
      const progress = trackProgress(connection, context);
      const output = await spec
        .execute(input, {
          caller,
          flags,
          signal,
          progress: (line) => progress.show(line),
          ask(ask) {
            // The host's prompt names only the permission, and the call's line is drawn just above it.
            if (ask.title) progress.show(ask.title, ASK_DELAY_MS);
            return askFor(context, caller.rules, ask);
          },
        })
        .finally(progress.clear);
      if (signal.aborted) void keepStoppedOutput(connection, context, output);
      return output;
    },
  };
}
