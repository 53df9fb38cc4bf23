import path from "node:path";
import type { PluginInput } from "@opencode-ai/plugin";
import type { Agent, Model } from "@opencode-ai/sdk/v2/client";
import { SharedJobs } from "../../util/queue.ts";
import { stripControls } from "../../util/text.ts";
import { type Host, MOST_SESSIONS, type SpawnRequest } from "../host.ts";
import { metadataOfChild } from "../inheritance.ts";
import { sourceOf, withFields } from "../marks.ts";
import { modelName } from "../models.ts";
import { notLoaded } from "../refusals.ts";
import type { Rule } from "../rules.ts";
import { toRawModel } from "../sessions.ts";
import type { AgentInfo, ModelInfo, Notice, SessionInfo } from "../types.ts";
import { assertSupported, toSessionInfo, unwrap, unwrapIfFound } from "./api.ts";
import { replyTo, showAsk } from "./ask.ts";
import { readCaller } from "./caller.ts";
import { clientOf, printNotice, tellEditor } from "./clients.ts";
import { beginInheritance, describeInheritance } from "./inherit.ts";
import { readStanding, toMessage } from "./messages.ts";
import { deliverOnce, showInChat } from "./posts.ts";
import { listeningUrl } from "./private.ts";
import type { Adapter } from "./state.ts";
import { followTurn, interruptTurn, runTurn } from "./turns.ts";
import { lendTools } from "./worktrees.ts";

const MAX_OUTPUT_TOKENS = 32_000;

const isLong = ({ message }: Notice): boolean => message.length > 300 || message.split("\n").length > 4;

const ignoresClaudeFiles = (): boolean =>
  [process.env.OPENCODE_DISABLE_CLAUDE_CODE, process.env.OPENCODE_DISABLE_CLAUDE_CODE_PROMPT].some((value = "") =>
    /^(1|true)$/i.test(value),
  );

function toModelInfo({ providerID, id, limit, capabilities }: Model): ModelInfo {
  const output = Math.min(limit.output || MAX_OUTPUT_TOKENS, MAX_OUTPUT_TOKENS);
  const usableTokens = limit.context && Math.max(1, limit.input ?? limit.context - output);
  const inputs = Object.entries(capabilities.input).flatMap(([kind, taken]) => (taken ? [kind] : []));
  return { providerID, modelID: id, usableTokens, inputs };
}

function toAgentInfo({ name, hidden, permission, model, variant }: Agent): AgentInfo {
  const chosen = model && { ...model, variant: variant ?? undefined };
  return { name, hidden: hidden === true, model: chosen, rules: permission };
}

/** The host starts a subagent's rules with the parent session's denials, leaving out the allows that temper them. */
function ownRules(subagent: SessionInfo, parent: SessionInfo): Rule[] {
  const copied = parent.rules.filter((rule) => rule.permission === "external_directory" || rule.action === "deny");
  const differs = subagent.rules.findIndex((rule, index) => JSON.stringify(rule) !== JSON.stringify(copied[index]));
  return differs < 0 ? [] : subagent.rules.slice(differs);
}

/**
 * A child inherits no agent, model or rules by itself. The host's `session.fork` is no help: it copies every message,
 * counts their cost again, and drops the parent and the rules.
 */
async function spawn({ connection, state, host }: Adapter, request: SpawnRequest): Promise<SessionInfo> {
  const { parentID, title, directory, agent, model, rules: permission } = request;
  const metadata = metadataOfChild(request, host.root, describeInheritance(request));
  const fields = { parentID, title, directory, agent, model: toRawModel(model), permission, metadata };
  const client = await connection();
  const session = toSessionInfo(await unwrap(client.session.create(fields)));
  if (!state.instances.has(directory)) {
    await client.session.delete({ sessionID: session.id });
    throw notLoaded(directory);
  }
  beginInheritance(state, session, request);
  state.fresh.set(session.id, true);
  return session;
}

