// A typed command stands for the user's consent, and for its flags, in the turn that it starts.
import { flagsSchema, type TypedFlags } from "../commands/typed-flags.ts";
import type { App } from "../fork/app.ts";
import type { Invocation } from "../fork/start/admit.ts";
import type { ToolContext } from "../host/extension.ts";
import { RecentMap } from "../util/recent.ts";

/** Undefined unless the user typed `command` for this turn. */
export function readTyped({ flags }: ToolContext, command: string): TypedFlags | undefined {
  return flags?.command === command ? flagsSchema.parse(flags.values) : undefined;
}

class UsedCommands extends RecentMap<string, true> {
  constructor() {
    super(500);
  }
}

/** One command answers for one call. A call that is refused, as for a mistyped model, does not use it up. */
export async function withConsent<T>(
  context: ToolContext,
  isCovered: boolean,
  start: (invocation: Invocation) => Promise<T>,
  app: App,
): Promise<T> {
  const used = app.registry.part(UsedCommands);
  const key = `${context.caller.session.id} ${context.flags?.id}`;
  const typed = isCovered && !used.has(key);
  if (typed) used.set(key, true);
  return start({ ...context, typed }).catch((error: unknown) => {
    if (typed) used.delete(key);
    throw error;
  });
}
