import type { CreateExtension } from "../extension.ts";
import type { SharedState } from "../state.ts";
import { registerAgents } from "./agents.ts";
import type { Context } from "./api.ts";
import { isOneShot } from "./clients.ts";
import { registerCommands } from "./commands.ts";
import { listen } from "./events.ts";
import { registerHooks } from "./hooks.ts";
import { createHost } from "./host.ts";
import { type Adapter, V2State } from "./state.ts";
import { registerTools } from "./tools.ts";
import { createUiLink } from "./ui-link.ts";

type Cleanup = () => Promise<void>;

function assertRecentEnough({ app, permission, rpc, session, storage, tool }: Partial<Context>): void {
  const needed = [permission?.assert, rpc?.register, session?.list, session?.move, storage?.scan, tool?.list];
  if (needed.includes(undefined))
    throw new Error(`OpenCode ${app?.version ?? "2"} is too old for opencode-boomerang. Update it to 2.2.5 or later.`);
}

/** If this rejects, the host marks the plugin as failed and shows why. */
export async function connectV2(context: Context, create: CreateExtension, shared: SharedState): Promise<Cleanup> {
  assertRecentEnough(context);
  const state = shared.part(V2State);
  // Each of the parts that follow is given the adapter, and uses those after it only once the host calls.
  const adapter = { context, state } as Adapter;
  adapter.ui = await createUiLink(context, state, (method, input) => adapter.extension.serve(method, input));
  adapter.host = createHost(adapter, await isOneShot());
  adapter.extension = create(adapter.host, context.options, shared);
  const { host, extension } = adapter;
  const checkAgents = await registerAgents(context, extension.agents);
  await registerTools(adapter);
  await registerCommands(adapter);
  await registerHooks(adapter);
  const closing = new AbortController();
  listen(adapter, closing.signal, checkAgents);
  state.instances.set(host.directory, adapter);
  state.announce();
  extension.start();
  return async () => {
    if (state.instances.get(host.directory) === adapter) state.instances.delete(host.directory);
    await extension.dispose();
    closing.abort();
  };
}
