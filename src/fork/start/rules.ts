// What a fork may do: never more than its parent, and less where its own agent or its job says so.
import { ALLOW_ALL, DENY_ALL, evaluate, type Rule, stricter } from "../../host/rules.ts";
import type { AgentInfo, Caller } from "../../host/types.ts";
import { matches } from "../../host/wildcards.ts";
import { Refusal } from "../../util/errors.ts";
import { listSome, oneLine } from "../../util/text.ts";
import type { App } from "../app.ts";
import { JUDGE_AGENT } from "../kinds.ts";
import type { ForkRecord } from "../store/record.ts";

const FORK_TOOLS = ["fork_session", "fork_race", "fork_control"];
/** Being hidden does not tell: so are `orchestrator`, and subagents that a user keeps out of the menu. */
const INTERNAL_AGENTS = ["title", "summary", "compaction", JUDGE_AGENT];
/** Any other tool, such as one of an MCP server's, might write. Subagents are held to the same rules. */
const READING_PERMISSIONS = [
  ...["read", "grep", "glob", "list", "lsp", "external_directory", "webfetch", "websearch", "codesearch"],
  ...["read_session", "skill", "task", "todowrite", "question", "doom_loop"],
  // A guard refuses each command that could write.
  "bash",
];
/** Where plan mode may write its plan. */
const PLAN_FILES = /\bplans?\//;

const ruleFor =
  (action: Rule["action"]) =>
  (permission: string): Rule => ({ permission, pattern: "*", action });
const keyOf = ({ permission, pattern, action }: Rule): string => `${action} ${permission} ${pattern}`;

function lookUp(app: App, all: AgentInfo[], name: string): AgentInfo {
  const agent = all.find((one) => one.name === name);
  if (agent) return agent;
  const known = listSome(all.flatMap((one) => (one.hidden ? [] : one.name)).sort(), 30);
  const advice = name === app.options.agent ? ` Define it, or set the plugin's "agent" option.` : "";
  throw new Refusal(`Agent "${oneLine(name, 80)}" does not exist.${advice} Known agents: ${known}.`, "not-found");
}

/** One that was asked for by name. */
export function findAgent(app: App, all: AgentInfo[], name: string): AgentInfo {
  const agent = lookUp(app, all, name);
  if (!agent.hidden || !INTERNAL_AGENTS.includes(name)) return agent;
  throw new Refusal(`Agent "${name}" is internal, and cannot run a fork.`, "invalid");
}

/**
 * Without the rules that every agent has, which are the host's defaults and the user's global ones.
 * The parent's rules hold those already, along with any exception that its agent was given.
 */
function listOwnRules(agent: AgentInfo, all: AgentInfo[]): Rule[] {
  const lists = all.map(({ rules }) => Map.groupBy(rules, keyOf));
  const seen = new Map<string, number>();
  return agent.rules.filter((rule) => {
    const key = keyOf(rule);
    const count = (seen.get(key) ?? 0) + 1;
    seen.set(key, count);
    // A global rule that the agent repeats is its own too.
    return lists.some((list) => (list.get(key)?.length ?? 0) < count);
  });
}

/** What a session may do when it runs as `name` under `ceiling`. */
export async function rulesUnder(app: App, ceiling: Rule[], name: string, caller?: Caller): Promise<Rule[]> {
  const all = await (caller ? app.registry.once(caller, "agents", () => app.host.agents()) : app.host.agents());
  return stricter(ceiling, [ALLOW_ALL, ...listOwnRules(lookUp(app, all, name), all)]);
}

/** A denied tool is not sent. A full fork keeps its parent's list of tools, which the cached prefix begins with. */
export function withoutUnusableTools(rules: Rule[], context: ForkRecord["context"]): Rule[] {
  return context === "full" ? rules : [...rules, ...FORK_TOOLS.map(ruleFor("deny"))];
}

export function makeReadOnly(rules: Rule[]): Rule[] {
  return stricter(rules, [DENY_ALL, ...READING_PERMISSIONS.map(ruleFor("allow"))]);
}

/** Whether they let no file of the project be edited, as in plan mode. */
export function isReadOnly(rules: Rule[]): boolean {
  const patterns = rules.filter(({ permission }) => matches(permission, "edit")).map(({ pattern }) => pattern);
  return ["*", ...patterns].every((pattern) => PLAN_FILES.test(pattern) || evaluate(rules, "edit", pattern) === "deny");
}
