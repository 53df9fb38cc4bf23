import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Config, Event, OpencodeClient, Part, UserMessage } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import type { CreateExtension } from "../extension.ts";
import { withheld } from "../refusals.ts";
import type { SharedState } from "../state.ts";
import { asInput, toToolStart } from "../tool-calls.ts";
import { cacheHooks } from "./cache.ts";
import { HOST_DEPTH_LIMIT, register } from "./config.ts";
import { followRevert, translateEvent } from "./events.ts";
import { createHost } from "./host.ts";
import { dropInheritance, shapeRequest } from "./inherit.ts";
import { type RawMessage, TOOLS } from "./messages.ts";
import { connect, transportOf } from "./private.ts";
import { beginCommand, preparePrompt } from "./prompts.ts";
import { type Adapter, V1State } from "./state.ts";
import { toToolDefinition } from "./tools.ts";
import { createUiLink } from "./ui-link.ts";
import { limitServers, matchChatTools } from "./worktrees.ts";

function wireHooks(input: PluginInput, options: unknown, create: CreateExtension, shared: SharedState): Hooks {
  transportOf(input);
  const state = shared.part(V1State);
  let client: Promise<OpencodeClient> | undefined;
  // Each of the parts that follow is given the adapter, and uses those after it only once the host calls.
  const adapter = { state, connection: () => (client ??= connect(input)) } as Adapter;
  adapter.config = { commands: [], depthLimit: HOST_DEPTH_LIMIT, plugins: [] };
  adapter.ui = createUiLink(adapter, input.directory);
  adapter.host = createHost(input, adapter);
  adapter.extension = create(adapter.host, options, shared);
  const { host, extension, ui } = adapter;
  state.instances.add(input.directory);

  return {
    tool: Object.fromEntries(extension.tools.map((spec) => [spec.name, toToolDefinition(adapter, spec)])),
    async config(config) {
      adapter.config = register(adapter, config as Config);
      limitServers(adapter, config as Config);
      extension.start();
    },
    async event(payload) {
      const event = payload.event as Event;
      for (const meaning of translateEvent(adapter, event)) extension.onEvent(meaning);
      const followed = event.type === "session.updated" && followRevert(adapter, event.properties.info);
      const served = event.type === "tui.command.execute" && ui.receive(event.properties.command);
      state.announce();
      await Promise.all([followed, served]);
      if (event.type === "session.compacted") await dropInheritance(adapter, event.properties.sessionID);
    },
    async dispose() {
      state.instances.delete(input.directory);
      await extension.dispose();
    },
    async "command.execute.before"({ sessionID, command, arguments: text }, { parts }) {
      if (adapter.config.commands.includes(command))
        await beginCommand(adapter, { sessionID, command, text }, parts as Part[]);
    },
    "chat.message": (_, { message, parts }) => preparePrompt(adapter, message as UserMessage, parts as Part[]),
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const start = toToolStart(TOOLS, host.directory, { sessionID, callID }, tool, asInput(args));
      const isForeign = extension.isWorktree && start.effect === "unknown";
      if (isForeign && (await matchChatTools(adapter, sessionID)).includes(tool)) throw withheld(tool);
      await state.calls.begin(adapter, tool, start);
    },
    "tool.execute.after": ({ sessionID, callID }) => state.calls.end(sessionID, callID),
    "experimental.session.compacting": async ({ sessionID }) => void state.compacting.add(sessionID),
    "experimental.chat.messages.transform": (_, { messages }) => shapeRequest(adapter, messages as RawMessage[]),
    ...cacheHooks(adapter),
  };
}

/** The host says nothing when a plugin fails to load, and a toast sent now would come before any terminal listens. */
function reportFailure(input: PluginInput, error: unknown): Hooks {
  const message = `opencode-boomerang did not start: ${messageOf(error)}`;
  const told = new Set<string>();
  return {
    async "chat.message"({ sessionID }) {
      if (told.has(sessionID)) return;
      told.add(sessionID);
      if (!process.stdout.isTTY) process.stderr.write(`${message}\n`);
      await input.client.tui.showToast({ body: { message, variant: "error", duration: 20_000 } });
    },
  };
}

export function connectV1(input: PluginInput, options: unknown, create: CreateExtension, shared: SharedState): Hooks {
  try {
    return wireHooks(input, options, create, shared);
  } catch (error) {
    return reportFailure(input, error);
  }
}
