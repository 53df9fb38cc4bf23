import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { Turn } from "../../host/host.ts";
import type { Caller, ModelRef } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { App } from "../app.ts";
import type { Assignment, Run } from "../run/run.ts";
import type { Fork } from "../store/record.ts";
import { describeProgress } from "../view.ts";
import { type Invocation, pickModel } from "./admit.ts";
import {
  type Context,
  ContextSource,
  fitAttachments,
  type PreloadedFiles,
  preloadFiles,
  type Task,
} from "./briefing.ts";
import { type Launch, launch, type Opening } from "./launch.ts";
import { estimateTokens, findPrefix } from "./prefixes.ts";
import { type ForkPlan, rulesUnder, spawnFork } from "./spawn.ts";

const say = loadPhrases(forkText);
/** Providers cache no shorter prefix. */
const LEAST_CACHED_TOKENS = 1024;

export interface ForkRequest extends Task {
  /** What the user typed. It names the fork, in place of the prompt. */
  title?: string;
  context?: "compact" | "full" | "fresh";
  agent?: string;
  model?: string;
  background?: boolean;
}

/** A fork in the background outlives its call: it is not stopped with it, and shows no progress on it. */
export function controlsOf(invocation: Invocation, request: ForkRequest): Pick<Launch, "invocation" | "onChange"> {
  if (request.background) return { invocation: { ...invocation, signal: undefined } };
  return { invocation, onChange: (view) => invocation.progress?.(describeProgress(view)) };
}

/** All that a fork on one model is told, and the agent that goes with it. */
export interface Brief {
  plan: Pick<ForkPlan, "agent" | "model" | "context" | "inherit" | "cacheGroup">;
  turn: Turn;
  notes: string[];
  /** The same, with the files as they are now. */
  reload(): Promise<Brief>;
}

/** Checks the agent and reads the files. The function it returns briefs a fork for each model given to it. */
export async function prepareBriefs(
  app: App,
  caller: Caller,
  request: ForkRequest,
  signal?: AbortSignal,
): Promise<(model: ModelRef) => Promise<Brief>> {
  const wanted = request.context === "fresh" ? "compact" : (request.context ?? app.options.context);
  // A compact fork runs as another agent, whose `read` rules may be stricter than the parent's.
  const load = async (mode: Context["mode"], signal?: AbortSignal): Promise<PreloadedFiles> => {
    const rules = mode === "full" ? caller.rules : await rulesUnder(app, caller.rules, app.options.agent);
    return preloadFiles(app, request, rules, { signal });
  };
  const loaded: Partial<Record<Context["mode"], Promise<PreloadedFiles>>> = {};
  const filesFor = (mode: Context["mode"]): Promise<PreloadedFiles> => (loaded[mode] ??= load(mode, signal));
  const taskTokens = estimateTokens([request.prompt], (await filesFor(wanted)).reads);
  const source = ContextSource.of(app, caller);
  return async (model) => {
    const context = await source.choose(wanted, model, taskTokens);
    const [files, attached] = await Promise.all([filesFor(context.mode), fitAttachments(app, request, model)]);
    const full = context.mode === "full";
    const agent = full ? caller.agent : app.options.agent;
    const inherit = full ? { from: caller, context: context.live } : undefined;
    const withFiles = ({ reads, hidden, notes }: PreloadedFiles): Brief => ({
      plan: { agent, model, context: context.mode, inherit, cacheGroup: caller.session.id },
      turn: {
        agent,
        model,
        shared: { hidden: [full ? say("full") : context.digest, say("role")], reads },
        hidden: [...hidden, ...attached.hidden],
        text: request.prompt,
        attachments: attached.attachments,
      },
      notes: [...(!full && context.note ? [context.note] : []), ...notes, ...attached.notes],
      reload: async () => withFiles(await load(context.mode)),
    });
    return withFiles(files);
  };
}

/**
 * A fork cannot know whether others will start with it. Where the prefix is too small to wait for, it keeps only a
 * digest that outweighs the files, since forks that start together often have different ones.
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
export function startFork(app: App, invocation: Invocation, request: ForkRequest): Promise<Run> {
  const { caller, signal } = invocation;
  const { background, model } = request;
  const task = request.title || request.prompt;
  const open = async (): Promise<Opening> => {
    const briefFor = await prepareBriefs(app, caller, request, signal);
    const brief = await briefFor(pickModel(caller.model, model));
    signal?.throwIfAborted();
    const extra = { background };
    const fork = await spawnFork(app, caller, { ...brief.plan, kind: "fork", task, ceiling: caller.rules, extra });
    const refresh = async (): Promise<Assignment> => assign(fork, await brief.reload());
    return { fork, ...assign(fork, brief), refresh };
  };
  return launch(app, { ...controlsOf(invocation, request), kind: "fork", task, model, open });
}
