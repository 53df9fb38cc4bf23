import { beforeEach, describe, expect, test } from "bun:test";
import { call, costing, gate, STALL } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

describe("races", () => {
  const oc = useOpenCode({
    snapshots: false,
    files: { "list.txt": "line 1\n", ".gitignore": "ready\n", "app.env": "SETTING=old\n" },
    options: {
      race: {
        select: "manual",
        maxConcurrent: 2,
        sandbox: "off",
        setupCommand: "echo yes > ready",
        attemptBudgetUsd: 1,
        totalBudgetUsd: 1.5,
      },
    },
    permission: { fork_race: "allow", fork_apply: "allow" },
    agents: {
      careful: { mode: "primary", permission: { edit: "ask", fork_race: "ask", fork_apply: "ask" } },
    },
  });
  const { tools, sandbox } = oc;
  beforeEach(() => {
    cleanTree(oc);
    oc.host.toasts.length = 0;
  });

  test("file tools aimed at the user's tree land in the worktree, and a shell's escape is reported", async () => {
    sandbox.write({ "escaped.txt": "my draft\n" });
    const { result, control } = await race(oc, [
      [tools.write(sandbox.path("aimed.txt"), "x"), "Wrote."],
      [
        tools.bash(`echo x > ${sandbox.path("escaped.txt")}; ln -s ${sandbox.workspace} link`),
        tools.write("link/linked.txt", "x"),
        "Wrote.",
      ],
    ]);
    expect([sandbox.read("aimed.txt"), sandbox.read("linked.txt")]).toEqual([undefined, undefined]);
    expect(field(attemptIn(result, 1), "changes")).toContain("aimed.txt");
    expect(result).toMatch(/warning: the user's tree changed.*: escaped.txt/);
    expect(result).not.toContain("unchanged");
    const earlier = /kept in (\S+)\. /.exec(field(await control("check"), "earlier text"))[1];
    expect(await Bun.file(`${earlier}/escaped.txt`).text()).toBe("my draft\n");
  });

  test("a full-context attempt has the parent's prefix, and is told its own folder", async () => {
    const chat = await oc.chat();
    const task = oc.script("Fine.");
    const parent = oc.script(
      call("fork_session", { prompt: task, context: "full", isolate: true, files: ["list.txt"] }),
    );
    await chat.say(parent);
    const [{ body: before }, { body, lastUser }] = await Promise.all([
      oc.model.reached(parent),
      oc.model.reached(task),
    ]);
    expect(body.tools).toEqual(before.tools);
    expect(body.messages.slice(0, before.messages.length)).toEqual(before.messages);
    expect(lastUser).toContain('"./list.txt"');
    expect(lastUser).toContain(`Your working directory is now ${(await chat.children())[0].directory}.`);
  });

  test("the race and the apply ask, while the attempts edit unasked", async () => {
    const helper = oc.script(tools.write("b.txt", "b"));
    const running = race(
      oc,
      [[tools.write("a.txt", "a")], [tools.delegate("general", helper)]],
      {},
      { agent: "careful" },
    );
    const asked = async () => {
      const ask = await oc.nextAsk();
      await oc.host.answer(ask, "once");
      return ask.permission;
    };
    expect(await asked()).toBe("fork_race");
    const { control, result } = await running;
    expect(attemptIn(result, 1)).toContain("+1 -0: a.txt");
    expect(field(attemptIn(result, 2), "changes")).toContain("b.txt");
    expect(await control("apply", { attempt: 1 }, { agent: "plan" })).toContain("edit permission denies a.txt");
    const applying = control("apply", { attempt: 1 }, { agent: "careful" });
    expect([await asked(), await asked()]).toEqual(["fork_apply", "edit"]);
    await applying;
    expect(sandbox.read("a.txt")).toBe("a");
  });

  test("from plan mode attempts cannot edit, and a diff never shows what read rules protect", async () => {
    const { result, control } = await race(
      oc,
      [[tools.write("a.txt", "a")], [tools.bash("echo SETTING=hush > app.env")]],
      {},
      { agent: "plan" },
    );
    expect(field(attemptIn(result, 1), "changes")).toBe("no changes");
    expect(await control("diff", { attempt: 2 })).toMatch(/app.env: not shown[^=]*$/);
  });

  test("/race enforces its flags, saves work before the tests' litter, and tells a regression", async () => {
    const chat = await oc.chat();
    const approaches = [oc.script(tools.write("good.txt", "x")), oc.script(tools.write("bad.txt", "x"))];
    const parent = oc.script(call("fork_race", { prompt: "Go.", approaches, count: 5 }));
    await chat.command(
      "race",
      `-n 2 --models alpha/other,beta/main --test "touch litter; echo checked; test ! -e bad.txt && { test ! -e good.txt || grep -q x good.txt; }" ${parent}`,
      { agent: "careful" },
    );
    const result = await chat.lastResult();
    expect([1, 2].map((number) => field(attemptIn(result, number), "model"))).toEqual(["alpha/other", "beta/main"]);
    expect(attemptIn(result, 1)).toContain("changes: 1 file, +1 -0: good.txt\ntests: passed");
    expect(attemptIn(result, 2)).toContain(
      "tests: failed (exit 1), a regression: the base passes\ntest output ends: checked",
    );
    expect(field(result, "total")).toStartWith("2 attempts");

    await chat.command("forks", `apply ${field(result, "race_id")} 1`);
    await chat.command("forks", "ratings");
    expect(await oc.toast("won")).toContain("1216 alpha/other (1 won, 0 lost)\n1184 beta/main");
    expect(sandbox.read("good.txt")).toBe("x");
  });

  test("one attempt can be stopped, then the race: work is kept, and the queued one never starts", async () => {
    const chat = await oc.chat();
    const approaches = ["a", "b", "c", "d"].map((name) => oc.script(tools.write(`${name}.txt`, name), STALL));
    const running = chat.call("fork_race", { prompt: "Go.", approaches });
    await Promise.all([oc.model.reached(approaches[0], 1), oc.model.reached(approaches[1], 1)]);
    expect(oc.model.requestsFor(approaches[2])).toEqual([]);
    await chat.command(
      "forks",
      `stop ${(await chat.children()).find(({ title }) => title.startsWith("Attempt 1"))?.id}`,
    );
    await oc.model.reached(approaches[2], 1);
    await chat.abort();
    await running;
    const result = await chat.stoppedResult();
    expect(attemptIn(result, 1)).toMatch(/status: stopped\ncause: it was stopped by the user[\s\S]*a\.txt/);
    expect(attemptIn(result, 3)).toMatch(/status: stopped[\s\S]*c\.txt/);
    expect(attemptIn(result, 4)).toContain("cause: never started");
  });

  test("budgets stop an attempt, and then the race", async () => {
    const spend = (usd: number) => ({ ...tools.bash("true"), ...costing(usd) });
    const { result } = await race(oc, [[spend(1.1), STALL], [STALL], [spend(0.5), STALL], ["Never said."]]);
    expect([1, 2, 3, 4].map((number) => field(attemptIn(result, number), "status"))).toEqual(
      Array(4).fill("over_budget"),
    );
    expect(field(attemptIn(result, 1), "cause")).toContain("its budget of $1.00");
    expect(field(attemptIn(result, 4), "cause")).toContain("never started: the race spent $1.60");
  });

  test("/fork --isolate --bg delivers a change that a follow-up builds on, in its own folder", async () => {
    const chat = await oc.chat();
    const pause = gate("Rehearsed.");
    await chat.command(
      "fork",
      `--isolate --bg ${oc.script(call("fork_session", { prompt: oc.script(tools.write("one.txt", "1"), pause.step) }))}`,
    );
    const started = await chat.lastResult();
    expect(started).toMatch(/^race_id: race_\w+\ntask_id: ses_\w+\nstatus: running/);
    pause.open();
    expect(await chat.received("Rehearsed.")).toContain("changes: 1 file");
    await race(oc, [[tools.write("stranger.txt", "x")], ["Nothing."]]);

    const id = field(started, "task_id");
    const again = oc.script(tools.bash("ls; cp one.txt two.txt"), "Added more.");
    expect(field(await chat.call("fork_session", { prompt: again, resume: id }), "changes")).toContain(
      "one.txt, two.txt",
    );
    expect((await oc.model.reached(again, 1)).results[0]).not.toContain("stranger.txt");
    expect(sandbox.read("one.txt")).toBeUndefined();
    await chat.call("fork_control", { action: "apply", id });
    expect(sandbox.read("two.txt")).toBe("1");
  });

  test("after kill -9 the attempts' work is salvaged, and can be applied", async () => {
    const chat = await oc.chat();
    const approaches = ["a", "b", "c"].map((name) => oc.script(tools.write(`${name}.txt`, name), STALL));
    chat.call("fork_race", { prompt: "Go.", approaches }).catch(() => {});
    await Promise.all([oc.model.reached(approaches[0], 1), oc.model.reached(approaches[1], 1)]);
    await oc.restart();
    expect(await chat.call("fork_control", { action: "list" })).toContain("3 attempts: 3 interrupted");
    expect(await chat.call("fork_control", { action: "apply", attempt: 2 })).toContain("did not finish (interrupted)");
    expect(sandbox.read("b.txt")).toBe("b");
  });
});

describe("outside git", () => {
  const oc = useOpenCode({ git: false });

  test("a fork works and names its files; a race says why it cannot, and once it can, asks by default", async () => {
    const { result, chat } = await oc.fork([oc.tools.bash("echo x > made.txt")], { files: ["README.md"] });
    expect(field(result, "files changed")).toBe("made.txt");
    expect(await chat.call("fork_session", { prompt: "x", isolate: true })).toContain("git repository");
    expect(await chat.call("fork_race", { prompt: "x" })).toContain("git repository");
    await chat.command("race", "go");
    await oc.toast("git repository");
    expect(await chat.children()).toHaveLength(1);

    oc.sandbox.git("init", "-q");
    const running = (await oc.chat()).call("fork_race", { prompt: "x" });
    const ask = await oc.nextAsk();
    expect(ask.permission).toBe("fork_race");
    await oc.host.answer(ask, "reject");
    await running;
  });
});
