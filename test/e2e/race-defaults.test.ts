// Races with no options set, as a new user meets them.
import { beforeEach, expect, test } from "bun:test";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race, scoring, typedRace } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  files: { "a.txt": "none\n" },
  permission: { fork_race: "allow", fork_apply: "allow" },
  agents: { careful: { mode: "primary", permission: { fork_apply: "ask", bash: { "npm *": "ask" } } } },
});
const { sandbox, model } = oc;
const writing = (...words: string[]) => words.map((word) => [oc.tools.write("a.txt", `${word}\n`)]);
const judged = () => model.requests.filter(({ lastUser }) => lastUser.includes("<candidate label=")).length;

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

test("with no tests the result says so, gives the true reason, and a check does not pay the judge again", async () => {
  const { result, control } = await race(oc, writing("one", "two"));
  expect(field(result, "untested")).toMatch(/no tests ran.*race\.testCommand.*--test/);
  expect(result).not.toContain("test_pass_ratio");
  expect(field(result, "applied")).toBe(
    'nothing, because race.select is "confirm", which leaves the choice to the user',
  );
  expect(field(result, "doubts")).toStartWith("low confidence");
  const before = judged();
  const checked = await control("check");
  expect([field(checked, "recommended"), field(checked, "confidence"), judged()]).toEqual([
    "attempt 1",
    field(result, "confidence"),
    before,
  ]);
});

test("an agent asks before it discards unapplied work, from any chat", async () => {
  const { id, control } = await race(oc, writing("one", "two"));
  await control("apply", { attempt: 1 });
  const discarding = (await oc.chat()).call("fork_control", { action: "discard", id }, { agent: "careful" });
  const ask = await oc.nextAsk();
  expect(ask.permission).toBe("fork_apply");
  expect(ask.title).toMatch(/discard .*: attempt 2 \(1 file, \+1 -1: a\.txt\)\./);
  await oc.host.answer(ask, "reject");
  await discarding;
  expect(await control("diff", { attempt: 2 })).toContain("+two");
});

test("an isolated fork is spoken of as one fork, and once applied is discarded unasked", async () => {
  const { result, chat, task } = await oc.fork(writing("one")[0], { isolate: true });
  const id = field(result, "race_id");
  const said = [result, (await model.reached(task)).lastUser, (await chat.children())[0].title];
  for (const action of ["list", "diff", "apply"]) said.push(await chat.call("fork_control", { action }));
  said.push(await chat.call("fork_control", { action: "discard", id }, { agent: "careful" }));
  expect(said.at(-1)).toStartWith("Discarded");
  const lines = said.flatMap((text) => text.split("\n")).filter((line) => !line.includes("another chat's"));
  expect(lines.filter((line) => /\brace(?![_.])|attempt/i.test(line))).toEqual([]);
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

test("/race takes --help, and flags at the end of the line", async () => {
  const chat = await oc.chat();
  await chat.command("race", "--help");
  await oc.toast("[--minimize");
  await chat.command("race", "make it faster -n 11");
  await oc.toast("not 11");
  expect(await chat.children()).toEqual([]);
});
