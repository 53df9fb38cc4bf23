// host: any
// A short time limit, and the answers of a chat that has nothing to show.
import { expect, test } from "bun:test";
import { field } from "../support/opencode.ts";
import { useHarness } from "./harness.ts";

const oc = useHarness({ snapshots: false, options: { timeoutMinutes: 0.2 }, permission: { bash: "ask" } });

test("a fork or an attempt whose stream stalls times out and keeps its work, while one that waits for the user does not", async () => {
  const waiting = oc.fork([oc.tools.bash("true"), "Waited."]);
  const ask = await oc.nextAsk();
  const [plain, { result, chat }] = await Promise.all([
    oc.fork([{ text: "Thinking it over", stall: true }]),
    oc.fork([...oc.writes("one"), { text: "Almost", stall: true }], { isolate: true }),
  ]);
  expect(plain.result).toMatch(/status: timed_out[\s\S]*Thinking it over/);
  expect([field(result, "status"), field(result, "changes")]).toEqual(["timed_out", "1 file, +1 -0: one.txt"]);
  await oc.host.answer(ask, "once");
  expect(field((await waiting).result, "status")).toBe("done");
  await oc.expectNothingLostOrLeft(chat);
});

test("the list of a chat whose only race is discarded says that there is nothing", async () => {
  const { chat, result } = await oc.fork(["Changed nothing."], { isolate: true });
  await chat.call("fork_control", { action: "discard", id: field(result, "race_id") });
  expect(await chat.call("fork_control", { action: "list" })).toStartWith("This chat has no forks.");
});

test.each([
  ["--help", "/forks [find] <words of a title>"],
  ["cost", "This chat has no forks.\ntotal: $0.00"],
  ["background", "not waiting for a fork"],
  ["zebra crossing", 'No fork of this project has "zebra crossing"'],
])("/forks %s, with nothing to show, says so", async (text, answer) => {
  oc.host.toasts.length = 0;
  await (await oc.chat()).command("forks", text);
  await oc.toast(answer);
});
