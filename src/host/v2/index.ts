import { messageOf } from "../../util/errors.ts";
import type { CreateExtension } from "../extension.ts";
import type { SharedState } from "../state.ts";
import { registerAgents } from "./agents.ts";
import { type Context, EVENT_TYPES, type RawEvent } from "./api.ts";
import { isOneShot } from "./clients.ts";
import { registerCommands } from "./commands.ts";
import { handleEvent } from "./events.ts";
import { registerHooks } from "./hooks.ts";
import { createHost } from "./host.ts";
import { RPC } from "./rpc.ts";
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

  const report = (error: unknown): void => host.notify({ level: "error", message: messageOf(error) });
  const closing = new AbortController();
  const listen = async (): Promise<void> => {
    // The published types do not have the filter yet.
    const wanted = { signal: closing.signal, types: [...EVENT_TYPES, `rpc.${RPC.id}.mark`] };
    for await (const event of context.event.subscribe(wanted) as AsyncIterable<RawEvent>) {
      handleEvent(adapter, event).catch(report);
      if (event.type === "agent.updated") checkAgents().catch(report);
      state.announce();
    }
  };
  listen().catch(report);
  state.instances.set(host.directory, adapter);
  state.announce();
  extension.start();
  return async () => {
    if (state.instances.get(host.directory) === adapter) state.instances.delete(host.directory);
    await extension.dispose();
    closing.abort();
  };
}
