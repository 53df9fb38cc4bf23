import contextText from "../../../prompts/context.md" with { type: "text" };
import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { Turn } from "../../host/host.ts";
import type { Rule } from "../../host/rules.ts";
import type { Caller, ModelRef } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { App } from "../app.ts";
import type { Assignment, Run } from "../run/run.ts";
import type { Fork } from "../store/record.ts";
import { type Invocation, pickModel } from "./admit.ts";
import {
  briefOn,
  fitAttachments,
  fitLiveContext,
  narrowFiles,
  type PreloadedFiles,
  preloadFiles,
  readChatFor,
  type Task,
} from "./briefing.ts";
import { controlsOf, launch, type Opening } from "./launch.ts";
import { estimateTokens, findPrefix } from "./prefixes.ts";
import { findAgent, isReadOnly, makeReadOnly, rulesUnder } from "./rules.ts";
import { type ForkPlan, spawnFork } from "./spawn.ts";

const say = loadPhrases(contextText);
/** Providers cache no shorter prefix. */
const LEAST_CACHED_TOKENS = 1024;

export interface ForkRequest extends Task {
  /** What the user typed. It names the fork, in place of the prompt. */
  title?: string;
  context?: "compact" | "full" | "fresh";
  agent?: string;
  model?: string;
  background?: boolean;
  /** It may change nothing. */
  readOnly?: boolean;
  /** Why it gets a briefing even if the full context is wanted. */
  notFullBecause?: string;
}

/** All that a fork on one model is told, and the agent that goes with it. */
export interface Brief {
  plan: Pick<ForkPlan, "agent" | "model" | "context" | "inherit" | "cacheGroup">;
  turn: Turn;
  notes: string[];
  /** The same, with the files as they are now. */
  reload(): Promise<Brief>;
}

export type Briefer = (model: ModelRef) => Promise<Brief>;

function once<T>(compute: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= compute());
}

/** What a fork is told of its chat, and what follows from that. */
interface Background extends Pick<ForkPlan, "agent" | "context" | "inherit"> {
  rules: Rule[];
  shared: string[];
  own: string[];
  files: PreloadedFiles;
  /** Reads the files again. */
  load(): Promise<PreloadedFiles>;
}

/** As a briefing, or not at all. Its agent's rules may be stricter than the parent's, so they decide what it is shown. */
async function prepareBriefed(
  app: App,
  caller: Caller,
  request: ForkRequest,
  signal?: AbortSignal,
): Promise<Background> {
  const { agent = app.options.agent, prompt, title = "" } = request;
  const rules = await rulesUnder(app, caller.rules, agent);
  const chat = request.context === "fresh" ? undefined : await readChatFor(app, caller, rules);
  const narrowed = chat ? narrowFiles(app, chat, request.files ?? []) : { files: request.files, notes: [] };
  const load = async (signal?: AbortSignal): Promise<PreloadedFiles> => {
    const loaded = await preloadFiles(app, { prompt, files: narrowed.files }, rules, { signal });
    return { ...loaded, notes: [...narrowed.notes, ...loaded.notes] };
  };
  const files = await load(signal);
  const told = chat ? await briefOn(app, caller, chat, `${title}\n${prompt}`, files.reads) : { shared: [], own: [] };
  return { ...told, agent, context: chat ? "compact" : "none", rules, files, load };
}

/** Checks the agent and reads the files. The function it returns briefs a fork for each model given to it. */
export async function prepareBriefs(
  app: App,
  caller: Caller,
  request: ForkRequest,
  signal?: AbortSignal,
): Promise<Briefer> {
  const wantsFull = (request.context ?? app.options.context) === "full";
  const briefed = once(() => prepareBriefed(app, caller, request, signal));
  const load = (signal?: AbortSignal): Promise<PreloadedFiles> => preloadFiles(app, request, caller.rules, { signal });
  const obstacle =
    (request.agent ?? caller.agent) === caller.agent ? request.notFullBecause : "it runs as another agent";
  const fullFiles = wantsFull && !obstacle ? await load(signal) : undefined;
  if (!fullFiles) await briefed();
  // An agent that is asked for by name brings its model, as it does to the host's own subagents.
  const ownModel = request.agent && !request.model ? (await findAgent(app, request.agent)).agent.model : undefined;
  const source = { model: caller.model, liveContext: once(() => caller.liveContext()) };

  const choose = async (model: ModelRef): Promise<Background & { reason?: string }> => {
    if (!fullFiles) return { ...(await briefed()), reason: wantsFull ? obstacle : undefined };
    const { live, reason } = await fitLiveContext(
      app,
      source,
      model,
      estimateTokens([request.prompt], fullFiles.reads),
    );
    if (!live) return { ...(await briefed()), reason };
    const { agent, rules } = caller;
    const inherit = { from: caller, context: live };
    return { agent, rules, context: "full", inherit, shared: [say("full")], own: [], files: fullFiles, load };
  };

  return async (usual) => {
    const model = ownModel ?? usual;
    const [background, attached] = await Promise.all([choose(model), fitAttachments(app, request, model)]);
    const { agent, context, inherit, reason } = background;
    const limits = request.readOnly || isReadOnly(background.rules) ? [say("read-only")] : [];
    const withFiles = ({ reads, hidden, notes }: PreloadedFiles): Brief => ({
      plan: { agent, model, context, inherit, cacheGroup: caller.session.id },
      turn: {
        agent,
        model,
        shared: { hidden: [...background.shared, loadPhrases(forkText)("role"), ...limits], reads },
        hidden: [...background.own, ...hidden, ...attached.hidden],
        text: request.prompt,
        attachments: attached.attachments,
      },
      notes: [...(reason ? [`context: compact, not full, because ${reason}`] : []), ...notes, ...attached.notes],
      reload: async () => withFiles(await background.load()),
    });
    return withFiles(background.files);
  };
}

/**
 * A fork cannot know whether others will start with it. Where the prefix is too small to wait for, it keeps only a
 * briefing that outweighs the files, since forks that start together often have different ones.
 */
function assign(fork: Fork, { turn, notes }: Brief): Assignment {
  const { hidden = [], reads = [] } = turn.shared ?? {};
  const [common, files] = [estimateTokens(hidden), estimateTokens([], reads)];
  if (findPrefix(fork, turn)) return { turn, notes };
  if (fork.record.context === "full" || common + files < LEAST_CACHED_TOKENS)
    return { notes, turn: { ...turn, shared: undefined, hidden: [...hidden, ...(turn.hidden ?? [])], reads } };
  return { notes, turn: files < common ? { ...turn, shared: { hidden, reads: [] }, reads } : turn };
}

/** Starts a fork in the user's own tree. Everything that can be refused is checked before its session exists. */
export function startFork(app: App, invocation: Invocation, request: ForkRequest, briefer?: Briefer): Promise<Run> {
  const { caller, signal } = invocation;
  const { background, model } = request;
  const task = request.title || request.prompt;
  const open = async (): Promise<Opening> => {
    const briefFor = briefer ?? (await prepareBriefs(app, caller, request, signal));
    const brief = await briefFor(pickModel(caller.model, model));
    signal?.throwIfAborted();
    const extra = { background, readOnly: request.readOnly };
    const ceiling = request.readOnly ? makeReadOnly(caller.rules) : caller.rules;
    const fork = await spawnFork(app, caller, { ...brief.plan, kind: "fork", task, ceiling, extra });
    const refresh = async (): Promise<Assignment> => assign(fork, await brief.reload());
    return { fork, ...assign(fork, brief), refresh };
  };
  return launch(app, { ...controlsOf(app, invocation, request), kind: "fork", task, model, open });
}
