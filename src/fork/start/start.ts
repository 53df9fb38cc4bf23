// Starts a new fork: chooses what it is told of its chat, and puts its first message together.

import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { Chat } from "../../context/briefing/index.ts";
import type { Turn } from "../../host/host.ts";
import type { Rule } from "../../host/rules.ts";
import type { Caller, ModelRef } from "../../host/types.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { App } from "../app.ts";
import type { ForkNote } from "../notes.ts";
import { arrangeForCache, estimateTokens } from "../run/prefixes.ts";
import type { Assignment, Run } from "../run/run.ts";
import { type Invocation, pickModel } from "./admit.ts";
import * as briefing from "./briefing.ts";
import { controlsOf, type ForkPlan, launch, type Opening, spawnFork } from "./launch.ts";
import { findAgent, isReadOnly, makeReadOnly, rulesUnder } from "./rules.ts";

const say = loadPhrases(forkText);

export interface ForkRequest extends briefing.Task {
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
  notes: ForkNote[];
  /** The same, with the files as they are now. */
  reload(): Promise<Brief>;
}

export type Briefer = (model: ModelRef) => Promise<Brief>;

/** What a fork is told of its chat, and what follows from that. */
interface Background extends Pick<ForkPlan, "agent" | "context" | "inherit"> {
  rules: Rule[];
  shared: string[];
  own: string[];
  /** The files that it asks for, and what was read of them. */
  task: briefing.Task;
  files: briefing.PreloadedFiles;
  notes: ForkNote[];
}

/** As a briefing, or not at all. Its agent's rules may be stricter than the parent's, so they decide what it is shown. */
async function writeBackground(
  app: App,
  caller: Caller,
  request: ForkRequest,
  signal?: AbortSignal,
): Promise<Background> {
  const { agent = app.options.agent, prompt, title = "" } = request;
  const rules = await rulesUnder(app, caller.rules, agent, caller);
  const read = (): Promise<Chat> => briefing.readChatFor(app, caller, rules);
  const chat = request.context !== "fresh" && (await app.registry.once(caller, `chat for ${agent}`, read));
  const { files: named, notes = [] } = chat ? briefing.narrowFiles(app, chat, request.files) : { files: request.files };
  const task = { prompt, files: named };
  const files = await briefing.preloadFiles(app, task, rules, { signal });
  const told = chat && (await briefing.briefOn(app, caller, chat, `${title}\n${prompt}`, files.reads));
  return { shared: [], own: [], ...told, agent, context: chat ? "compact" : "none", rules, task, files, notes };
}

async function writeBrief(
  app: App,
  caller: Caller,
  request: ForkRequest,
  model: ModelRef,
  background: Background,
): Promise<Brief> {
  const { agent, context, inherit, rules, files } = background;
  const attached = await briefing.fitAttachments(app, request, model);
  const limits = request.readOnly || isReadOnly(rules) ? [say("read-only")] : [];
  return {
    plan: { agent, model, context, inherit, cacheGroup: caller.session.id },
    turn: {
      agent,
      model,
      shared: { hidden: [...background.shared, say("role"), ...limits], reads: files.reads },
      hidden: [...background.own, ...files.hidden, ...attached.hidden],
      text: request.prompt,
      attachments: attached.attachments,
    },
    notes: [...background.notes, ...files.notes, ...attached.notes],
    async reload() {
      const files = await briefing.preloadFiles(app, background.task, rules);
      return writeBrief(app, caller, request, model, { ...background, files });
    },
  };
}

/** Checks the agent and reads the files. The function it returns briefs a fork for each model given to it. */
export async function prepareBriefs(
  app: App,
  caller: Caller,
  request: ForkRequest,
  signal?: AbortSignal,
): Promise<Briefer> {
  const { agent, rules } = caller;
  const wantsFull = (request.context ?? app.options.context) === "full";
  const obstacle = (request.agent ?? agent) === agent ? request.notFullBecause : "it runs as another agent";
  const files = wantsFull && !obstacle && (await briefing.preloadFiles(app, request, rules, { signal }));
  let compact = files ? undefined : Promise.resolve(await writeBackground(app, caller, request, signal));
  // An agent that is asked for by name brings its model, as it does to the host's own subagents.
  const named = request.agent ? findAgent(app, await app.host.agents(), request.agent) : undefined;
  const ownModel = request.model ? undefined : named?.model;

  const useCompact = async (cause = ""): Promise<Background> => {
    compact ??= writeBackground(app, caller, request, signal);
    const background = await compact;
    const why: ForkNote[] = wantsFull ? [{ code: "not-full", cause }] : [];
    return { ...background, notes: [...why, ...background.notes] };
  };
  const choose = async (model: ModelRef): Promise<Background> => {
    if (!files) return useCompact(obstacle);
    const tokens = estimateTokens([request.prompt], files.reads);
    const { live, reason } = await briefing.fitLiveContext(app, caller, model, tokens);
    if (!live) return useCompact(reason);
    const inherit = { from: caller, context: live };
    return { agent, rules, context: "full", inherit, shared: [say("full")], own: [], task: request, files, notes: [] };
  };
  return async (model) => writeBrief(app, caller, request, ownModel ?? model, await choose(ownModel ?? model));
}

/** Starts a fork in the user's own tree. Everything that can be refused is checked before its session exists. */
export function startFork(app: App, invocation: Invocation, request: ForkRequest, briefer?: Briefer): Promise<Run> {
  const { caller, signal } = invocation;
  const { background, model, readOnly } = request;
  const task = request.title || request.prompt;
  const open = async (): Promise<Opening> => {
    const briefFor = briefer ?? (await prepareBriefs(app, caller, request, signal));
    const brief = await briefFor(pickModel(caller.model, model));
    signal?.throwIfAborted();
    const ceiling = readOnly ? makeReadOnly(caller.rules) : caller.rules;
    const extra = { background, readOnly };
    const fork = await spawnFork(app, caller, { ...brief.plan, kind: "fork", task, ceiling, extra });
    const assign = ({ turn, notes }: Brief): Assignment => ({ turn: arrangeForCache(fork, turn), notes });
    return { fork, ...assign(brief), refresh: () => brief.reload().then(assign) };
  };
  return launch(app, { ...controlsOf(app, invocation, background), kind: "fork", task, model, open });
}
