import { readdir } from "node:fs/promises";
import path from "node:path";
import agentText from "../../prompts/agents.md" with { type: "text" };
import { createCommands } from "../commands/index.ts";
import type { App } from "../fork/app.ts";
import { beginCall, endCall, noteAnswer } from "../fork/change/calls.ts";
import { guardPrompt, guardStep, guardTool } from "../fork/guard/guards.ts";
import { JUDGE_AGENT, KINDS } from "../fork/kinds.ts";
import { Registry } from "../fork/registry.ts";
import { lineageOf } from "../fork/store/lineage.ts";
import type { AgentSpec, Extension, PromptStart } from "../host/extension.ts";
import type { Host } from "../host/host.ts";
import type { SharedState } from "../host/state.ts";
import type { HostEvent } from "../host/types.ts";
import { forkControlTool } from "../tools/fork-control.ts";
import { forkSessionTool } from "../tools/fork-session.ts";
import { readSessionTool } from "../tools/read-session.ts";
import { messageOf } from "../util/errors.ts";
import { dataDirectory } from "../util/paths.ts";
import { loadPhrases } from "../util/prompts.ts";
import { createApp } from "./app.ts";
import { describeFolder, raceCommand, raceTools, recoverRaces } from "./race.ts";

const say = loadPhrases(agentText);

const AGENTS: AgentSpec[] = [
  {
    name: "orchestrator",
    description: say("orchestrator-description"),
    prompt: say("orchestrator"),
    permission: { question: "allow" },
  },
  { name: JUDGE_AGENT, description: say("judge-description"), prompt: say("judge"), permission: { "*": "deny" } },
];

async function beforePrompt(app: App, prompt: PromptStart): Promise<string[]> {
  app.registry.undone.known.get(prompt.sessionID)?.close();
  const forked = await guardPrompt(app, prompt).catch((error: unknown) => {
    // The host shows a refused message only as an unknown error.
    app.host.notify({ level: "error", message: messageOf(error) });
    throw error;
  });
  if (forked && KINDS[forked.run.watch.fork.record.kind].isAside) {
    const { briefSideTurn, showAnswer } = await import("../side/chat.ts");
    if (forked.adopted) void showAnswer(app, forked.run);
    return briefSideTurn(app, forked.run.watch.fork);
  }
  if (forked?.adopted) return (await import("../fork/change/finish.ts")).tellOfEditsSince(app, forked.run.watch.fork);
  if (!(await lineageOf(app, prompt.sessionID)).handoff) return [];
  return (await import("../side/handoff.ts")).takeBriefing(app, prompt.sessionID);
}

/** A chat with a result waiting is known already, so its turns are up to date before the host asks about that result. */
async function onUndo(app: App, event: Extract<HostEvent, { type: "reverted" | "restored" }>): Promise<void> {
  const { undone } = app.registry;
  const turns = undone.known.get(event.sessionID) ?? (await undone.load(app.host, event.sessionID));
  const span = event.type === "reverted" ? turns.revert(event.at) : void turns.restore();
  await (await import("../fork/finish/host-undo.ts")).followUndo(app, event.sessionID, span);
  if (await app.races?.areStored()) await (await app.races?.load())?.followUndo(app, event.sessionID, span);
}

async function recoverForks(app: App): Promise<void> {
  const markers = await readdir(path.join(dataDirectory(), "running")).catch(() => []);
  if (markers.length > 0) await (await import("../fork/finish/recover.ts")).recoverForks(app);
}

export function createExtension(host: Host, given: unknown, shared: SharedState): Extension {
  const registry = shared.part(Registry);
  const app = createApp(host, given, registry);
  const { isWorktree, wrapShell } = describeFolder(host.directory);
  const report = (what: string) => (error: unknown) =>
    host.notify({ level: "error", message: `${what} failed: ${messageOf(error)}` });
  let problemsShown = isWorktree || app.problems.length === 0;

  function onEvent(event: HostEvent): void {
    registry.route(event);
    if (event.type === "answered") noteAnswer(app, event);
    if (event.type === "reverted" || event.type === "restored") onUndo(app, event).catch(report("Following the undo"));
    if ((event.type !== "retry" && event.type !== "failed") || app.options.fallback.length === 0) return;
    import("../side/main-fallback.ts")
      .then(({ fallBackMainChat }) => fallBackMainChat(app, event))
      .catch(report("The fallback"));
  }

  return {
    tools: [forkSessionTool(app), readSessionTool(app), ...raceTools(app), forkControlTool(app)],
    commands: createCommands(app, { race: raceCommand }),
    agents: AGENTS,
    asksByDefault: ["fork_race", "fork_apply"],
    isWorktree,
    wrapShell,
    onEvent,
    beforePrompt(prompt) {
      // At start-up no terminal is listening yet.
      if (!problemsShown) host.notify({ level: "error", message: app.problems.join("\n"), durationMs: 20_000 });
      problemsShown = true;
      return beforePrompt(app, prompt);
    },
    beforeStep: (sessionID) => guardStep(app, sessionID),
    beforeTool: (call) => guardTool(app, call).then(() => beginCall(app, call)),
    afterTool: (call) => endCall(app, call),
    recallTask: async (id, inRequest) => (await import("../fork/start/recall.ts")).recallTask(host, id, inRequest),
    redact: async (value) => (await import("../context/redact/index.ts")).redactValue(value),
    serve: async (method, input) => (await import("./service.ts")).serve(app, method, input),
    start() {
      if (!isWorktree) Promise.all([recoverForks(app), recoverRaces(app)]).catch(report("Recovery after a crash"));
    },
    async dispose() {
      registry.stopAll((owner) => owner === app, {
        status: "interrupted",
        cause: "OpenCode closed or reloaded while it was running",
      });
    },
  };
}
