import type { ToolContext } from "@opencode-ai/plugin";
import { Refusal } from "../../util/errors.ts";
import { evaluate, type Rule, strictest } from "../rules.ts";
import type { Ask } from "../types.ts";
import { CONFIRM } from "./config.ts";
import { state } from "./state.ts";

/** The host asks only where a rule says so, so a forced question that the rules allow goes under a name that asks. */
function choosePermission(rules: Rule[], { permission, patterns, force, title }: Ask): string {
  const actionFor = (name: string): string => strictest(patterns.map((pattern) => evaluate(rules, name, pattern)));
  const action = actionFor(permission);
  if (!force || action === "deny" || (action === "ask" && !state.alwaysAllowed.has(permission))) return permission;
  if (actionFor(CONFIRM) === "ask") return CONFIRM;
  throw new Refusal(
    `${title ?? permission}: only the user can allow this, and a rule for ${CONFIRM} keeps this chat from asking them.`,
  );
}

export async function askFor(context: ToolContext, rules: Rule[], ask: Ask): Promise<void> {
  const { patterns, title, details, force } = ask;
  const permission = choosePermission(rules, ask);
  await context.ask({
    permission,
    patterns,
    always: force ? [] : patterns,
    metadata: { ...details, ...(title && { title }) },
  });
}
