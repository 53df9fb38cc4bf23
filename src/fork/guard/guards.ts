// What holds a fork and its subagents to their parent's limits, checked as each prompt and tool call begins.
// Every chat passes through here, so what only a fork needs loads on first use.
import forkText from "../../../prompts/fork.md" with { type: "text" };
import type { PromptStart, ToolStart } from "../../host/extension.ts";
import { Refusal } from "../../util/errors.ts";
import { loadPhrases } from "../../util/prompts.ts";
import type { App } from "../app.ts";
import { KINDS } from "../kinds.ts";
import type { Run } from "../run/run.ts";
import { type Lineage, lineageOf } from "../store/lineage.ts";

const say = loadPhrases(forkText);

async function readLineage(app: App, sessionID: string): Promise<Lineage> {
  const lineage = await lineageOf(app, sessionID);
  if (lineage.unreadable) throw new Refusal(lineage.unreadable, "unreadable");
  return lineage;
}

/** Returns the run that the prompt belongs to, if it is addressed to a fork. `adopted` says that the user began it. */
export async function guardPrompt(app: App, prompt: PromptStart): Promise<{ run: Run; adopted: boolean } | undefined> {
  const lineage = await readLineage(app, prompt.sessionID);
  if (!lineage.fork) return undefined;
  const { id, worktree } = lineage.fork;
  const run = app.registry.runs.get(id);
  if (id === prompt.sessionID) {
    if (run?.conversation.claim()) return { run, adopted: false };
    return (await import("../start/follow-up.ts")).adoptTurn(app, prompt, lineage.fork);
  }
  if (worktree && !run) throw new Refusal("This attempt has ended, and its worktree may be another's now.", "conflict");
  // A subagent from an earlier run is not announced again.
  run?.watch.sessions.add(prompt.sessionID);
  await (await import("./confine.ts")).confineSubagent(app, prompt, lineage);
  return undefined;
}

/** A host may wake a session with no prompt, as after a restart. Nothing would watch or limit that turn of a fork's. */
export async function guardStep(app: App, sessionID: string): Promise<void> {
  const { fork } = await readLineage(app, sessionID);
  const watch = fork && app.registry.runs.get(fork.id)?.watch;
  if (fork && (!watch || watch.halted))
    throw new Refusal("This fork has ended. Send it a follow-up to go on.", "conflict");
}

/** The host reports this refusal as any tool's error, which no result would name. */
async function guardReading(app: App, forkID: string, command: string): Promise<void> {
  try {
    (await import("./read-only.ts")).assertOnlyReads(command);
  } catch (error) {
    app.registry.runs.get(forkID)?.watch.seen.refuse({ description: `bash: ${command}`, by: "rule" });
    throw error;
  }
}

export async function guardTool(app: App, call: ToolStart): Promise<void> {
  const { host } = app;
  const { sessionID, delegation, escapes } = call;
  const { fork, depth } = await readLineage(app, sessionID);
  // The host's own limit is raised by one, for forks alone.
  const limit = delegation && !fork ? await host.depthLimit(sessionID) : Number.POSITIVE_INFINITY;
  if (depth >= limit) throw new Refusal(say("depth-limit", { limit }), "denied");
  if (!fork) return;
  if (KINDS[fork.kind].refusesTools) throw new Refusal(say("no-tools"), "denied");
  if (fork.readOnly && call.command !== undefined) await guardReading(app, fork.id, call.command);
  if (escapes) throw new Refusal(say("no-escape"), "denied");
  if (delegation?.resumes) {
    const target = await lineageOf(app, delegation.resumes);
    const exists = target.parentID !== undefined || (await host.session(delegation.resumes)) !== undefined;
    if (exists && target.parentID !== sessionID) throw new Refusal(say("foreign-session"), "denied");
  }
  if (fork.worktree) await (await import("./confine.ts")).confinePaths(app, call, fork.worktree);
}
