// What `/fork` and `/race` have in common.

import type { App } from "../fork/app.ts";
import { assertMayFork } from "../fork/start/admit.ts";
import type { CommandInput } from "../host/extension.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { type FlagSpec, type ParsedCommand, parseOrExplain } from "./flags.ts";

const LONGEST_TIMEOUT_SECONDS = 86_400;

export const SHARED_FLAGS: FlagSpec = { full: { names: ["--full"] }, background: { names: ["--bg", "--background"] } };

export async function parseTask(app: App, input: CommandInput, usage: string, spec: FlagSpec): Promise<ParsedCommand> {
  const parsed = parseOrExplain(usage, input.text, spec);
  if (!parsed.rest) throw new Refusal(`Usage: ${usage}`);
  if (app.blocked) throw new Refusal(app.blocked);
  await assertMayFork(app, input.sessionID);
  return parsed;
}

export function readSeconds(value: string | true | undefined): number | undefined {
  if (typeof value !== "string") return undefined;
  const seconds = /^\d+(\.\d+)?s?$/.test(value) ? Number.parseFloat(value) : 0;
  if (seconds > 0 && seconds <= LONGEST_TIMEOUT_SECONDS) return seconds;
  throw new Refusal(
    `--timeout needs a number of seconds, up to ${LONGEST_TIMEOUT_SECONDS}, not "${oneLine(value, 40)}".`,
  );
}

export async function assertInRepo({ host }: App): Promise<void> {
  await (await import("../workspace/repo.ts")).openRepo(host.directory);
}

/** Loads the code for races and readies `count` folders, while the agent writes its call. */
export function prepareFolders(
  app: App,
  sessionID: string,
  count: number,
  testCommand = app.options.race.testCommand,
): void {
  Promise.all([import("../race/prepare.ts"), import("../race/start.ts"), import("../race/announce.ts")])
    .then(([{ prepareAhead }]) => prepareAhead(app, sessionID, count, testCommand !== undefined))
    // Whatever fails here fails again, and is reported, when the call comes.
    .catch(() => {});
}
