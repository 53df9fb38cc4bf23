import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { createRequests } from "../../src/ui/v1/requests.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function start(requests = createRequests()) {
  let id = "";
  const answer = requests.start(async (given) => {
    id = given;
  });
  return { requests, id, outcome: answer.catch((error) => `failed: ${error.message}`) };
}

test("silence from the start says that the server half may be missing", async () => {
  const { outcome } = start();
  jest.advanceTimersByTime(30_000);
  expect(await outcome).toContain("opencode.json");
});

test("a lost reply times out, whatever other requests hear", async () => {
  const lost = start();
  const other = start(lost.requests);
  lost.requests.receive({ kind: "response", id: other.id, output: 1 });
  jest.advanceTimersByTime(30_000);
  expect(await other.outcome).toBe(1);
  expect(await lost.outcome).toContain("may or may not have been done");
});

test("a request that the server half is still at is not cut short", async () => {
  const { requests, id, outcome } = start();
  for (let beat = 0; beat < 200; beat++) {
    jest.advanceTimersByTime(5000);
    requests.receive({ kind: "working", id });
  }
  requests.receive({ kind: "response", id, output: "done" });
  expect(await outcome).toBe("done");
});
