// OpenCode keeps an instance, with its MCP and language servers, for each worktree that a session has run in.
import path from "node:path";
import type { App } from "../fork/app.ts";
import type { Repo } from "../workspace/index.ts";

const IDLE_MS = 10 * 60_000;

/** By directory: when the instance there is let go. */
class IdleTimers extends Map<string, NodeJS.Timeout> {}

export function holdInstance({ registry }: App, directory: string): void {
  clearTimeout(registry.part(IdleTimers).get(directory));
}

async function releaseInstance(app: App, directory: string): Promise<void> {
  holdInstance(app, directory);
  // One that will not close costs memory, and no work.
  await app.host.release(directory).catch(() => {});
}

export function releaseInstanceIn(app: App, repo: Repo, root: string): Promise<void> {
  return releaseInstance(app, path.join(root, repo.prefix));
}

/** The next race starts much sooner in an instance that is still up. */
export function releaseWhenIdle(app: App, directory: string, idleMs = IDLE_MS): void {
  holdInstance(app, directory);
  const timer = setTimeout(() => void releaseInstance(app, directory), idleMs).unref();
  app.registry.part(IdleTimers).set(directory, timer);
}
