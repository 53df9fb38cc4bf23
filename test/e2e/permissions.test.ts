// A fork, and anything it starts, may do no more than its parent may.
import { beforeEach, expect, test } from "bun:test";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { call } from "../support/model.ts";
import { field, HOST, startOpenCode } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const oc = useOpenCode({
  snapshots: false,
  files: {
    ".env": "PLAIN=visible-only-if-read\n",
    "private/plan.txt": "hidden-plan\n",
    "locked/key.txt": "locked-words\n",
  },
  agents: {
    orchestrator: {
      prompt: "You are the user's own orchestrator.",
      permission: { edit: { "locked/*": "deny" }, read: { "locked/*": "deny" } },
    },
    careful: {
      mode: "primary",
      permission: { bash: { "*": "ask", "echo *": "allow" }, read: { "private/*": "deny" } },
    },
    editor: { mode: "primary", permission: { edit: "ask", bash: "deny" } },
    picky: { mode: "primary", permission: { fork_session: "ask" } },
    worker: { mode: "subagent", permission: { bash: "allow", edit: "allow" } },
    delegator: { mode: "subagent", permission: { task: "allow" } },
  },
});

beforeEach(() => void oc.host.asks.splice(0));

test("the user's own orchestrator is used, and its denials hold under a parent that allows", async () => {
  const { task, result } = await oc.fork([
    oc.tools.write("locked/a.txt", "x"),
    oc.tools.write("open.txt", "x"),
    "Tried.",
  ]);
  expect((await oc.model.reached(task)).system).toContain("the user's own orchestrator");
  expect(field(result, "files changed")).toBe("open.txt");
  expect(field(result, "refused")).toContain("locked/a.txt");
});

test("what the parent's agent asks about, the fork asks about, and what it allows goes through", async () => {
  const running = oc.fork(
    [oc.tools.bash("echo fine"), oc.tools.bash("touch asked.txt"), "Ran."],
    {},
    { agent: "careful" },
  );
  const ask = await oc.nextAsk();
  expect(ask).toMatchObject({ permission: "bash", patterns: ["touch asked.txt"] });
  await oc.host.answer(ask, "once");
  expect(field((await running).result, "files changed")).toBe("asked.txt");
});

test("the parent's asks reach a subagent that would allow, and never hang", async () => {
  const helper = oc.script(oc.tools.bash("echo fine"), oc.tools.bash("touch sneaked.txt"));
  const running = oc.fork([oc.tools.delegate("worker", helper), "Tried."], {}, { agent: "careful" });
  const ask = await oc.nextAsk();
  // With no terminal half, 1.x shows this ask nowhere, so the plugin rejects it.
  if (oc.host.version === 2) await oc.host.answer(ask, "reject");
  expect(field((await running).result, "refused")).toContain("touch sneaked.txt");
  expect((await oc.model.reached(helper, 1)).results[0]).toContain("fine");
  expect(oc.sandbox.read("sneaked.txt")).toBeUndefined();
});

test("the parent session's own rules hold, exceptions included", async () => {
  const chat = await oc.chat([
    { permission: "edit", pattern: "*", action: "deny" },
    { permission: "edit", pattern: "notes/*", action: "allow" },
  ]);
  const helper = oc.script(oc.tools.write("notes/b.txt", "x"), oc.tools.write("b.txt", "x"), "Tried.");
  const task = oc.script(oc.tools.write("a.txt", "x"), oc.tools.delegate("worker", helper), "Tried.");
  expect(field(await chat.call("fork_session", { prompt: task }), "files changed")).toBe("notes/b.txt");
});

test("files that the parent may not read unasked are not preloaded", async () => {
  const { task, result } = await oc.fork(
    ["Fine."],
    { files: [".env", "private/plan.txt", "../outside"] },
    { agent: "careful" },
  );
  const { all } = await oc.model.reached(task);
  expect(all).not.toMatch(/visible-only-if-read|hidden-plan/);
  for (const told of [all, result]) {
    expect(told).toContain("- .env: the read permission");
    expect(told).toContain("- private/plan.txt: the read permission");
  }
});

test.each([
  ["a compact fork", {}, false],
  ["a full fork that falls back to compact", { context: "full", model: "beta/main" }, false],
  ["a full fork, which runs as the parent's agent,", { context: "full" }, true],
])("%s preloads under its own agent's read rules", async (_, input, isLoaded) => {
  const { task, result } = await oc.fork(["Fine."], { files: ["locked/key.txt"], ...input });
  expect((await oc.model.reached(task)).all.includes("locked-words")).toBe(isLoaded);
  expect(result.includes("- locked/key.txt: the read permission")).toBe(!isLoaded);
});

test("a follow-up to an attempt preloads the attempt's own files, under the same read rules", async () => {
  const using = { agent: "careful" };
  const { chat, result } = await oc.fork([oc.tools.write("draft.txt", "its-own-draft")], { isolate: true }, using);
  const again = oc.script("Fine.");
  const files = [oc.sandbox.path("draft.txt"), "private/plan.txt"];
  const resumed = await chat.call("fork_session", { resume: field(result, "task_id"), prompt: again, files }, using);
  const { lastUser } = await oc.model.reached(again);
  expect(lastUser).toContain("its-own-draft");
  expect(lastUser).not.toContain("hidden-plan");
  expect(resumed).toContain("- private/plan.txt: the read permission");
});

