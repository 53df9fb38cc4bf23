// Makes a fork's requests begin as its parent's or its siblings' do, and sends them to the same cache.
import type { Hooks } from "@opencode-ai/plugin";
import { movePaths } from "../../util/move-paths.ts";
import type { Adapter } from "./state.ts";

const HELPER_AGENTS = new Set(["title", "compaction", "summary"]);

/** The host takes only changes made in place. */
export function cacheHooks({ host, state }: Adapter): Hooks {
  const cacheKeyOf = (sessionID: string): string | undefined => {
    const link = state.links.get(sessionID);
    return (link?.group ?? link?.inherited)?.from;
  };
  return {
    async "experimental.chat.system.transform"({ sessionID, model }, { system }) {
      if (!sessionID) return;
      state.systemsInFlight.set(sessionID, [...system]);
      const link = state.links.get(sessionID);
      // Its summary may not say where it works, so from then on the system prompt must.
      if (!link || link.compacted) return;
      const { group, inherited } = link;
      if (group) system.splice(0, system.length, ...system.map((text) => movePaths(text, host.root, group.root)));
      const parents = inherited?.system ?? link.parentSystem;
      const agent = state.steps.get(sessionID)?.agent ?? parents?.agent;
      if (!inherited || parents?.modelID !== model.id || parents.agent !== agent) return;
      if (Bun.deepEquals(system, parents.parts)) return;
      system.splice(0, system.length, ...parents.parts);
      if (inherited.system) return;
      // A follow-up could not work this one out, and any other would cost it its cache and its thinking.
      inherited.system = parents;
      await host.store(sessionID, { inherited });
    },
    async "chat.params"({ sessionID, agent }, { options }) {
      const system = state.systemsInFlight.get(sessionID);
      state.systemsInFlight.delete(sessionID);
      if (system && !HELPER_AGENTS.has(agent)) state.sentSystem.set(sessionID, system);
      const key = cacheKeyOf(sessionID);
      if (!key) return;
      for (const name of ["promptCacheKey", "prompt_cache_key"]) if (options[name] === sessionID) options[name] = key;
    },
    async "chat.headers"({ sessionID, model: { providerID } }, { headers }) {
      const key = cacheKeyOf(sessionID);
      if (!key) return;
      const own = providerID.startsWith("opencode") ? ["x-opencode-session"] : ["x-session-affinity", "X-Session-Id"];
      for (const name of own) headers[name] = key;
      // ChatGPT logins route the cache by this one.
      if (providerID === "openai" || headers["session-id"] === sessionID) headers["session-id"] = key;
    },
  };
}
