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
