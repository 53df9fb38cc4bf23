import { afterEach, expect, jest, test } from "bun:test";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { Prefixes } from "../../src/fork/run/prefixes.ts";
import { startFork } from "../../src/fork/start/start.ts";
import { type FakeHost, useFakeHost } from "../support/fake-host.ts";

const makeHost = useFakeHost();
afterEach(() => jest.useRealTimers());

/** Starts three forks, and says how many of them were made to wait for another. */
async function startThree(fake: FakeHost, request: object, caller = fake.caller()): Promise<number> {
  const prefixes = fake.app.registry.part(Prefixes);
  let waiting = 0;
  prefixes.enter = (...given) => {
    const wait = Prefixes.prototype.enter.apply(prefixes, given);
    if (wait) waiting++;
    return wait;
  };
  await Promise.all([1, 2, 3].map((n) => startFork(fake.app, { caller }, { prompt: `Task ${n}.`, ...request })));
  await Bun.sleep(0);
  return waiting;
}

function withFile(fake: FakeHost, lines: number) {
  writeFileSync(path.join(fake.host.root, "a.txt"), `${"word ".repeat(20)}\n`.repeat(lines));
  return { files: ["a.txt"] };
}

test("the others go once the first answer has begun, and later ones find the prefix warm", async () => {
  const fake = makeHost();
  const request = withFile(fake, 450);
  expect(await startThree(fake, request)).toBe(2);
  expect(fake.turns).toHaveLength(1);
  fake.turns[0].emit({ type: "answering" });
  await Bun.sleep(0);
  expect(fake.turns).toHaveLength(3);
  expect(new Set(fake.turns.map(({ messages }) => JSON.stringify(messages[0].shared))).size).toBe(1);
  expect(await startThree(fake, request)).toBe(0);
});

test.each([
  ["fails", (turn) => turn.fail("No credit", "provider")],
  [
    "is told to retry",
    (turn) => turn.emit({ type: "retry", model: turn.session.model, attempt: 1, waitMs: 1, cause: "" }),
  ],
])("nobody waits for a first fork that %s", async (_, happen) => {
  const fake = makeHost();
  await startThree(fake, withFile(fake, 450));
  happen(fake.turns[0]);
  await Bun.sleep(0);
  expect(fake.turns).toHaveLength(3);
});

test("nobody waits for a small prefix, or for a context that the parent's request has cached", async () => {
  const fake = makeHost();
  fake.host.models = async () => ["main", "other"].map((modelID) => ({ providerID: "alpha", modelID }));
  const long = fake.caller({ liveContext: async () => ({ tokens: 50_000 }) });
  expect(await startThree(fake, withFile(fake, 200))).toBe(0);
  expect(await startThree(fake, { context: "full" }, long)).toBe(0);
  expect(await startThree(fake, { context: "full", model: "alpha/other" }, long)).toBe(2);
});

test("a wait ends by itself, or with a stop", async () => {
  const prefixes = new Prefixes();
  const stopping = new AbortController();
  jest.useFakeTimers();
  const never = new Promise<boolean>(() => {});
  prefixes.enter("prefix", stopping.signal, never);
  const [stopped, patient] = [stopping, new AbortController()].map(({ signal }) =>
    prefixes.enter("prefix", signal, never),
  );
  stopping.abort();
  await stopped;
  expect(Bun.peek.status(patient)).toBe("pending");
  jest.advanceTimersByTime(5000);
  await patient;
});
