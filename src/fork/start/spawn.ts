import type { SpawnRequest } from "../../host/host.ts";
import { modelName } from "../../host/models.ts";
import { complete } from "../../host/rules.ts";
import type { Caller } from "../../host/types.ts";
import { thisProcess } from "../../util/owner.ts";
import { oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { KINDS } from "../kinds.ts";
import { lineageOf } from "../store/lineage.ts";
import { type Fork, type ForkRecord, type Origin, RECORD_VERSION, readRecord } from "../store/record.ts";
import { NO_USAGE } from "../view.ts";
import { fitToWorktree } from "../worktree.ts";
import { rulesUnder, withoutUnusableTools } from "./rules.ts";

export interface ForkPlan extends Pick<ForkRecord, "kind" | "agent" | "model" | "context" | "ceiling"> {
  task: string;
  /** In place of its kind's. */
  title?: string;
  directory?: string;
  inherit?: SpawnRequest["inherit"];
  cacheGroup?: string;
  extra?: Partial<ForkRecord>;
}

/** What the user does by hand belongs to no turn, and is undone with those that came before it. */
export function originOf({ session, request }: Caller): Origin {
  return { chat: session.id, time: request?.time ?? Date.now() };
}

function describeCache(caller: Caller, { cacheGroup, inherit, model }: ForkPlan): Fork["cache"] {
  if (!cacheGroup) return undefined;
  // A tool call has just come from a request that sent this context.
  const isCached = caller.request !== undefined && modelName(model) === modelName(caller.model);
  const { tokens = 0, through = "" } = inherit?.context ?? {};
  return { group: `${cacheGroup}:${through}`, uncachedTokens: isCached ? 0 : tokens };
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

export async function spawnFork(app: App, caller: Caller, plan: ForkPlan): Promise<Fork> {
  const { agent, model, inherit, cacheGroup, directory = caller.session.directory } = plan;
  const record = newRecord(caller, { ...plan, ceiling: withoutUnusableTools(plan.ceiling, plan.context) });
  // The ceiling already holds the parent agent's rules, along with what its session added to them.
  const own = agent === caller.agent ? record.ceiling : await rulesUnder(app, record.ceiling, agent);
  const rules = await fitToWorktree(app.host, own, record.worktree);
  const title = `${plan.title ?? KINDS[plan.kind].title}: ${oneLine(plan.task, 60)}`;
  const parentID = caller.session.id;
  const session = await app.host.spawn({
    parentID,
    title,
    directory,
    agent,
    model,
    inherit,
    cacheGroup,
    rules,
    stored: record,
  });
  await lineageOf(app, session.id, session);
  return { record, session, cache: describeCache(caller, plan) };
}
