// A plugin that is nothing but an adapter, with a loopback door through which a test calls its `Host`.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Plugin } from "@opencode/plugin";
import type { PluginInput } from "@opencode-ai/plugin";
import { z } from "zod";
import type { CreateExtension, ToolSpec } from "../../../src/host/extension.ts";
import type { Host } from "../../../src/host/host.ts";
import { SharedState } from "../../../src/host/state.ts";
import type { Ask, Caller, HostEvent } from "../../../src/host/types.ts";

globalThis.probe ??= {
  shared: new SharedState(),
  seen: {
    events: [] as HostEvent[],
    commands: [] as object[],
    prompts: [] as string[],
    directories: [] as string[],
    calls: [] as object[],
  },
};
const { shared, seen } = globalThis.probe;

async function describe(caller: Caller) {
  const { agent, model, request, attachments } = caller;
  const [history, live, todos] = await Promise.all([
    Array.fromAsync(caller.history()),
    caller.liveContext(),
    caller.todos(),
  ]);
  return {
    agent,
    model,
    request,
    attachments,
    todos,
    history: JSON.stringify(history),
    live: JSON.stringify(live.handle),
  };
}

export type SeenCaller = Awaited<ReturnType<typeof describe>>;

function listen(host: Host): void {
  const methods: Record<string, (...args: never[]) => unknown> = {
    ...(host as unknown as Record<string, () => unknown>),
    seen: () => seen,
    transcript: (id: string) => Array.fromAsync(host.transcript(id)),
    caller: async (id: string) => describe(await host.caller(id)),
  };
  const { port } = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const [method, ...args] = (await request.json()) as [string, ...never[]];
      return Response.json({ result: await methods[method](...args) });
    },
  });
  writeFileSync(path.join(process.env.HOME ?? "", "probe-port"), String(port));
}

const tool: ToolSpec = {
  name: "probe",
  description: "Reports its caller.",
  schema: z.object({ ask: z.any().optional() }),
  async execute(input, { caller, flags, ask }) {
    const question = (input as { ask?: Ask }).ask;
    if (question) await ask(question);
    const content = JSON.stringify({ input, flags, request: caller.request, attachments: caller.attachments });
    return { content, details: { unseen: "for-the-screen" } };
  },
};

const create: CreateExtension = (host) => {
  const isFirst = seen.directories.push(host.directory) === 1;
  if (isFirst) listen(host);
  return {
    tools: [tool],
    commands: [
      {
        name: "turn",
        description: "Starts a turn",
        execute: async ({ text }) => ({ text, flags: { command: "turn", values: {}, instruction: "Go." } }),
      },
      {
        name: "look",
        description: "Starts none",
        usesSelection: true,
        execute: async (input) =>
          void seen.commands.push({ ...(await describe(await host.caller(input.sessionID))), ...input }),
      },
    ],
    agents: [],
    asksByDefault: ["probe_asks"],
    isWorktree: !isFirst,
    wrapShell: () => (isFirst ? undefined : path.join(host.directory, "wrapper", "bash")),
    onEvent: (event) => void seen.events.push(event),
    async beforePrompt({ sessionID }) {
      seen.prompts.push(sessionID);
      return [];
    },
    beforeStep: async () => {},
    async beforeTool({ rewritePaths: _, ...call }) {
      seen.calls.push(call);
      if (call.command === "refuse me") throw new Error("Refused by the plugin.");
    },
    async afterTool(call) {
      const { writes } = seen.calls.findLast(({ callID }) => callID === call.callID);
      const texts = writes.map((file) => (existsSync(file) ? readFileSync(file, "utf8") : null));
      seen.calls.push({ ...call, ended: texts });
    },
    recallTask: async () => "",
    redact: async (value) => value,
    serve: async () => undefined,
    start() {},
    dispose: async () => {},
  };
};

export default {
  id: "probe",
  server: async (input: PluginInput) =>
    (await import("../../../src/host/v1/index.ts")).connectV1(input, {}, create, shared),
  async setup(context: Plugin.Context) {
    return context.session && (await import("../../../src/host/v2/index.ts")).connectV2(context, create, shared);
  },
};
