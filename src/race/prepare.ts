// After a typed command, worktrees are filled and the host starts in them while the agent still writes its call.
import { setTimeout as delay } from "node:timers/promises";
import type { App } from "../fork/app.ts";
import { openRepo } from "../workspace/index.ts";
import { prepareWorktrees } from "../workspace/pool/acquire.ts";
import { assertRacesRunHere, chooseSandbox, SandboxState } from "./environment/sandbox.ts";
import { findTestCommand } from "./evidence/usual-tests.ts";
import { releaseWhenIdle } from "./instances.ts";
import { snapshotFor } from "./user-tree.ts";

const PATIENCE_MS = 5 * 60_000;

type Release = () => Promise<void>;

async function prepare(app: App, sessionID: string, count: number, tested: boolean): Promise<Release> {
  const { host, options } = app;
  const [repo, caller, { problem }] = await Promise.all([
    openRepo(host.directory, app.registry),
    host.caller(sessionID),
    chooseSandbox(app.registry.part(SandboxState), options.race.sandbox),
  ]);
  // The call will be refused.
  if (problem && options.race.sandbox === "required") return async () => {};
  const { commit, withheld } = await snapshotFor(app, repo, caller);
  const attempts = Math.min(count, options.race.maxConcurrent);
  const testRuns = Number(tested || findTestCommand(app, repo) !== undefined);
  const { directories, release } = await prepareWorktrees(repo, commit, attempts, withheld, testRuns);
  for (const directory of directories) releaseWhenIdle(app, directory);
  await Promise.allSettled(directories.map((directory) => host.warm(directory)));
  return release;
}

/** What the call has not taken by the end of the chat's turn is given back. */
export async function prepareAhead(app: App, sessionID: string, count: number, tested: boolean): Promise<void> {
  assertRacesRunHere();
  const turnEnded = app.registry.untilTurnEnds(sessionID);
  const release = await prepare(app, sessionID, count, tested);
  // A turn that is stopped before its first step ends with no event.
  await Promise.race([turnEnded, delay(PATIENCE_MS, undefined, { ref: false })]);
  await release();
}
