import type { Turns } from "./turns.ts";

/** What attempts' environments share in one process. Get it with `app.registry.part`. */
export class EnvironmentState {
  /** By the root of the user's tree. */
  readonly turns = new Map<string, Turns>();
  /** By directory: when OpenCode's instance there is let go. */
  readonly idleTimers = new Map<string, NodeJS.Timeout>();
  /** The sandbox is tried once, and the user is told once if it does not hold. */
  sandboxProblem?: Promise<string | undefined>;
  toldOfSandbox = false;
}
