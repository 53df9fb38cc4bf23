import path from "node:path";
import { type Host, MOST_SESSIONS, type SpawnRequest } from "../host.ts";
import { metadataOfChild, readLink } from "../inheritance.ts";
import { sourceOf, withFields } from "../marks.ts";
import { toModelRef, toRawModel } from "../sessions.ts";
import type { SessionInfo } from "../types.ts";
import { type Context, ifFound, toJson, toSessionInfo } from "./api.ts";
import { replyTo, showAsk } from "./ask.ts";
import { readCaller } from "./caller.ts";
import { isEditor } from "./clients.ts";
import { findDepthLimit } from "./delegate.ts";
import { findGap, readTranscript } from "./history.ts";
import { inheritedSchema, saveInheritance } from "./inherit.ts";
import { fromRawRules, OUTSIDE_PATTERNS, permissionPath, toRawRules, withDefaultAsks } from "./permissions.ts";
import { deliverOnce } from "./posts.ts";
import type { Adapter } from "./state.ts";
import { followTurn, interruptTurn, runTurn } from "./turns.ts";
import { moveTo, warmUp } from "./worktrees.ts";

const PAGE = 200;
const RESERVED_TOKENS = 16_000;

/** The host compacts at 85% of the window, and keeps at least 16,000 tokens of a large one free. */
function usableTokens({ context, input }: { context: number; input?: number }): number {
  const size = Math.min(input || context, context || input || 0);
  return size - Math.max(Math.floor(size * 0.15), size >= 2 * RESERVED_TOKENS ? RESERVED_TOKENS : 0);
}

async function listSessions(
  { session }: Context,
  filter: { parentID?: string; project?: string },
): Promise<SessionInfo[]> {
  let page = await session.list({ ...filter, limit: PAGE });
  const found = [...page.data];
  while (page.data.length === PAGE && page.cursor.next && found.length < MOST_SESSIONS) {
    page = await session.list({ cursor: page.cursor.next, limit: PAGE });
    found.push(...page.data);
  }
  return found.map(toSessionInfo);
}

async function spawnSession(adapter: Adapter, request: SpawnRequest): Promise<SessionInfo> {
  const { context, host, state } = adapter;
  const { parentID, title, directory, agent, model, rules } = request;
  const inherited = await saveInheritance(adapter, request);
  const created = await context.session.create({
    ...(parentID ? { parentID } : { location: { directory } }),
    title,
    agent,
    model: toRawModel(model),
    permissions: toRawRules(rules),
    metadata: toJson(metadataOfChild(request, host.root, inherited)),
  });
  if (created.location.directory !== directory) {
    await moveTo(adapter, created.id, directory).catch(async (error: unknown) => {
      await context.session.remove({ sessionID: created.id });
      throw error;
    });
  }
  const session = { ...toSessionInfo(created), directory };
  state.links.set(session.id, parentID ? readLink(session, inheritedSchema) : null);
  return session;
}

export function createHost(adapter: Adapter, oneShot: boolean): Host {
  const { context, state, ui } = adapter;
  const { directory, project } = context.location;
  // Outside git the host may call the file system's root the project.
  const root = project.directory === path.parse(project.directory).root ? directory : project.directory;

  const host: Host = {
    directory,
    root,
    oneShot,
    undoRemovesHidden: false,
    depthLimit: (sessionID) => findDepthLimit(context, sessionID),
    permissionPath: (file) => permissionPath(file, directory, root),
    outsidePatterns: OUTSIDE_PATTERNS,
    instructionFiles: ["AGENTS.md"],
    agents: async () =>
      (await context.agent.list()).data.map(({ id, hidden, permissions, model }) => ({
        name: id,
        hidden,
        model: model && toModelRef(model),
        rules: withDefaultAsks(fromRawRules(permissions), adapter.extension.asksByDefault),
      })),
    agentRules: async (agent) => (await host.agents()).find(({ name }) => name === agent)?.rules,
    models: async () =>
      (await context.model.list()).data.map(({ providerID, id, limit, capabilities }) => ({
        providerID,
        modelID: id,
        usableTokens: usableTokens(limit),
        inputs: [...capabilities.input],
      })),
    async session(sessionID) {
      if (!/^ses_[\w-]+$/.test(sessionID)) return undefined;
      const session = await ifFound(context.session.get({ sessionID }));
      return session && state.remember(toSessionInfo(session));
    },
    stored: async (id) => (state.stored.has(id) ? state.stored.get(id) : (await host.session(id))?.stored),
    untilIdle: (sessionID) => ifFound(context.session.wait({ sessionID })),
    children: (parentID) => listSessions(context, { parentID }),
    projectSessions: () => listSessions(context, { project: project.id }),
    caller: (sessionID) => readCaller(adapter, sessionID),
    transcript: (sessionID, position) => readTranscript(context, sessionID, position),
    transcriptGap: (sessionID) => findGap(context, sessionID),
    warm: (directory) => warmUp(adapter, directory),
    spawn: (request) => spawnSession(adapter, request),
    store: (sessionID, fields) =>
      state.writes.run(sessionID, async () => {
        const before = await context.session.get({ sessionID });
        const metadata = toJson(withFields(before.metadata, fields));
        await context.session.update({ sessionID, metadata });
        return state.remember(toSessionInfo({ ...before, metadata }));
      }),
    restrict: (sessionID, rules) => context.session.update({ sessionID, permissions: toRawRules(rules) }),
    // The host gives a subagent its parent's rules whole, and adds none.
    ownRules: () => [],
    run: (sessionID, turn) => runTurn(adapter, sessionID, turn),
    follow: (sessionID) => followTurn(adapter, sessionID),
    interrupt: (sessionID) => interruptTurn(adapter, sessionID),
    deliver: (sessionID, delivery) => deliverOnce(adapter, sessionID, delivery),
    showAsk: (ask) => showAsk(adapter, ask),
    reject: (ask) => replyTo(adapter, ask, "reject"),
    // A plugin cannot unload a directory. The host does, after an idle hour.
    release: async () => {},
    forget: (sessionID) => state.sentMessages.delete(sessionID),
    notify: (notice) => void ui.show(notice),
    reply: (sessionID, notice) => ui.show(notice, sessionID),
    async open(sessionID) {
      const source = sourceOf((await host.session(sessionID))?.stored);
      await ui.send("open", { sessionID, source });
    },
    ui: {
      emit: (event) => void ui.send("ui", { event }),
      isPresent: async () => !oneShot && !isEditor() && ui.isPresent(),
    },
  };
  return host;
}
