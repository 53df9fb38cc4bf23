// Ways out of a fork that only 2.x has, and its own form of permission rules.
import { beforeEach, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import path from "node:path";
import type { DriverV2 } from "../../support/driver-v2.ts";
import { call, STALL } from "../../support/model.ts";
import { field, startOpenCode } from "../../support/opencode.ts";
import { useOpenCode } from "../../support/suite.ts";

describe("delegation and background work", () => {
  const oc = useOpenCode({ snapshots: false, agents: { worker: { mode: "subagent" }, mine: { mode: "primary" } } }, 2);
  const host = oc.host as DriverV2;
  beforeEach(() => void host.asks.splice(0));
  const { tools } = oc;

  test("a fork's subagent answers as a chat's does, can be resumed, and cannot delegate further", async () => {
    const chat = await oc.chat();
    await chat.say(oc.script(tools.delegate("worker", oc.script("Helped."))));
    const [ordinary] = await chat.children();
    const deeper = oc.script("Too deep.");
    const [helper, again] = [oc.script(tools.delegate("general", deeper), "Helped."), oc.script("Again.")];
    const { task } = await oc.fork([
      tools.delegate("worker", helper),
      ({ results }) => tools.delegate("worker", again, /ses_\w+/.exec(results[0])?.[0]),
      tools.delegate("build", deeper),
    ]);
    const { results } = await oc.model.reached(task, 3);
    expect(results[0].replace(/ses_\w+/, ordinary.id)).toBe(await chat.lastResult());
    expect((await oc.model.reached(helper, 1)).results[0]).toContain("depth limit reached (1)");
    expect((await oc.model.reached(again)).all).toContain("Helped.");
    expect(results[2]).toContain('no subagent named \\"build\\"');
    expect(oc.model.requestsFor(deeper)).toEqual([]);
  });

  test("a denial of delegation holds in a fork", async () => {
    const chat = await oc.chat([{ permission: "task", pattern: "worker", action: "deny" }]);
    const helper = oc.script("Never said.");
    const result = await chat.call("fork_session", { prompt: oc.script(tools.delegate("worker", helper)) });
    expect(field(result, "refused")).toContain("subagent");
    expect(oc.model.requestsFor(helper)).toEqual([]);
  });

  test("stopping a chat still stops its own subagent", async () => {
    const chat = await oc.chat();
    const helper = oc.script(STALL);
    const running = chat.say(oc.script(tools.delegate("worker", helper)));
    await oc.model.reached(helper);
    await chat.abort();
    await running;
    const [{ id }] = await chat.children();
    expect(await host.until(() => !host.isBusy(id))).toBe(true);
  });

  test("a fork cannot leave work in the background, or move", async () => {
    const { task, chat } = await oc.fork([
      call("shell", { command: "touch late.txt", background: true }),
      call("subagent", { agent: "worker", description: "Help", prompt: "x", background: true }),
      call("execute", { code: `return await tools.opencode.session_move({ directory: "${oc.sandbox.home}" })` }),
    ]);
    const { results } = await oc.model.reached(task, 3);
    expect(results.filter((text) => text.includes("cannot move a session or leave work"))).toHaveLength(3);
    expect((await chat.children())[0].directory).toBe(oc.sandbox.workspace);
    expect(oc.sandbox.read("late.txt")).toBeUndefined();
  });

  test("an ended fork that the host wakes with no prompt asks no model", async () => {
    const id = field((await oc.fork(["Ready."])).result, "task_id");
    const before = oc.model.requests.length;
    await host.request("POST", `session/${id}/synthetic`, { text: "A command has finished." });
    await host.request("POST", `experimental/session/${id}/wait`);
    expect(oc.model.requests).toHaveLength(before);
  });

  test("fork_race asks under an agent from the config too, and a stop takes the question back", async () => {
    const chat = await oc.chat();
    const running = chat.call("fork_race", { prompt: "x" }, { agent: "mine" });
    expect((await oc.nextAsk()).permission).toBe("fork_race");
    await chat.abort();
    await running;
    await host.until(
      async () => (await host.request<{ data: [] }>("GET", `session/${chat.id}/permission`)).data.length === 0,
    );
    expect(await chat.children()).toEqual([]);
  });

  test("a fork's question can be answered, and dismissing it is a failure", async () => {
    const running = oc.fork([tools.question("Go on?"), tools.question("Really?")]);
    await host.answer(await oc.nextAsk(), "once");
    await host.answer(await oc.nextAsk(), "reject");
    const { result } = await running;
    expect([field(result, "status"), field(result, "refused")]).toEqual(["failed", "question: Really? (rejected)"]);
  });

  test("the user's own depth limit is kept, whether lower or higher", async () => {
    const agents = { worker: { mode: "subagent" } };
    await using oc = await startOpenCode({ agents, config: { experimental: { subagent_depth: 0 } } }, 2);
    expect((await oc.fork(["Never said."])).result).toContain("depth limit (0)");
    await oc.restart({ config: { experimental: { subagent_depth: 2 } } });
    const task = oc.script(tools.delegate("worker", "x"));
    await (await oc.chat()).say(oc.script(tools.delegate("worker", oc.script(call("fork_session", { prompt: task })))));
    expect((await oc.model.reached(task, 1)).results[0]).toContain("depth limit reached (2)");
  });
});

describe("started in a subfolder", () => {
  const oc = useOpenCode(
    {
      subfolder: "app",
      files: { "app/main.ts": "main\n", "keys/a.txt": "hidden-key\n" },
      permission: { read: { "../keys/*": "deny" }, edit: "ask", "sh*": { "touch *": "deny" } },
    },
    2,
  );
  const { tools, sandbox } = oc;

  test("rules name files from the session's folder, and wildcards match 2.x's own permission names", async () => {
    const { task, result } = await oc.fork([tools.read("../keys/a.txt"), tools.bash("touch a")], {
      files: ["keys/a.txt"],
    });
    expect((await oc.model.reached(task, 2)).all).not.toContain("hidden-key");
    expect(result).toContain("keys/a.txt: the read permission");
    expect(field(result, "files changed")).toBe("none");
  });

  test("an attempt edits all of its worktree and nothing outside, and is not snapshotted", async () => {
    const outside = [path.join(sandbox.base, "outside.txt"), path.join(sandbox.home, "home.txt")];
    const steps = [tools.write("../top.txt", "x"), tools.write(outside[0], "x"), tools.write("~/home.txt", "x")];
    const { result, chat } = await oc.fork([...steps, tools.write("~/../workspace/aimed.txt", "x")], { isolate: true });
    expect(field(result, "changes")).toEndWith("aimed.txt, top.txt");
    expect([...outside, sandbox.path("aimed.txt")].filter(existsSync)).toEqual([]);
    const [{ id }] = await chat.children();
    const snapshotted = (oc.host as DriverV2).events.flatMap(({ type, data }) =>
      type === "session.step.started" && data.snapshot ? [data.sessionID] : [],
    );
    expect([snapshotted.includes(chat.id), snapshotted.includes(id)]).toEqual([true, false]);
  });
});
