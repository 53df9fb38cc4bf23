import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Config, Event, OpencodeClient, Part, UserMessage } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import type { CreateExtension, Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import { withheld } from "../refusals.ts";
import type { SharedState } from "../state.ts";
import { asInput, toToolStart } from "../tool-calls.ts";
import { shareAffinity, shareCacheKey, shareSystem } from "./cache.ts";
import { emptyRegistration, register } from "./config.ts";
import { followRevert, translateEvent } from "./events.ts";
import { createHost } from "./host.ts";
import { dropInheritance, Inheritance, shapeRequest } from "./inherit.ts";
import { type RawMessage, TOOLS } from "./messages.ts";
import { connect, transportOf } from "./private.ts";
import { preparePrompt, runCommand } from "./prompts.ts";
import { type Adapter, V1State } from "./state.ts";
import { toToolDefinition } from "./tools.ts";
import { createUiLink } from "./ui-link.ts";
import { limitServers, matchChatTools } from "./worktree-tools.ts";

function wireHooks(input: PluginInput, state: V1State, create: (host: Host) => Extension): Hooks {
  transportOf(input);
  let client: Promise<OpencodeClient> | undefined;
  const adapter: Adapter = {
    connection: () => (client ??= connect(input)),
    state,
    get host() {
      return host;
    },
    get extension() {
      return extension;
    },
  };
  const registration = emptyRegistration();
  const ui = createUiLink(adapter, input.directory);
  const host = createHost(input, adapter, ui, registration);
  const extension = create(host);
  state.instances.add(input.directory);

  return {
    tool: Object.fromEntries(extension.tools.map((spec) => [spec.name, toToolDefinition(adapter, spec)])),
    async config(config) {
      Object.assign(registration, register(config as Config, extension));
      limitServers(adapter, config as Config);
      extension.start();
    },
    async event(payload) {
      const event = payload.event as Event;
      for (const meaning of translateEvent(adapter, event)) extension.onEvent(meaning);
      const revert = followRevert(adapter, event);
      const served = event.type === "tui.command.execute" && ui.receive(event.properties.command);
      state.announce();
      if (revert) extension.onEvent(await revert);
      await served;
      if (event.type === "session.compacted") await dropInheritance(adapter, event.properties.sessionID);
    },
    async dispose() {
      state.instances.delete(input.directory);
      await extension.dispose();
    },
    async "command.execute.before"({ sessionID, command, arguments: text }, { parts }) {
      if (registration.commands.has(command)) await runCommand(adapter, { sessionID, command, text }, parts as Part[]);
    },
    "chat.message": (_, { message, parts }) => preparePrompt(adapter, message as UserMessage, parts as Part[]),
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const start = toToolStart(TOOLS, host.directory, { sessionID, callID }, tool, asInput(args));
      const isForeign = extension.isAttemptFolder && start.effect === "unknown";
      if (isForeign && (await matchChatTools(adapter, sessionID)).includes(tool)) throw withheld(tool);
      await state.calls.begin(adapter, tool, start);
    },
    "tool.execute.after": ({ sessionID, callID }) => state.calls.end(sessionID, callID),
    "experimental.session.compacting": async ({ sessionID }) => void state.part(Inheritance).compacting.add(sessionID),
    "experimental.chat.messages.transform": (_, { messages }) => shapeRequest(adapter, messages as RawMessage[]),
    async "experimental.chat.system.transform"({ sessionID, model }, { system }) {
      if (sessionID) await shareSystem(adapter, sessionID, model.id, system);
    },
    "chat.params": async ({ sessionID, agent }, { options }) => shareCacheKey(adapter, sessionID, agent, options),
    "chat.headers": async ({ sessionID, model }, { headers }) =>
      shareAffinity(adapter, sessionID, model.providerID, headers),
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
    return wireHooks(input, shared.part(V1State), (host) => create(host, options, shared));
  } catch (error) {
    return reportFailure(input, error);
  }
}
