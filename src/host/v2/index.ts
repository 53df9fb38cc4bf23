import { messageOf } from "../../util/errors.ts";
import { RecentMap } from "../../util/recent.ts";
import { processWide } from "../../util/shared.ts";
import type { CreateExtension, Extension } from "../extension.ts";
import { registerAgents } from "./agents.ts";
import { type Context, EVENT_TYPES, type RawEvent } from "./api.ts";
import { registerCommands } from "./commands.ts";
import { trackEvent, translateEvent } from "./events.ts";
import { type Adapter, keepHistoryOrWarn, registerHooks } from "./hooks.ts";
import { createHost } from "./host.ts";
import { dropInheritance } from "./inherit.ts";
import { forgetRequest } from "./live-context.ts";
import { isOneShot } from "./one-shot.ts";
import { followRevert } from "./reverts.ts";
import { RPC } from "./rpc.ts";
import { state } from "./state.ts";
import { forgetSession } from "./storage.ts";
import { registerTools } from "./tools.ts";
import { createUiLink } from "./ui-link.ts";

/** An event that belongs to no one directory reaches the instance of each. */
const handled = processWide("v2-events", () => new RecentMap<string, true>(1000));

/** What an event sets off may take a while, and must not hold up the next one. */
async function handle(adapter: Adapter, event: RawEvent): Promise<void> {
  const { context, extension, ui } = adapter;
  const { type, data } = event;
  ui.receive(event);
  if (handled.has(event.id)) return;
  handled.set(event.id, true);
  trackEvent(event, context);
  for (const meaning of translateEvent(event)) extension.onEvent(meaning);
  const revert = followRevert(context, event);
  if (revert) extension.onEvent(await revert);
  if (type === "session.execution.succeeded") forgetRequest(data.sessionID);
  if (type === "session.compaction.ended") dropInheritance(data.sessionID);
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
export async function connectV2(context: Context, create: CreateExtension): Promise<() => Promise<void>> {
  assertRecentEnough(context);
  const ui = await createUiLink(context, (method, input) => extension.serve(method, input));
  const host = createHost(context, { ui, oneShot: await isOneShot(), asksByDefault: () => extension.asksByDefault });
  const extension: Extension = create(host, context.options);
  const adapter: Adapter = { context, host, extension, ui };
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
      state.changes.emit("change");
    }
  };
  listen().catch(report);
  const instance = { context, catchUp: ui.catchUp };
  state.instances.set(host.directory, instance);
  state.changes.emit("change");
  extension.start();
  return async () => {
    if (state.instances.get(host.directory) === instance) state.instances.delete(host.directory);
    await extension.dispose();
    closing.abort();
  };
}
