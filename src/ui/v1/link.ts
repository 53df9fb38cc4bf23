// The terminal's end of src/host/v1/ui-link.ts.
import { randomUUID } from "node:crypto";
import { onCleanup } from "opentui:runtime-module:solid-js";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import { type Envelope, seal, unseal } from "../../host/v1/envelope.ts";
import type { UiEvent } from "../../plugin/service.ts";
import type { Terminal } from "../terminal.ts";

/** A publish that no plugin hears still succeeds, so only silence shows that the server half is missing. */
const FIRST_ANSWER_MS = 30_000;
const NO_SERVER_HALF = 'The plugin\'s server half does not answer. Is it listed under "plugin" in opencode.json too?';

export function createLink(api: TuiPluginApi): Pick<Terminal, "call" | "onEvent"> {
  const pending = new Map<string, PromiseWithResolvers<unknown>>();
  const handlers: ((event: UiEvent) => void)[] = [];
  let answered = false;
  const send = (envelope: Envelope, directory?: string): Promise<unknown> =>
    api.client.tui.publish({ directory, body: seal(envelope) }, { throwOnError: true });

  function receive(envelope: Envelope | undefined): void {
    if (envelope?.kind === "ping") send({ kind: "pong" }, envelope.directory).catch(() => {});
    if (envelope?.kind === "events")
      for (const event of envelope.events) for (const handle of handlers) handle(event as UiEvent);
    if (envelope?.kind !== "response") return;
    answered = true;
    const request = pending.get(envelope.id);
    if (envelope.error === undefined) request?.resolve(envelope.output);
    else request?.reject(new Error(envelope.error));
  }
  onCleanup(api.event.on("tui.command.execute", ({ properties }) => receive(unseal(properties.command))));

  return {
    onEvent: (handler) => void handlers.push(handler),
    async call(method, input) {
      const id = randomUUID();
      const request = Promise.withResolvers<unknown>();
      pending.set(id, request);
      const timer = setTimeout(() => answered || request.reject(new Error(NO_SERVER_HALF)), FIRST_ANSWER_MS).unref();
      // A chat's races belong to its directory. Asking in a child's would wake an attempt's idle folder.
      const session = api.state.session.get((input as { sessionID?: string }).sessionID ?? "");
      const directory = session?.parentID ? undefined : session?.directory;
      send({ kind: "request", id, method, input }, directory).catch(request.reject);
      return request.promise.finally(() => {
        clearTimeout(timer);
        pending.delete(id);
      }) as never;
    },
  };
}
