import { expect, test } from "bun:test";
import { followUpFork } from "../../src/fork/start/follow-up.ts";
import { recallTask } from "../../src/fork/start/recall.ts";
import { startFork } from "../../src/fork/start/start.ts";
import { findOwnFork } from "../../src/fork/store/family.ts";
import { type FakeHost, useFakeHost } from "../support/fake-host.ts";

const makeHost = useFakeHost();

/** Another release may have worded the fork's first message differently. */
function recall(fake: FakeHost, id: string, newestFirst: string[]) {
  const hidden = { type: "text", text: "A briefing.", synthetic: true };
  fake.host.transcript = async function* () {
    for (const text of newestFirst) yield { role: "user", parts: [hidden, { type: "text", text }] };
  };
  return recallTask(fake.host, id, new Set());
}

test.each([true, false])("a compacted fork keeps its role, and whether it is read-only (%p)", async (readOnly) => {
  const fake = makeHost();
  await startFork(fake.app, { caller: fake.caller() }, { prompt: "Do it.", readOnly });
  const { session } = await fake.nextTurn();
  const recalled = await recall(fake, session.id, ["Do it."]);
  expect(recalled).toMatch(/"Blocked:"[\s\S]*Do it\.$/);
  expect(recalled.includes("You are read-only")).toBe(readOnly);
  expect(recalled).not.toContain("A briefing.");
});

test("a compacted fork is told that a follow-up is read-only, until one is not", async () => {
  const fake = makeHost();
  const first = await startFork(fake.app, { caller: fake.caller() }, { prompt: "Do it." });
  (await fake.nextTurn()).answer();
  const { id } = await first.finished;
  const noEdits = { permission: "edit", pattern: "*", action: "deny" };
  const planning = fake.caller({ rules: [...fake.caller().rules, noEdits] });
  for (const caller of [planning, fake.caller()]) {
    const fork = await findOwnFork(fake.app, fake.chat.id, id);
    const { run } = await followUpFork(fake.app, { caller }, fork, { prompt: "More." });
    const turn = await fake.nextTurn();
    const recalled = await recall(fake, id, ["More.", "Do it."]);
    expect(/Do it\.[\s\S]*For this follow-up you are read-only[\s\S]*More\.$/.test(recalled)).toBe(caller === planning);
    expect(recalled.includes("read-only")).toBe(caller === planning);
    turn.answer();
    await run.finished;
  }
});
