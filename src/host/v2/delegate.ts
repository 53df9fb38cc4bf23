// The host lets no child session delegate unless the user's config says so, and a plugin can neither read nor change
// that config. A fork is a child, and must be able to delegate, so where the host refuses one, we do it.
import type { Info, ToolContext } from "@opencode/plugin/promise/tool";
import hostText from "../../../prompts/host.md" with { type: "text" };
import { messageOf, Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { Host } from "../host.ts";
import { sourceOf } from "../marks.ts";
import { modelName, parseModel } from "../models.ts";
import { toModelRef, toRawModel } from "../sessions.ts";
import type { ModelRef } from "../types.ts";
import type { Context } from "./api.ts";
import { askFor } from "./ask.ts";
import type { Adapter } from "./state.ts";

const say = loadPhrases(hostText);
const DEFAULT_LIMIT = 1;

type Delegation = { agent: string; description: string; prompt: string; model?: string; sessionID?: string };

function limitIn(error: unknown): number | undefined {
  const limit = /^Subagent depth limit reached \((\d+)\)/.exec(messageOf(error))?.[1];
  return limit === undefined ? undefined : Number(limit);
}

/** The host's tool checks the depth first and the agent next, so a call that names no agent starts nothing. */
export async function findDepthLimit(context: Context, sessionID: string): Promise<number> {
  const tool = (await context.tool.list()).find(({ id }) => id === "subagent");
  if (!tool) return DEFAULT_LIMIT;
  const call = { sessionID, signal: new AbortController().signal, progress: async () => {} } as unknown as ToolContext;
  const refusal = await tool.execute({ agent: "", description: "", prompt: "" }, call).catch(messageOf);
  return limitIn(refusal) ?? Number.POSITIVE_INFINITY;
}

async function parseChoice(host: Host, choice: string): Promise<ModelRef> {
  const [name = "", variant] = choice.split("#");
  if (!(await host.models()).some((model) => modelName(model) === name))
    throw new Refusal(say("subagent-model", { model: choice }), "not-found");
  return { ...parseModel(name), variant };
}

async function delegate(adapter: Adapter, input: Delegation, call: ToolContext): ReturnType<Info["execute"]> {
  const { host, context } = adapter;
  const { sessionID: parentID, signal } = call;
  const { agent } = input;
  const found = (await context.agent.list()).data.find(({ id, mode }) => id === agent && mode !== "primary");
  if (!found) throw new Refusal(say("subagent-unknown", { agent }), "not-found");
  await askFor(adapter, call, { action: "subagent", resources: [agent], save: [agent] });
  const earlier = input.sessionID ? await host.session(input.sessionID) : undefined;
  if (input.sessionID && earlier?.parentID !== parentID)
    throw new Refusal(say("subagent-foreign", { id: input.sessionID }), "denied");

  const chosen = input.model ? await parseChoice(host, input.model) : undefined;
  const usual = earlier?.agent === agent ? earlier.model : found.model && toModelRef(found.model);
  const model = chosen ?? usual ?? (await host.caller(parentID)).model;
  signal.throwIfAborted();
  const { id } =
    earlier ?? (await context.session.create({ parentID, title: input.description, agent, model: toRawModel(model) }));
  await call.progress({ sessionID: id, status: "running" });
  const stop = (): void => void host.interrupt(id).catch(() => {});
  signal.addEventListener("abort", stop);
  const text = earlier ? input.prompt : `${say("subagent-opening")}\n${input.prompt}`;
  const outcome = await host.run(id, { agent, model, text }).finally(() => signal.removeEventListener("abort", stop));
  if (outcome.kind !== "answered") throw new Error(say("subagent-failed", { id, cause: outcome.cause }));
  const metadata = { sessionID: id, status: "completed" };
  const content = say("subagent-result", { id, text: outcome.text });
  return { output: { ...metadata, output: outcome.text }, content, metadata };
}

/** One level more, for a fork of a chat alone: not for its subagents, and not past a limit that the user raised. */
async function mayGoDeeper(host: Host, sessionID: string): Promise<boolean> {
  const session = await host.session(sessionID);
  const source = sourceOf(session?.stored);
  return source !== undefined && source === session?.parentID && !(await host.session(source))?.parentID;
}

export function letForksDelegate(adapter: Adapter, execute: Info["execute"]): Info["execute"] {
  return (input, call) =>
    execute(input, call).catch(async (error: unknown) => {
      if (limitIn(error) !== DEFAULT_LIMIT || !(await mayGoDeeper(adapter.host, call.sessionID))) throw error;
      return delegate(adapter, input as Delegation, call);
    });
}
