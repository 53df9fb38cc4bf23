import { expect, test } from "bun:test";
import { startFork } from "../../src/fork/start/start.ts";
import { recallTask } from "../../src/host/inheritance.ts";
import { useFakeHost } from "../support/fake-host.ts";

const makeHost = useFakeHost();

test.each([true, false])("a compacted fork keeps its role, and whether it is read-only (%p)", async (readOnly) => {
  const fake = makeHost();
  await startFork(fake.app, { caller: fake.caller() }, { prompt: "Do it.", readOnly });
  const { session, messages } = await fake.nextTurn();
  const told = [...messages[0].hidden, "A briefing."].map((text) => ({ type: "text", text, synthetic: true }));
  fake.host.transcript = async function* () {
    yield { role: "user", parts: [...told, { type: "text", text: "Do it." }] };
  };
  const recalled = await recallTask(fake.host, session.id, new Set());
  expect(recalled).toMatch(/"Blocked:"[\s\S]*Do it\.$/);
  expect(recalled.includes("You are read-only")).toBe(readOnly);
  expect(recalled).not.toContain("A briefing.");
});
