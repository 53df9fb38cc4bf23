// What `/fork` and `/race` have in common.

import type { App } from "../fork/app.ts";
import { assertMayFork } from "../fork/start/admit.ts";
import type { CommandInput } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import * as seconds from "../util/seconds.ts";
import { type FlagSpec, type ParsedCommand, parseOrExplain } from "./flags.ts";
import type { TypedFlags } from "./typed-flags.ts";

export const SHARED_FLAGS: FlagSpec = {
  full: { names: ["--full"] },
  fresh: { names: ["--fresh"] },
  background: { names: ["--bg", "--background"] },
};

export async function parseTask(app: App, input: CommandInput, usage: string, spec: FlagSpec): Promise<ParsedCommand> {
  const parsed = parseOrExplain(usage, input.text, spec);
  if (!parsed.rest) throw new Refusal(`Usage: ${usage}`, "invalid");
  if (app.blocked) throw new Refusal(app.blocked, "invalid");
  await assertMayFork(app, input.sessionID);
  return parsed;
}

export function readContext({ full, fresh }: ParsedCommand["flags"]): Pick<TypedFlags, "context"> {
  if (full && fresh) throw new Refusal("Give --full or --fresh, not both.", "invalid");
  return full || fresh ? { context: full ? "full" : "fresh" } : {};
}

export function readSeconds(value: string | true | undefined): number | undefined {
  return typeof value === "string" ? seconds.readSeconds(value, "--timeout") : undefined;
}

export async function assertInRepo({ host, racesBlocked, registry }: App): Promise<void> {
  if (racesBlocked) throw new Refusal(racesBlocked, "invalid");
  (await import("../race/environment/platform.ts")).assertRacesRunHere();
  await (await import("../workspace/repo.ts")).openRepo(host.directory, registry);
}

/** Loads the code for races and readies `count` folders, while the agent writes its call. */
export function prepareFolders(
  app: App,
  sessionID: string,
  count: number,
  testCommand = app.options.race.testCommand,
): void {
  Promise.all([import("../race/prepare.ts"), import("../race/start.ts")])
    .then(([{ prepareAhead }]) => prepareAhead(app, sessionID, count, testCommand !== undefined))
    // Whatever fails here fails again, and is reported, when the call comes.
    .catch(() => {});
}
