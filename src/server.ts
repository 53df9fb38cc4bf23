import type { Plugin } from "@opencode/plugin";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import type { SharedState } from "./host/state.ts";

const KEY = Symbol.for("opencode-boomerang");

/**
 * For each directory, 2.x first parses every file that a plugin in a folder names in an import, lazy ones too, and then
 * evaluates them anew. It does not follow a computed name.
 */
const load = <Module>(file: string): Promise<Module> => import(`${import.meta.dir}/${file}`);

async function prepare(): Promise<[typeof import("./plugin/extension.ts").createExtension, SharedState]> {
  const [{ createExtension }, { SharedState }] = await Promise.all([
    load<typeof import("./plugin/extension.ts")>("plugin/extension.ts"),
    load<typeof import("./host/state.ts")>("host/state.ts"),
  ]);
  const everywhere = globalThis as { [KEY]?: SharedState };
  everywhere[KEY] ??= new SharedState();
  return [createExtension, everywhere[KEY]];
}

// Each version of OpenCode calls its own function, and loads only its own adapter.
export default {
  id: "opencode-boomerang",
  async server(input: PluginInput, options: unknown): Promise<Hooks> {
    const adapter = load<typeof import("./host/v1/index.ts")>("host/v1/index.ts");
    const [{ connectV1 }, parts] = await Promise.all([adapter, prepare()]);
    return connectV1(input, options, ...parts);
  },
  async setup(context: Plugin.Context): Promise<Plugin.Cleanup | undefined> {
    // 1.x calls this too, with a context that has no sessions.
    if (!context.session) return undefined;
    const adapter = load<typeof import("./host/v2/index.ts")>("host/v2/index.ts");
    const [{ connectV2 }, parts] = await Promise.all([adapter, prepare()]);
    return connectV2(context, ...parts);
  },
};
