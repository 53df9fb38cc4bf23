// The terminal's end of src/host/v1/ui-link.ts.
import { onCleanup } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import { type Envelope, seal, unseal } from "../../host/v1/envelope.ts";
import type { UiEvent } from "../../plugin/service.ts";
import type { Terminal } from "../terminal.ts";
import { createRequests } from "./requests.ts";

export function createLink(api: TuiPluginApi): Pick<Terminal, "call" | "onEvent"> {
  const requests = createRequests();
  const handlers: ((event: UiEvent) => void)[] = [];
  const send = (envelope: Envelope, directory?: string): Promise<unknown> =>
    api.client.tui.publish({ directory, body: seal(envelope) }, { throwOnError: true });

  function receive(envelope: Envelope | undefined): void {
    if (envelope?.kind === "ping") send({ kind: "pong" }, envelope.directory).catch(() => {});
    if (envelope?.kind === "events")
      for (const event of envelope.events) for (const handle of handlers) handle(event as UiEvent);
    if (envelope) requests.receive(envelope);
  }
  onCleanup(api.event.on("tui.command.execute", ({ properties }) => receive(unseal(properties.command))));

  return {
    onEvent: (handler) => void handlers.push(handler),
    async call(method, input) {
      // A chat's races belong to its directory. Asking in a child's would wake an attempt's idle folder.
      const session = api.state.session.get((input as { sessionID?: string }).sessionID ?? "");
      const directory = session?.parentID ? undefined : session?.directory;
      return requests.start((id) => send({ kind: "request", id, method, input }, directory)) as never;
    },
  };
}
