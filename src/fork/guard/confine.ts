// Holds a fork's subagents, a change of its agent, and an attempt's paths to what its parent allows.
import type { PromptStart, ToolStart } from "../../host/extension.ts";
import { stricter } from "../../host/rules.ts";
import { Refusal } from "../../util/errors.ts";
import type { App } from "../app.ts";
import { rulesUnder } from "../start/rules.ts";
import type { Lineage } from "../store/lineage.ts";
import type { Fork } from "../store/record.ts";
import { fitToWorktree, type WorktreeRoots } from "../worktree.ts";

/** The host passes a subagent its parent's denials alone: no asks, and nothing of the parent agent's. */
export async function confineSubagent(
  { host }: App,
  { sessionID, agent }: PromptStart,
  { parentID = "", fork }: Lineage,
): Promise<void> {
  const [session, parent, agentRules] = await Promise.all([
    host.session(sessionID),
    host.session(parentID),
    host.agentRules(agent),
  ]);
  if (!session || !parent || !agentRules)
    throw new Refusal("The rules of this subagent's fork could not be read.", "unreadable");
  const rules = stricter(parent.rules, [...agentRules, ...host.ownRules(session, parent)]);
  await host.restrict(sessionID, await fitToWorktree(host, rules, fork?.worktree));
}

/** A fork's rules override its agent's, so they are worked out again when a user switches the agent in mid-run. */
export async function followAgent(app: App, { session, record }: Fork, agent: string): Promise<void> {
  if (record.agent === agent) return;
  const { rules = record.ceiling } = (await app.host.session(session.id)) ?? {};
  const own = await rulesUnder(app, rules, agent);
  await app.host.restrict(session.id, await fitToWorktree(app.host, own, record.worktree));
  record.agent = agent;
}

export async function confinePaths({ host }: App, { rewritePaths }: ToolStart, worktree: WorktreeRoots): Promise<void> {
  const { findLoadedPatterns, nameLoadedFile, redirect } = await import("./worktree-rules.ts");
  const loaded = findLoadedPatterns(host, worktree);
  rewritePaths((file) => nameLoadedFile(host, redirect(file, host.directory, worktree), worktree, loaded));
}