export function createHost(input: PluginInput, adapter: Adapter): Host {
  const { connection, state, ui } = adapter;
  // Outside git the host calls the file system's root the work tree.
  const root = input.worktree === path.parse(input.worktree).root ? input.directory : input.worktree;
  const [oneShot, inEditor] = [clientOf() === "run", clientOf() === "acp"];
  let supported: Promise<void> | undefined;
  // Agents are fixed for the life of an instance.
  let agents: AgentInfo[] | undefined;
  // Forks that end together each ask whether a terminal is there.
  const pings = new SharedJobs<boolean>();
  const isPresent = async (): Promise<boolean> => !oneShot && !inEditor && pings.run("ping", () => ui.isPresent());

  async function toast({ message, level, title = "boomerang", durationMs }: Notice, sessionID?: string): Promise<void> {
    const text = stripControls(message);
    if (oneShot) return printNotice({ title, message: text, level });
    if (inEditor) return tellEditor(text, sessionID);
    const client = await connection();
    await client.tui.showToast({ title, message: text, variant: level, duration: durationMs ?? 8000 });
  }

  const host: Host = {
    directory: input.directory,
    root,
    oneShot,
    undoRemovesHidden: true,
    depthLimit: async () => adapter.config.depthLimit,
    permissionPath: (file) => path.relative(input.worktree, file),
    outsidePatterns: ["../*"],
    instructionFiles: ["AGENTS.md", ...(ignoresClaudeFiles() ? [] : ["CLAUDE.md"]), "CONTEXT.md"],
    agents: async () => (agents ??= (await unwrap((await connection()).app.agents())).map(toAgentInfo)),
    agentRules: async (agent) => (await host.agents()).find(({ name }) => name === agent)?.rules,
    async models() {
      const { providers } = await unwrap((await connection()).config.providers());
      return providers.flatMap((provider) => Object.values(provider.models).map(toModelInfo));
    },
    async session(sessionID) {
      if (!/^ses_\w+$/.test(sessionID)) return undefined;
      const session = await unwrapIfFound((await connection()).session.get({ sessionID }));
      return session && state.remember(toSessionInfo(session));
    },
    stored: async (id) => (state.stored.has(id) ? state.stored.get(id) : (await host.session(id))?.stored),
    untilIdle: (sessionID) => state.untilIdle(sessionID),
    children: async (sessionID) =>
      ((await unwrapIfFound((await connection()).session.children({ sessionID }))) ?? []).map(toSessionInfo),
    projectSessions: async () =>
      (await unwrap((await connection()).session.list({ scope: "project", limit: MOST_SESSIONS }))).map(toSessionInfo),
    caller: (sessionID) => readCaller(adapter, sessionID),
    async *transcript(sessionID, position) {
      for await (const message of readStanding(connection, sessionID, position)) yield toMessage(message);
    },
    transcriptGap: async () => undefined,
    async warm(directory) {
      await lendTools(adapter, directory);
      // The host loads each of these on first use.
      const { app, config, tool, mcp, file } = await connection();
      const where = { directory };
      await unwrap(app.agents(where));
      // Listing files starts the services that the system prompt needs too, which is half of the wait.
      const services = file.list({ directory, path: "." });
      await Promise.all([services, app.skills(where), config.providers(where), tool.ids(where), mcp.status(where)]);
    },
    async spawn(request) {
      supported ??= assertSupported(connection);
      await Promise.all([supported, lendTools(adapter, request.directory)]);
      return spawn(adapter, request);
    },
    store: (sessionID, fields) =>
      state.writes.run(sessionID, async () => {
        const { session } = await connection();
        const metadata = withFields((await unwrap(session.get({ sessionID }))).metadata, fields);
        return state.remember(toSessionInfo(await unwrap(session.update({ sessionID, metadata }))));
      }),
    // An update appends, which for a list that covers everything amounts to replacing.
    restrict: async (sessionID, permission) =>
      void (await unwrap((await connection()).session.update({ sessionID, permission }))),
    ownRules,
    run: (sessionID, turn) => runTurn(adapter, sessionID, turn),
    follow: (sessionID) => followTurn(adapter, sessionID),
    interrupt: (sessionID) => interruptTurn(adapter, sessionID),
    deliver: (sessionID, delivery) => deliverOnce(adapter, sessionID, delivery),
    showAsk: (ask) => showAsk(adapter, ask),
    reject: (ask) => replyTo(adapter, ask, "reject"),
    forget(sessionID) {
      for (const cache of [state.steps, state.requests, state.sentSystem, state.links]) cache.delete(sessionID);
    },
    async release(directory) {
      // Asking about a directory with no instance would start one.
      if (state.instances.has(directory)) await unwrap((await connection()).instance.dispose({ directory }));
    },
    notify: (notice) => void toast(notice).catch(() => {}),
    async reply(sessionID, notice) {
      // A toast does not scroll, and may be taller than the terminal.
      const plain = { ...notice, message: stripControls(notice.message) };
      if (isLong(notice) && (await isPresent())) return ui.emit({ type: "reply", source: sessionID, notice: plain });
      await toast(notice, sessionID);
      if (oneShot || inEditor || state.busy.has(sessionID) || (await isPresent())) return;
      // Clients other than the terminal may show no toasts.
      await showInChat(adapter, sessionID, notice.message);
    },
    async open(sessionID, preselect) {
      const session = await host.session(sessionID);
      // The terminal picks a chat's model from its last message, and else keeps the previous chat's.
      if (preselect && session?.model)
        await showInChat(adapter, sessionID, `This chat carries on with ${modelName(session.model)}.`);
      const source = sourceOf(session?.stored);
      // The host's own way moves every attached terminal, whichever chat it shows.
      if (source && (await isPresent())) ui.emit({ type: "open", source, id: sessionID });
      else await unwrap((await connection()).tui.selectSession({ sessionID }));
    },
    terminal: inEditor ? undefined : { serverUrl: () => listeningUrl(input), plugins: () => adapter.config.plugins },
    ui: { emit: ui.emit, isPresent },
  };
  return host;
}