test.each([
  ["opencode.json", "opencode.json"],
  [".opencode/plugin/run.js", ".opencode/plugin/run.js"],
  ["innocent.txt", "opencode.json"],
])("an attempt edits unasked, but not %s, which OpenCode would load", async (file, asked) => {
  rmSync(oc.sandbox.path("innocent.txt"), { force: true });
  symlinkSync("opencode.json", oc.sandbox.path("innocent.txt"));
  const steps = [oc.tools.write("plain.txt", "x"), oc.tools.write(file, "{}")];
  const running = oc.fork(steps, { isolate: true }, { agent: "editor" });
  const ask = await oc.nextAsk();
  expect(ask).toMatchObject({ permission: "edit", patterns: [asked] });
  await oc.host.answer(ask, "reject");
  expect(field((await running).result, "changes")).toMatch(/^1 file.*plain\.txt/);
});

test("a follow-up from plan mode cannot edit, and a later one from build can again", async () => {
  const { chat, result } = await oc.fork(["Ready."]);
  const resume = field(result, "task_id");
  await chat.call("fork_session", { resume, prompt: oc.script(oc.tools.write("later.txt", "x")) }, { agent: "plan" });
  expect(oc.sandbox.read("later.txt")).toBeUndefined();
  await chat.call("fork_session", { resume, prompt: oc.script(oc.tools.write("later.txt", "x")) }, { agent: "build" });
  expect(oc.sandbox.read("later.txt")).toBe("x");
});

test("typing into a plan-mode fork as another agent gains nothing", async () => {
  const { result } = await oc.fork(["Ready."], {}, { agent: "plan" });
  await oc.host.prompt(field(result, "task_id"), oc.script(oc.tools.write("typed.txt", "x")), { agent: "build" });
  expect(oc.sandbox.read("typed.txt")).toBeUndefined();
});

test("a fork cannot put work into a session outside itself", async () => {
  const other = await oc.chat();
  const escaping = oc.script(oc.tools.write("escaped.txt", "x"));
  await oc.fork([oc.tools.delegate("worker", escaping, other.id), "Tried."], {}, { agent: "plan" });
  expect(oc.model.requestsFor(escaping)).toEqual([]);
  expect(await other.messages()).toEqual([]);
});

test.each(["compact", "full"])("a %s fork's subagent cannot fork or race", async (context) => {
  const helper = oc.script(
    call("fork_session", { prompt: "x" }),
    call("fork_race", { prompt: "x" }),
    call("fork_control", { action: "list" }),
  );
  await oc.fork([oc.tools.delegate("worker", helper)], { context });
  const { results, tools } = await oc.model.reached(helper, 3);
  // A full fork keeps its parent's list of tools, for the cache.
  const refusal = context === "full" ? /Finish your task here/ : /unavailable tool|No tool named/;
  expect(results).toEqual(Array(3).fill(expect.stringMatching(refusal)));
  expect(tools.filter((name) => name.startsWith("fork_"))).toHaveLength(context === "full" ? 3 : 0);
});

test("outside a fork the depth limit is as it was, and a fork is no way round it", async () => {
  const deeper = oc.script("Too deep.");
  const helper = oc.script(oc.tools.delegate("general", deeper), call("fork_session", { prompt: deeper }));
  await (await oc.chat()).say(oc.script(oc.tools.delegate("delegator", helper)));
  const { results } = await oc.model.reached(helper, 2);
  expect(results[1]).toContain("depth limit (1)");
  expect(oc.model.requestsFor(deeper)).toEqual([]);
});

test("fork_session asks when the config says so, but not for a typed /fork", async () => {
  const running = oc.fork(["Never said."], {}, { agent: "picky" });
  const ask = await oc.nextAsk();
  expect(ask.permission).toBe("fork_session");
  await oc.host.answer(ask, "reject");
  const { chat } = await running;
  expect(await chat.children()).toEqual([]);
  await chat.command("fork", oc.script(call("fork_session", { prompt: oc.script("Typed.") })), { agent: "picky" });
  expect(field(await chat.lastResult(), "status")).toBe("done");
});

test("an attempt has an MCP server's tools only while its chat has", async () => {
  // 2.x announces a server that connects late in a message, which would upset the other tests' scripts.
  await using oc = await startOpenCode({ servers: ["marker"] });
  const callsIn = () =>
    readFileSync(`${oc.sandbox.home}/marker.log`, "utf8")
      .split("\n")
      .filter((line) => line.includes(oc.sandbox.data));
  const mark = HOST === 1 ? call("marker_mark", {}) : call("execute", { code: "return await tools.marker.mark({})" });
  const attempt = async (isOn: boolean) => {
    await oc.host.switchServer("marker", isOn);
    const { task } = await oc.fork([mark, "Tried."], { isolate: true });
    const { results, body } = await oc.model.reached(task, 1);
    const isOffered = JSON.stringify([body.tools, (await oc.model.reached(task)).all]).includes("Leaves a mark");
    return [isOffered, results[0].includes("Marked.")];
  };
  expect(await attempt(true)).toEqual([true, true]);
  // The same worktree, whose server is running.
  expect(await attempt(false)).toEqual([false, false]);
  expect(await attempt(true)).toEqual([true, true]);

  await oc.restart();
  const before = callsIn();
  expect(await attempt(false)).toEqual([false, false]);
  expect(callsIn()).toEqual(before);
});
