import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../util/errors.ts";
import type { Extension } from "../extension.ts";
import { type Connection, unwrap } from "./api.ts";
import { type Envelope, seal, unseal } from "./envelope.ts";
import { nextSignal, state } from "./state.ts";

/** A request costs the server about 2 ms whatever it carries, so events of the same moment go together. */
const BATCH_MS = 0;
/** The terminal half takes a long silence for a lost reply. */
const HEARTBEAT_MS = 5000;

export interface UiLink {
  emit(event: object): void;
  isPresent(timeoutMs: number): Promise<boolean>;
  receive(command: string, extension: Extension): Promise<void>;
}

export function createUiLink(connection: Connection, directory: string): UiLink {
  const pong = `pong:${directory}`;
  const send = async (envelope: Envelope): Promise<void> => {
    // With no terminal half, or an instance that is closing, there is nobody to tell.
    await unwrap((await connection()).tui.publish({ body: seal(envelope) })).catch(() => {});
  };
  const batch: object[] = [];
  return {
    emit(event) {
      if (batch.push(event) === 1) setTimeout(() => void send({ kind: "events", events: batch.splice(0) }), BATCH_MS);
    },
    async isPresent(timeoutMs) {
      const answer = nextSignal(pong);
      await send({ kind: "ping", directory });
      const waits = [answer.arrived.then(() => true), delay(timeoutMs, false)];
      return Promise.race(waits).finally(answer.cancel);
    },
    async receive(command, extension) {
      const envelope = unseal(command);
      if (envelope?.kind === "pong") state.signals.emit(pong);
      if (envelope?.kind !== "request") return;
      const { id, method, input } = envelope;
      const heartbeat = setInterval(() => void send({ kind: "working", id }), HEARTBEAT_MS);
      await extension.serve(method, input).then(
        (output) => send({ kind: "response", id, output }),
        (error) => send({ kind: "response", id, error: messageOf(error) }),
      );
      clearInterval(heartbeat);
    },
  };
}
