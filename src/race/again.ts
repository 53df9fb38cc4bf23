// What every later round of a race does first: a follow-up, a refine or a check.

import type { App } from "../fork/app.ts";
import { type Application, admit, type Invocation } from "../fork/start/admit.ts";
import type { Snapshot } from "../workspace/index.ts";
import { authorizeCommands } from "./authority.ts";
import { assertAtRest, type Located, loadRace } from "./find.ts";
import { snapshotFor } from "./ground.ts";
import type { RaceSetup } from "./running.ts";
import type { TypedOptions } from "./start.ts";

export interface LaterRound extends Application, Pick<TypedOptions, "typedTestCommand" | "testTimeoutSeconds"> {
  /** Completes "… when it has ended". */
  retry: string;
  background?: boolean;
}

/** Admits the round under the calling chat's rules. Its ground is the user's tree as it is now. */
export async function admitLaterRound(
  app: App,
  invocation: Invocation,
  { repo, race: asked }: Located,
  round: LaterRound,
): Promise<{ setup: RaceSetup; now: Snapshot }> {
  const { typedTestCommand, retry, background = false } = round;
  assertAtRest(app, asked, retry);
  const admission = await admit(app, invocation, round);
  const terms = {
    testCommand: typedTestCommand ?? asked.testCommand ?? app.options.race.testCommand,
    testTimeoutSeconds: round.testTimeoutSeconds ?? asked.testTimeoutSeconds,
    goal: asked.goal,
  };
  const { commands } = await authorizeCommands(app, repo, invocation, terms, [typedTestCommand]);
  // The user may have taken a while to answer.
  const [race, now] = await Promise.all([loadRace(app, repo, asked.id), snapshotFor(app, repo, invocation.caller)]);
  assertAtRest(app, race, retry);
  const { commit: ground, withheld } = now;
  return { setup: { repo, race, invocation, admission, commands, ground, withheld, background }, now };
}
