// Races with no options set, as a new user meets them.
import { beforeEach, expect, test } from "bun:test";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race, scoring, typedRace } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  files: { "a.txt": "none\n" },
  permission: { fork_race: "allow", fork_apply: "allow" },
  agents: { careful: { mode: "primary", permission: { bash: { "npm *": "ask" } } } },
});
const { sandbox, model } = oc;
const writing = (...words: string[]) => words.map((word) => [oc.tools.write("a.txt", `${word}\n`)]);

beforeEach(() => {
  cleanTree(oc);
  oc.host.toasts.length = 0;
  model.judge = scoring({ "+bad": 10, "+one": 9, "+two": 8.5 });
});

test("the project's own tests are found, asked about and run", async () => {
  sandbox.write({ "package.json": JSON.stringify({ scripts: { test: "grep -qE '^n?one' a.txt" } }) });
  const running = typedRace(oc, "", writing("bad", "one"), { agent: "careful" });
  const ask = await oc.nextAsk();
  expect(JSON.stringify(ask)).toContain("npm test");
  await oc.host.answer(ask, "once");
  const { result } = await running;
  expect(field(attemptIn(result, 1), "tests")).toBe("failed (exit 1), a regression: the base passes");
  expect([field(result, "test command"), field(result, "recommended")]).toEqual(["npm test", "attempt 2"]);
});

test("records and ratings follow the files through the host's undo and redo", async () => {
  const { chat, control, id } = await race(oc, writing("one", "two"), { models: ["alpha/other", "beta/main"] });
  const other = await oc.chat();
  const expectApplied = async (text: string, applied: string, rated: string) => {
    const listed = await other.call("fork_control", { action: "list", id });
    expect([sandbox.read("a.txt"), field(listed, "applied").split(",")[0]]).toEqual([`${text}\n`, applied]);
    oc.host.toasts.length = 0;
    await other.command("forks", "ratings");
    await oc.toast(rated);
  };
  await control("apply", { attempt: 1 });
  await chat.undo();
  await expectApplied("none", "nothing", "No ratings yet");
  await chat.redo();
  await expectApplied("one", "attempt 1", "1216 alpha/other");
  await control("undo");
  await chat.undo();
  await expectApplied("one", "attempt 1", "1216 alpha/other");
  expect(await control("undo")).toStartWith("Undid attempt 1");
  expect(await control("apply", { attempt: 2, files: ["a.txt"] })).toStartWith("Applied attempt 2");
  await control("branch", { attempt: 2, name: "kept" });
  await chat.undo();
  await oc.toast("The branch kept stays");
});
