import type { Plugin } from "@opencode/plugin";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";
import { SharedState } from "./host/state.ts";
import { createExtension } from "./plugin/extension.ts";

const KEY = Symbol.for("opencode-boomerang");
const everywhere = globalThis as { [KEY]?: SharedState };
everywhere[KEY] ??= new SharedState();
const shared = everywhere[KEY];

// Each version of OpenCode calls its own function, and loads only its own adapter.
export default {
  id: "opencode-boomerang",
  async server(input: PluginInput, options: unknown): Promise<Hooks> {
    return (await import("./host/v1/index.ts")).connectV1(input, options, createExtension, shared);
  },
  async setup(context: Plugin.Context): Promise<Plugin.Cleanup | undefined> {
    // 1.x calls this too, with a context that has no sessions.
    if (!context.session) return undefined;
    return (await import("./host/v2/index.ts")).connectV2(context, createExtension, shared);
  },
};
