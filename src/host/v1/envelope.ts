// The two halves share no memory on 1.x. They talk through `tui.command.execute` events, which reach both.
import { parseJson } from "../../util/json.ts";

export type Envelope =
  | { kind: "request"; id: string; method: string; input: unknown }
  | { kind: "response"; id: string; output?: unknown; error?: string }
  /** The server half is still at a request. */
  | { kind: "working"; id: string }
  | { kind: "events"; events: object[] }
  /** The server half asks whether a terminal half is there, and each one answers. */
  | { kind: "ping"; directory: string }
  | { kind: "pong" };

const PREFIX = "boomerang:";

export function seal(envelope: Envelope): { type: "tui.command.execute"; properties: { command: string } } {
  return { type: "tui.command.execute", properties: { command: PREFIX + JSON.stringify(envelope) } };
}

/** Undefined for any command that is not ours. */
export function unseal(command: string): Envelope | undefined {
  if (!command.startsWith(PREFIX)) return undefined;
  return (parseJson(command.slice(PREFIX.length)) ?? undefined) as Envelope | undefined;
}
