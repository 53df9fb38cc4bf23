import { messageOf } from "../../util/errors.ts";
import type { CreateExtension } from "../extension.ts";
import type { SharedState } from "../state.ts";
import { registerAgents } from "./agents.ts";
import { type Context, EVENT_TYPES, type RawEvent } from "./api.ts";
import { isOneShot } from "./clients.ts";
import { registerCommands } from "./commands.ts";
import { followRevert, trackEvent, translateEvent } from "./events.ts";
import { keepHistoryOrWarn, registerHooks } from "./hooks.ts";
import { createHost } from "./host.ts";
import { dropInheritance } from "./inherit.ts";
import { Requests } from "./live-context.ts";
import { RPC } from "./rpc.ts";
import { type Adapter, V2State } from "./state.ts";
import { forgetSession } from "./storage.ts";
import { registerTools } from "./tools.ts";
import { createUiLink } from "./ui-link.ts";

/** What an event sets off may take a while, and must not hold up the next one. */
async function handle(adapter: Adapter, event: RawEvent): Promise<void> {
  const { context, extension, ui, state } = adapter;
  const { type, data } = event;
  ui.receive(event);
  if (state.handled.has(event.id)) return;
  state.handled.set(event.id, true);
  trackEvent(state, event);
  for (const meaning of translateEvent(adapter, event)) extension.onEvent(meaning);
  const revert = followRevert(adapter, event);
  if (revert) extension.onEvent(await revert);
  if (type === "session.execution.succeeded") state.part(Requests).sent.delete(data.sessionID);
  if (type === "session.compaction.ended") dropInheritance(state, data.sessionID);
  // A summary that was written ahead of time passes through no hook when it is used.
  if (type === "session.compaction.started") await keepHistoryOrWarn(adapter, data.sessionID);
  if (type === "session.deleted") await forgetSession(context, data.sessionID);
}

function assertRecentEnough({ app, permission, rpc, session, storage, tool }: Partial<Context>): void {
  const needed = [permission?.assert, rpc?.register, session?.list, session?.move, storage?.scan, tool?.list];
  if (needed.includes(undefined))
    throw new Error(`OpenCode ${app?.version ?? "2"} is too old for opencode-boomerang. Update it to 2.2.5 or later.`);
}

/** If this rejects, the host marks the plugin as failed and shows why. */
export async function connectV2(
  context: Context,
  create: CreateExtension,
  shared: SharedState,
): Promise<() => Promise<void>> {
  assertRecentEnough(context);
  const state = shared.part(V2State);
  const adapter: Adapter = {
    context,
    state,
    ui: await createUiLink(context, state, (method, input) => extension.serve(method, input)),
    get host() {
      return host;
    },
    get extension() {
      return extension;
    },
  };
  const host = createHost(adapter, await isOneShot());
  const extension = create(host, context.options, shared);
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
      handle(adapter, event).catch(report);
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
