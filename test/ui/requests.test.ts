import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { seal, unseal } from "../../src/host/v1/envelope.ts";
import { createLink } from "../../src/ui/v1/link.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** A link whose server half says only what the test makes it say. */
function connect() {
  let deliver: (event: object) => void;
  const sent = [];
  const link = createLink({
    lifecycle: { onDispose() {} },
    event: { on: (_, handler) => (deliver = handler) },
    state: { session: { get() {} } },
    client: { tui: { publish: async ({ body }) => sent.push(unseal(body.properties.command)) } },
  } as never);
  return {
    receive: (envelope) => deliver(seal(envelope)),
    start() {
      const outcome: Promise<unknown> = link.call("spend", {}).catch((error) => `failed: ${error.message}`);
      return { id: sent.at(-1).id, outcome };
    },
  };
}

test("silence from the start says that the server half may be missing", async () => {
  const { outcome } = connect().start();
  jest.advanceTimersByTime(30_000);
  expect(await outcome).toContain("opencode.json");
});

test("a lost reply times out, whatever other requests hear", async () => {
  const { start, receive } = connect();
  const [lost, other] = [start(), start()];
  receive({ kind: "response", id: other.id, output: 1 });
  jest.advanceTimersByTime(30_000);
  expect(await other.outcome).toBe(1);
  expect(await lost.outcome).toContain("may or may not have been done");
});

test("a request that the server half is still at is not cut short", async () => {
  const { start, receive } = connect();
  const { id, outcome } = start();
  for (let beat = 0; beat < 200; beat++) {
    jest.advanceTimersByTime(5000);
    receive({ kind: "working", id });
  }
  receive({ kind: "response", id, output: "done" });
  expect(await outcome).toBe("done");
});
