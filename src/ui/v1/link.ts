// The terminal's end of src/host/v1/ui-link.ts. On 1.x a request or its answer may be lost without a trace.
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import { type Envelope, seal, unseal } from "../../host/v1/envelope.ts";
import type { Terminal, TerminalEvent } from "../terminal.ts";

/** The server half says every few seconds that it is still at a request, so a long one is not cut short. */
const SILENCE_MS = 30_000;
const NEVER_HEARD = 'The plugin\'s server half does not answer. Is it listed under "plugin" in opencode.json too?';
const LOST = "The plugin's server half sent no answer. What you asked for may or may not have been done.";

export function createLink(api: TuiPluginApi): Pick<Terminal, "call" | "onEvent"> {
  const pending = new Map<string, { answer: PromiseWithResolvers<never>; timer: NodeJS.Timeout }>();
  const handlers: ((event: TerminalEvent) => unknown)[] = [];
  let hasHeard = false;
  const send = (envelope: Envelope, directory?: string): Promise<unknown> =>
    api.client.tui.publish({ directory, body: seal(envelope) }, { throwOnError: true });

  function receive(envelope: Envelope | undefined): void {
    if (envelope?.kind === "ping") send({ kind: "pong" }, envelope.directory).catch(() => {});
    if (envelope?.kind === "events")
      for (const event of envelope.events) for (const handle of handlers) handle(event as TerminalEvent);
    if (envelope?.kind !== "working" && envelope?.kind !== "response") return;
    hasHeard = true;
    const request = pending.get(envelope.id);
    if (envelope.kind === "working") request?.timer.refresh();
    else if (envelope.error === undefined) request?.answer.resolve(envelope.output as never);
    else request?.answer.reject(new Error(envelope.error));
  }
  api.lifecycle.onDispose(api.event.on("tui.command.execute", ({ properties }) => receive(unseal(properties.command))));

  return {
    onEvent: (handler) => void handlers.push(handler),
    async call(method, input) {
      const [id, answer] = [crypto.randomUUID(), Promise.withResolvers<never>()];
      const timer = setTimeout(() => answer.reject(new Error(hasHeard ? LOST : NEVER_HEARD)), SILENCE_MS).unref();
      pending.set(id, { answer, timer });
      // A chat's races belong to its directory. Asking in a child's would wake an attempt's idle worktree.
      const session = api.state.session.get((input as { sessionID?: string }).sessionID ?? "");
      send({ kind: "request", id, method, input }, session?.parentID ? undefined : session?.directory).catch(
        answer.reject,
      );
      return answer.promise.finally(() => {
        clearTimeout(timer);
        pending.delete(id);
      });
    },
  };
}
