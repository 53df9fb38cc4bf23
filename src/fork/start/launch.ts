// The one way in: every fork's session is made here, and every run of it is admitted and started here.
import type { SpawnRequest } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import { complete } from "../../host/rules.ts";
import type { Caller } from "../../host/types.ts";
import { Refusal } from "../../util/errors.ts";
import { thisProcess } from "../../util/owner.ts";
import { formatUsd, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { type ForkKind, KINDS } from "../kinds.ts";
import { type Assignment, Run, type RunOptions } from "../run/run.ts";
import type { LimitCheck } from "../run/spend.ts";
import { lineageOf } from "../store/lineage.ts";
import { type Fork, type ForkRecord, type Origin, RECORD_VERSION, readRecord } from "../store/record.ts";
import { NO_USAGE } from "../view.ts";
import { fitToWorktree } from "../worktree.ts";
import { type Admission, admit, type Invocation } from "./admit.ts";
import { rulesUnder, withoutUnusableTools } from "./rules.ts";

export interface ForkPlan
  extends Pick<ForkRecord, "kind" | "task" | "agent" | "model" | "context" | "ceiling">,
    Pick<SpawnRequest, "inherit" | "cacheGroup"> {
  /** In place of its kind's. */
  title?: string;
  directory?: string;
  extra?: Partial<ForkRecord>;
}

/** A fork's session, new or readied again, and what it is sent. */
export interface Opening extends Assignment {
  fork: Fork;
}

export interface Launch extends Pick<RunOptions, "onChange"> {
  kind: ForkKind;
  invocation: Invocation;
  task: string;
  /** A model other than the usual one. It is known to exist by the time `open` is called. */
  model?: string;
  /** For the forks of a race, which is admitted as a whole. `limit` is the race's own budget. */
  within?: { admission: Admission; limit: LimitCheck };
  /** Set if the caller had it admitted already. */
  admission?: Admission;
  open(): Promise<Opening>;
}

/** What the user does by hand belongs to no turn, and is undone with those that came before it. */
export function originOf({ session, request }: Caller): Origin {
  return { chat: session.id, time: request?.time ?? Date.now() };
}

export function newRecord(caller: Caller, plan: ForkPlan): ForkRecord {
  const { kind, agent, model, context } = plan;
  return {
    version: RECORD_VERSION,
    kind,
    source: caller.session.id,
    task: oneLine(plan.task),
    agent,
    model,
    context,
    ceiling: complete(plan.ceiling),
    status: "running",
    owner: thisProcess(),
    createdAt: Date.now(),
    elapsedMs: 0,
    usage: NO_USAGE,
    tried: readRecord(caller.session)?.tried ?? [],
    origins: KINDS[kind].parentSees ? [originOf(caller)] : undefined,
    ...plan.extra,
  };
}

function describeCache(caller: Caller, { cacheGroup, inherit, model }: ForkPlan): Fork["cache"] {
  if (!cacheGroup) return undefined;
  // A tool call has just come from a request that sent this context.
  const isCached = caller.request !== undefined && modelName(model) === modelName(caller.model);
  const { tokens = 0, through = "" } = inherit?.context ?? {};
  return { group: `${cacheGroup}:${through}`, uncachedTokens: isCached ? 0 : tokens };
}

export async function spawnFork(app: App, caller: Caller, plan: ForkPlan): Promise<Fork> {
  const { agent, model, inherit, cacheGroup, directory = caller.session.directory } = plan;
  const record = newRecord(caller, { ...plan, ceiling: withoutUnusableTools(plan.ceiling, plan.context) });
  // The ceiling already holds the parent agent's rules, along with what its session added to them.
  const own = agent === caller.agent ? record.ceiling : await rulesUnder(app, record.ceiling, agent, caller);
  const rules = await fitToWorktree(app.host, own, record.worktree);
  const title = `${plan.title ?? KINDS[plan.kind].title}: ${oneLine(plan.task, 60)}`;
  const request = { parentID: caller.session.id, title, directory, agent, model, inherit, cacheGroup, rules };
  const session = await app.host.spawn({ ...request, stored: record });
  await lineageOf(app, session.id, session);
  return { record, session, cache: describeCache(caller, plan) };
}

/** A fork in the background outlives its call: it is not stopped with it, and shows no progress on it. */
export function controlsOf(
  app: App,
  invocation: Invocation,
  background = false,
): Pick<Launch, "invocation" | "onChange"> {
  if (background) return { invocation: { ...invocation, signal: undefined } };
  return { invocation, onChange: (view) => invocation.progress?.(app.format.progress(view)) };
}

export function assertWithinBudget({ options }: App, { session, record }: Fork): void {
  const budget = KINDS[record.kind].budget?.(options);
  if (budget === undefined || record.usage.cost < budget) return;
  const message = `${session.id} has spent ${formatUsd(record.usage.cost)} of its budget of ${formatUsd(budget)}.`;
  throw new Refusal(message, "over-limit");
}

/** The run that this returns may still be waiting for its place in the queue. */
export async function launch(app: App, request: Launch): Promise<Run> {
  const { kind, invocation, task, model, within, onChange } = request;
  const application = { permission: KINDS[kind].permission, task, models: [model] };
  const { spending, notes } = within?.admission ?? request.admission ?? (await admit(app, invocation, application));
  const { fork, ...assignment } = await request.open();
  assertWithinBudget(app, fork);
  const reachedLimit: LimitCheck = () => within?.limit() ?? spending();
  return new Run(app, fork, assignment, {
    signal: invocation.signal,
    onChange,
    reachedLimit,
    notes: within ? [] : notes,
  });
}
