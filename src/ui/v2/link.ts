// The terminal's end of src/host/v2/ui-link.ts.
import { onCleanup } from "opentui:runtime-module:solid-js";
import type { Context } from "@opencode/plugin/tui/context";
import { RPC, type RpcEvents, type RpcMethods } from "../../host/v2/rpc.ts";
import type { Terminal, TerminalEvent } from "../terminal.ts";

/** A chat's forks belong to its own directory, not to that of an attempt which is on screen. */
export function findDirectory({ data, location }: Context, sessionID?: string): string {
  const chat = sessionID ? data.session.get(data.session.root(sessionID)) : undefined;
  return (chat?.location ?? location ?? data.location.default()).directory;
}

export function listen<Name extends keyof RpcEvents>(
  { client }: Context,
  name: Name,
  handler: (data: RpcEvents[Name], directory: string) => unknown,
): void {
  const { events } = client.rpc(RPC);
  onCleanup(events.on(name, ({ data, location }) => void handler(data as RpcEvents[Name], location.directory)));
}

export function createLink(context: Context): Pick<Terminal, "call" | "onEvent"> {
  const server = context.client.rpc(RPC);
  const handlers: ((event: TerminalEvent) => unknown)[] = [];
  function announce(event: TerminalEvent): void {
    for (const handle of handlers) handle(event);
  }
  listen(context, "ping", (_, directory) => server.pong({}, { location: { directory } }).catch(() => {}));
  listen(context, "ui", ({ event }) => announce(event as TerminalEvent));
  listen(context, "open", ({ sessionID: id, source }) => source && announce({ type: "open", source, id }));
  listen(context, "notice", ({ notice, sessionID: source }) => source && announce({ type: "reply", source, notice }));
  return {
    onEvent: (handler) => void handlers.push(handler),
    async call(method, input) {
      const directory = findDirectory(context, (input as { sessionID?: string }).sessionID);
      const answer = await server.serve({ method, input }, { location: { directory } });
      const { output, error } = answer as RpcMethods["serve"]["output"];
      if (error !== undefined) throw new Error(error);
      return output as never;
    },
  };
}
