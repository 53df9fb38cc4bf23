import { messageOf } from "../../util/errors.ts";
import { Presence } from "../presence.ts";
import { unwrap } from "./api.ts";
import { type Envelope, seal, unseal } from "./envelope.ts";
import type { Adapter } from "./state.ts";

/** The terminal half takes a long silence for a lost reply. */
const HEARTBEAT_MS = 5000;

export interface UiLink {
  emit(event: object): void;
  isPresent(waitMs?: number): Promise<boolean>;
  receive(command: string): Promise<void>;
}

export function createUiLink(adapter: Adapter, directory: string): UiLink {
  const { connection, state } = adapter;
  const presence = new Presence(state);
  const send = async (envelope: Envelope): Promise<void> => {
    // With no terminal half, or an instance that is closing, there is nobody to tell.
    await connection()
      .then(({ tui }) => unwrap(tui.publish({ body: seal(envelope) })))
      .catch(() => {});
  };
  const unsent: object[] = [];
  let sending = Promise.resolve();
  return {
    emit(event) {
      // One request at a time keeps events in order. Those that arise meanwhile share the next.
      if (unsent.push(event) === 1) sending = sending.then(() => send({ kind: "events", events: unsent.splice(0) }));
    },
    isPresent: (waitMs) => presence.check(() => send({ kind: "ping", directory }), waitMs),
    async receive(command) {
      const envelope = unseal(command);
      if (envelope?.kind === "pong") presence.hearPong();
      if (envelope?.kind !== "request") return;
      const { id, method, input } = envelope;
      const heartbeat = setInterval(() => void send({ kind: "working", id }), HEARTBEAT_MS);
      await adapter.extension.serve(method, input).then(
        (output) => send({ kind: "response", id, output }),
        (error) => send({ kind: "response", id, error: messageOf(error) }),
      );
      clearInterval(heartbeat);
    },
  };
}
