// Requests to the server half that await their answer. On 1.x either may be lost without a trace.
import { randomUUID } from "node:crypto";
import type { Envelope } from "../../host/v1/envelope.ts";

/** The server half says every few seconds that it is still at a request, so a long one is not cut short. */
const SILENCE_MS = 30_000;
const NEVER_HEARD = 'The plugin\'s server half does not answer. Is it listed under "plugin" in opencode.json too?';
const LOST = "The plugin's server half sent no answer. What you asked for may or may not have been done.";

export interface Requests {
  start(send: (id: string) => Promise<unknown>): Promise<unknown>;
  receive(envelope: Envelope): void;
}

export function createRequests(): Requests {
  const pending = new Map<string, { answer: PromiseWithResolvers<unknown>; timer: NodeJS.Timeout }>();
  let heard = false;
  return {
    start(send) {
      const id = randomUUID();
      const answer = Promise.withResolvers<unknown>();
      const timer = setTimeout(() => answer.reject(new Error(heard ? LOST : NEVER_HEARD)), SILENCE_MS).unref();
      pending.set(id, { answer, timer });
      send(id).catch(answer.reject);
      return answer.promise.finally(() => {
        clearTimeout(timer);
        pending.delete(id);
      });
    },
    receive(envelope) {
      if (!("id" in envelope) || envelope.kind === "request") return;
      heard = true;
      const request = pending.get(envelope.id);
      if (envelope.kind !== "response") request?.timer.refresh();
      else if (envelope.error === undefined) request?.answer.resolve(envelope.output);
      else request?.answer.reject(new Error(envelope.error));
    },
  };
}
