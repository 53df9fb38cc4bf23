// Makes a fork's requests begin as its parent's or its siblings' do, and sends them to the same cache.
import { asInParent } from "../cache-group.ts";
import { Inheritance } from "./inherit.ts";
import type { Adapter, V1State } from "./state.ts";

const HELPER_AGENTS = new Set(["title", "compaction", "summary"]);

/** Changes `system` in place, as the host requires. */
export async function shareSystem(
  { host, state }: Adapter,
  sessionID: string,
  modelID: string,
  system: string[],
): Promise<void> {
  state.systemsInFlight.set(sessionID, [...system]);
  const { links, parentSystems } = state.part(Inheritance);
  const link = links.get(sessionID);
  // Its summary may not say where it works, so from then on the system prompt must.
  if (!link || link.compacted) return;
  const { group, inherited } = link;
  if (group) system.splice(0, system.length, ...system.map((text) => asInParent(text, host.root, group)));
  const parents = inherited?.system ?? parentSystems.get(sessionID);
  const agent = state.steps.get(sessionID)?.agent ?? parents?.agent;
  if (!inherited || parents?.modelID !== modelID || parents.agent !== agent) return;
  if (Bun.deepEquals(system, parents.parts)) return;
  system.splice(0, system.length, ...parents.parts);
  if (inherited.system) return;
  // A follow-up could not work this one out, and any other would cost it its cache and its thinking.
  inherited.system = parents;
  await host.store(sessionID, { inherited });
}

const cacheKeyOf = (state: V1State, sessionID: string): string | undefined => {
  const link = state.part(Inheritance).links.get(sessionID);
  return (link?.group ?? link?.inherited)?.from;
};

export function shareCacheKey(
  { state }: Adapter,
  sessionID: string,
  agent: string,
  options: Record<string, unknown>,
): void {
  const system = state.systemsInFlight.get(sessionID);
  state.systemsInFlight.delete(sessionID);
  if (system && !HELPER_AGENTS.has(agent)) state.sentSystem.set(sessionID, system);
  const key = cacheKeyOf(state, sessionID);
  if (!key) return;
  for (const name of ["promptCacheKey", "prompt_cache_key"]) if (options[name] === sessionID) options[name] = key;
}

export function shareAffinity(
  { state }: Adapter,
  sessionID: string,
  providerID: string,
  headers: Record<string, string>,
): void {
  const key = cacheKeyOf(state, sessionID);
  if (!key) return;
  const own = providerID.startsWith("opencode") ? ["x-opencode-session"] : ["x-session-affinity", "X-Session-Id"];
  for (const name of own) headers[name] = key;
  // ChatGPT logins route the cache by this one.
  if (providerID === "openai" || headers["session-id"] === sessionID) headers["session-id"] = key;
}
