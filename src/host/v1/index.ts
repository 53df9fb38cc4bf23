import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { Config, Event, OpencodeClient, Part, UserMessage } from "@opencode-ai/sdk/v2/client";
import { messageOf } from "../../util/errors.ts";
import type { CreateExtension, Extension } from "../extension.ts";
import type { Host } from "../host.ts";
import { type Connection, METADATA_KEY } from "./api.ts";
import { emptyRegistration, register } from "./config.ts";
import { translateEvent } from "./events.ts";
import { isHeadless, runHeadlessCommand } from "./headless.ts";
import { createHost } from "./host.ts";
import {
  dropInheritance,
  markCompacting,
  prependInherited,
  replaySystem,
  shareAffinity,
  shareCacheKey,
} from "./inherit.ts";
import type { RawMessage } from "./messages.ts";
import { connect, transportOf } from "./private.ts";
import { state } from "./state.ts";
import { rewritePaths } from "./tool-calls.ts";
import { toToolDefinition } from "./tools.ts";
import { createUiLink } from "./ui-link.ts";

async function runCommand(
  extension: Extension,
  { command, sessionID, arguments: text }: { command: string; sessionID: string; arguments: string },
  parts: Part[],
): Promise<void> {
  const attachments = parts.flatMap((part) =>
    part.type === "file" ? [{ mime: part.mime, url: part.url, filename: part.filename }] : [],
  );
  const handle = async () =>
    extension.commands
      .find(({ name }) => name === command)
      ?.execute({ sessionID, text, attachments, busy: state.busy.has(sessionID) });
  const turn = await (isHeadless() ? runHeadlessCommand(handle) : handle());
  // Throwing is the only way to keep the host from storing a message and starting a turn.
  if (!turn) throw new Error(`/${command} was handled by opencode-boomerang.`);
  const ours = [
    { type: "text", text: turn.text },
    {
      type: "text",
      text: turn.flags.instruction,
      synthetic: true,
      metadata: { [METADATA_KEY]: { flags: { ...turn.flags, id: crypto.randomUUID() } } },
    },
  ] as Part[];
  // An `@agent` in the task would make the host tell the model to call `task` instead.
  parts.splice(0, parts.length, ...ours, ...parts.filter((part) => part.type === "file"));
}

async function preparePrompt(extension: Extension, message: UserMessage, parts: Part[]): Promise<void> {
  const { sessionID, agent, model, id: messageID } = message;
  // A reply of ours, for the user's eyes only.
  if (parts.length > 0 && parts.every((part) => part.type === "text" && part.ignored)) return;
  const background = await extension.beforePrompt({ sessionID, agent, model });
  state.requests.set(sessionID, messageID);
  // Parts are read back in the order of their ids, and these must come before the user's words.
  const idOf = (index: number): string => `prt_000000000000${index}${messageID.slice(4)}`;
  parts.unshift(
    ...background.map(
      (text, index): Part => ({ id: idOf(index), sessionID, messageID, type: "text", text, synthetic: true }),
    ),
  );
}

function wireHooks(input: PluginInput, create: (host: Host) => Extension): Hooks {
  transportOf(input);
  let client: Promise<OpencodeClient> | undefined;
  const connection: Connection = () => (client ??= connect(input));
  const registration = emptyRegistration();
  const ui = createUiLink(connection, input.directory);
  const host = createHost(input, connection, ui, registration);
  const extension = create(host);
  state.instances.add(input.directory);

  return {
    tool: Object.fromEntries(extension.tools.map((spec) => [spec.name, toToolDefinition(host, connection, spec)])),
    async config(config) {
      Object.assign(registration, register(config as Config, extension));
      extension.start();
    },
    async event(payload) {
      const event = payload.event as Event;
      for (const meaning of translateEvent(event, input.directory)) extension.onEvent(meaning);
      if (event.type === "tui.command.execute") await ui.receive(event.properties.command, extension);
      if (event.type === "session.compacted") await dropInheritance(host, event.properties.sessionID);
    },
    async dispose() {
      state.instances.delete(input.directory);
      await extension.dispose();
    },
    async "command.execute.before"(command, { parts }) {
      if (registration.commands.has(command.command)) await runCommand(extension, command, parts as Part[]);
    },
    "chat.message": (_, { message, parts }) => preparePrompt(extension, message as UserMessage, parts as Part[]),
    "tool.execute.before": ({ tool, sessionID }, { args }) =>
      extension.beforeTool({
        sessionID,
        delegation: tool === "task" ? { resumes: args?.task_id || undefined } : undefined,
        escapes: tool === "task" && args?.background === true,
        rewritePaths: (change) => rewritePaths(args ?? {}, change),
      }),
    "experimental.session.compacting": async ({ sessionID }) => markCompacting(sessionID),
    "experimental.chat.messages.transform": (_, { messages }) =>
      prependInherited({ host, connection, extension }, messages as RawMessage[]),
    async "experimental.chat.system.transform"({ sessionID, model }, { system }) {
      if (sessionID) replaySystem(sessionID, model.id, system);
    },
    "chat.params": async ({ sessionID, agent }, { options }) => shareCacheKey(sessionID, agent, options),
    "chat.headers": async ({ sessionID, model }, { headers }) => shareAffinity(sessionID, model.providerID, headers),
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

export function connectV1(input: PluginInput, options: unknown, create: CreateExtension): Hooks {
  try {
    return wireHooks(input, (host) => create(host, options));
  } catch (error) {
    return reportFailure(input, error);
  }
}
