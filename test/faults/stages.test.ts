// host: any
// Each stage of a race fails in turn, while OpenCode lives on.
import { beforeEach, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { gate, refuse } from "../support/model.ts";
import { Chat, field } from "../support/opencode.ts";
import { attemptIn, race, scoring, split, typedRace } from "../support/races.ts";
import { findRace, LACKS_BWRAP, ofEach, useHarness } from "./harness.ts";

const oc = useHarness({
  snapshots: false,
  options: {
    race: { setupCommand: "step setup && { sleep 600 > /dev/null 2>&1 & }", teardownCommand: "step teardown" },
  },
});
const { sandbox, traps, writes } = oc;
const two = () => [writes("one"), writes("two")];

beforeEach(() => {
  oc.model.judge = scoring({ two: 9, one: 5 });
});

async function expectApplies({ control, chat }, attempt: number | undefined, files: string[]): Promise<void> {
  traps.clear();
  expect(await control("apply", { attempt })).toStartWith("Applied");
  expect(oc.listNewFiles()).toEqual(files);
  await oc.expectNothingLostOrLeft(chat);
}

test("a folder that cannot be filled fails its attempt, and the next race runs", async () => {
  traps.fail("git *read-tree --reset*");
  const { result } = await oc.fork(writes("one"), { isolate: true });
  expect([field(result, "status"), field(result, "cause")]).toEqual(["failed", expect.stringContaining("injected")]);
  traps.clear();
  await expectApplies(await race(oc, two()), 1, ["one.txt"]);
});

test.skipIf(LACKS_BWRAP)("a sandbox that stops starting passes no test, and a check mends that", async () => {
  traps.fail("bwrap *test.sh*");
  const raced = await typedRace(oc, `--test "sh test.sh"`, two());
  expect(raced.result).not.toMatch(/^tests.*: passed/m);
  expect(raced.result).toContain("injected fault");
  expect(field(raced.result, "recommended")).toBe("none");
  traps.clear();
  expect(ofEach(await raced.control("check"), "tests")[1]).toStartWith("passed");
  await expectApplies(raced, 2, ["two.txt"]);
});

test("a setup that fails ends one attempt, and a teardown that fails ends none", async () => {
  traps.fail("setup 2");
  traps.fail("teardown *");
  const raced = await race(oc, two());
  expect(ofEach(raced.result, "status")).toEqual(["done", "failed"]);
  expect(ofEach(raced.result, "cause")[1]).toBe("race.setupCommand failed (exit 128): injected fault");
  expect(raced.result).toContain("warning: race.teardownCommand failed (exit 128): injected fault");
  await expectApplies(raced, 1, ["one.txt"]);
});

test("a folder deleted under an attempt fails that attempt alone", async () => {
  const [chat, pause] = [await oc.chat(), gate()];
  const approaches = [oc.script(...writes("one"), pause.step), oc.script(...writes("two"))];
  const running = chat.call("fork_race", { prompt: "Go.", approaches });
  await pause.reached;
  rmSync((await chat.children()).find(({ title }) => title.startsWith("Attempt 1")).directory, { recursive: true });
  pause.open();
  expect(ofEach(await running, "status")).toEqual(["failed", "done"]);
  await expectApplies({ chat, ...(await findRace(chat)) }, 2, ["two.txt"]);
});

test("a save that fails keeps the folder from later races, and names it", async () => {
  traps.fail("git *update refs/boomerang/*/1 *");
  const { result, chat } = await oc.fork(writes("precious"), { isolate: true });
  expect([field(result, "status"), field(result, "changes")]).toEqual(["failed", "not saved"]);
  traps.clear();
  await oc.fork(writes("later"), { isolate: true });
  const folder = /kept in (\S+)\.$/.exec(field(result, "cause"))[1];
  expect(readFileSync(path.join(folder, "precious.txt"), "utf8")).toBe("precious\n");
  await oc.expectNothingLostOrLeft(chat);
});

test("a record that cannot be written breaks the race off, and loses no work", async () => {
  const [chat, last] = [await oc.chat(), gate()];
  const running = chat.call("fork_session", { prompt: oc.script(...writes("one"), last.step), isolate: true });
  await last.reached;
  traps.fail("git *update refs/boomerang/*/record *");
  last.open();
  expect(await running).toMatch(/race_\w+ broke off: .*injected fault/);
  expect(await oc.expectNothingLostOrLeft(chat)).not.toContain("damaged");
  traps.clear();
  await expectApplies({ chat, ...(await findRace(chat)) }, 1, ["one.txt"]);
});

test("a measurement that fails gives no figure, and cannot win", async () => {
  traps.fail("measure 2");
  const raced = await typedRace(oc, `--minimize "step measure && echo 5"`, two());
  expect(ofEach(raced.result, "measure")[1]).toBe("no figure (it failed with exit 128: injected fault)");
  expect(field(raced.result, "recommended")).toBe("attempt 1");
  await expectApplies(raced, 1, ["one.txt"]);
});

test("a judge and then a refine that fail leave the attempts as they were", async () => {
  oc.model.judge = refuse(400, "No.");
  const raced = await race(oc, two());
  expect(field(raced.result, "doubts")).toContain("judge");
  oc.model.judge = scoring({ two: 9, one: 5 });
  const refined = await raced.control("refine", {
    attempt: 2,
    prompt: oc.script(...writes("half"), refuse(400, "No.")),
  });
  expect(ofEach(refined, "status", 3)).toEqual(["done", "done", "failed"]);
  expect(field(attemptIn(refined, 3), "changes")).toEndWith("half.txt, two.txt");
  expect(field(refined, "recommended")).toBe("attempt 2");
  await expectApplies(raced, 2, ["two.txt"]);
});

test("a split whose merge fails says so, and is merged when it is next read", async () => {
  traps.fail("git *merge-tree*");
  const { result, chat } = await split(oc, two());
  expect(result).toMatch(/race_\w+ broke off: .*injected fault/);
  expect(await oc.expectNothingLostOrLeft(chat)).not.toContain("damaged");
  traps.clear();
  await expectApplies({ chat, ...(await findRace(chat)) }, undefined, ["one.txt", "two.txt"]);
});

test("a partial apply that cannot be recorded is rolled back, and the one before it stands", async () => {
  const raced = await race(oc, [writes("one", "more"), writes("two", "other")]);
  await raced.control("apply", { attempt: 1, files: ["one.txt"] });
  traps.fail("git *update refs/boomerang/*/applied *");
  expect(await raced.control("apply", { attempt: 2, files: ["two.txt"] })).toContain("the files are as they were");
  expect([oc.listNewFiles(), field(await raced.control("list"), "applied")]).toEqual([
    ["one.txt"],
    "attempt 1 (one.txt)",
  ]);
  await expectApplies(raced, 1, ["more.txt", "one.txt"]);
});

test("a stale git lock stops neither a race nor its apply", async () => {
  const lock = sandbox.path(".git/index.lock");
  writeFileSync(lock, "");
  try {
    await expectApplies(await race(oc, two()), 2, ["two.txt"]);
    expect(existsSync(lock)).toBe(true);
  } finally {
    rmSync(lock, { force: true });
  }
});

test("a second OpenCode on the same repository leaves a live race alone", async () => {
  const [chat, pause] = [await oc.chat(), gate("Finished.")];
  const running = chat.call("fork_session", { prompt: oc.script(...writes("one"), pause.step), isolate: true });
  await pause.reached;
  const second = oc.anotherHost();
  try {
    await second.start();
    const other = new Chat(oc, await second.createChat(), second);
    const result = await other.call("fork_session", { prompt: oc.script(...writes("two")), isolate: true });
    expect(field(result, "changes")).toEndWith(": two.txt");
    expect(await other.call("fork_control", { action: "list" })).toContain("another chat's · running");
  } finally {
    await second.kill();
    pause.open();
  }
  expect(await running).toMatch(/status: done[\s\S]*changes: 1 file, \+1 -0: one.txt/);
  await oc.expectNothingLostOrLeft(chat);
});
