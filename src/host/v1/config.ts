import type { Config } from "@opencode-ai/sdk/v2/client";
import type { Adapter } from "./state.ts";

export const HOST_DEPTH_LIMIT = 1;
/** The permission that always asks. */
export const CONFIRM = "fork_confirm";

function askByDefault(config: Config, permissions: string[]): void {
  const given = typeof config.permission === "string" ? { "*": config.permission } : config.permission;
  const each = <Action extends string>(action: Action): Record<string, Action> =>
    Object.fromEntries(permissions.map((name) => [name, action]));
  // The last match wins, so ours go first, and one that the user set keeps its place.
  const unset = Object.entries(each("ask")).filter(([name]) => !(given && name in given));
  config.permission = { ...Object.fromEntries(unset), ...given };
  // The global rules follow this agent's own deny-all, so ours would hand it the tools.
  const explore = config.agent?.explore ?? {};
  if (typeof explore.permission === "string") return;
  config.agent = { ...config.agent, explore: { ...explore, permission: { ...each("deny"), ...explore.permission } } };
}

/** Last in each list, so that no wildcard of the user's answers for them. */
function addConfirm(config: Config): void {
  for (const owner of [config, ...Object.values(config.agent ?? {})]) {
    const given = typeof owner?.permission === "string" ? { "*": owner.permission } : owner?.permission;
    if (owner && given && !(CONFIRM in given)) owner.permission = { ...given, [CONFIRM]: "ask" };
  }
}

/** A later plugin takes our agent for the user's, and spreads it over its own. Fields it cannot list stay out. */
function yielding<T extends object>(fields: T): T {
  const hidden = Object.entries(fields).map(([key, value]) => [key, { value, writable: true, configurable: true }]);
  return Object.defineProperties({} as T, Object.fromEntries(hidden));
}

/** Changes `config` in place, as the host requires. */
export function register({ extension }: Adapter, config: Config): Adapter["config"] {
  // A user's command of the same name is left alone.
  const commands = extension.commands.filter(({ name }) => !config.command?.[name]);
  config.command ??= {};
  // The host adds the arguments to the template itself. `$ARGUMENTS` would mangle `$&` and `$$`.
  for (const { name, description } of commands) config.command[name] = { description, template: `/${name}` };
  askByDefault(config, extension.asksByDefault);
  addConfirm(config);
  config.agent ??= {};
  for (const { name, ...agent } of extension.agents)
    config.agent[name] ??= yielding({ ...agent, mode: "primary", hidden: true });
  if (extension.isWorktree) config.snapshot = false;
  const wrapper = extension.wrapShell?.(config.shell);
  if (wrapper) config.shell = wrapper;
  const depthLimit = config.subagent_depth ?? HOST_DEPTH_LIMIT;
  // A fork is one level down already, and must be able to delegate.
  config.subagent_depth ??= HOST_DEPTH_LIMIT + 1;
  const plugins = (config.plugin ?? []).map((entry) => (typeof entry === "string" ? entry : entry[0]));
  return { commands: commands.map(({ name }) => name), depthLimit, plugins };
}
