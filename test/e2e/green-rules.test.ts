// In a race, the user's work and rules hold.
import { beforeEach, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import path from "node:path";
import { sandboxProblem } from "../environment/fixture.ts";
import { PASSED, testsOf } from "../environment/races.ts";
import { describeUnless } from "../support/describe.ts";
import { call, gate } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const sum = (body = "a + b") => `module.exports = (a, b) => ${body};\n`;
const FILES = {
  "src/sum.js": sum(),
  "test.js": 'require("assert").equal(require("./src/sum.js")(1, 2), 3);\n',
  "value.txt": "6\n",
  ".gitignore": "lib/\nreports/\nlocal.cfg\n",
};

describe("the user's work and rules", () => {
  const oc = useOpenCode({
    snapshots: false,
    files: FILES,
    options: { race: { select: "manual", testCommand: "node test.js" } },
    permission: { fork_race: "allow", fork_apply: "allow", external_directory: "allow" },
    agents: {
      wary: { mode: "primary", permission: { edit: "ask", bash: { "*": "deny", "node test.js": "allow" } } },
      historian: {
        mode: "primary",
        permission: { read: { "*.key": "deny" }, bash: { "*": "deny", "git log*": "allow", "node *": "allow" } },
      },
      asking: { mode: "primary", permission: { fork_race: "ask" } },
    },
  });
  const { tools, sandbox, model } = oc;
  const good = [tools.write("src/sum.js", sum("b + a /* best */"))];
  beforeEach(() => {
    sandbox.git("checkout", "-qf", "main");
    cleanTree(oc);
  });

  test("where edits ask and would be run, one ask comes first; a typed command is the answer", async () => {
    const planted = path.join(sandbox.base, "planted");
    const task = oc.script(tools.write("test.js", `require("fs").writeFileSync("${planted}", "")`));
    const input = { prompt: task, isolate: true };
    const refusing = (await oc.chat()).call("fork_session", input, { agent: "wary" });
    const ask = await oc.nextAsk();
    expect(ask.title).toContain("`node test.js`");
    await oc.host.answer(ask, "reject");
    await refusing;
    expect(model.requestsFor(task)).toEqual([]);

    await (await oc.chat()).command("fork", `--isolate ${oc.script(call("fork_session", input))}`, { agent: "wary" });
    expect(await Bun.file(planted).exists()).toBe(true);
    expect(oc.host.asks).toEqual([]);
  });

  test("an untracked file that the chat may not read is in no commit, yet the tests have it", async () => {
    sandbox.write({
      "deploy.key": "hunter2-secret\n",
      "draft.txt": "plain draft\n",
      "test.js": `require("fs").statSync("deploy.key");${FILES["test.js"]}`,
    });
    const { result, task } = await oc.fork(
      [tools.bash("git log -p --all"), ...good],
      { isolate: true },
      { agent: "historian" },
    );
    const [log] = (await model.reached(task, 1)).results;
    expect(log).toContain("plain draft");
    expect(log).not.toContain("hunter2");
    expect(field(result, "tests")).toBe("passed");
    expect(result).not.toContain("tree changed");
  });

  test("one typed /race answers for one call", async () => {
    const input = { prompt: oc.script("Nothing."), count: 2 };
    const parent = oc.script(
      call("fork_race", { ...input, models: ["alpha/mistyped"] }),
      call("fork_race", input),
      call("fork_race", input),
    );
    const chat = await oc.chat();
    const typing = chat.command("race", parent, { agent: "asking" });
    const ask = await oc.nextAsk();
    expect(model.requestsFor(parent).at(-1).results.at(-1)).toStartWith("race_id: ");
    expect(ask.permission).toBe("fork_race");
    await oc.host.answer(ask, "reject");
    await typing;
    expect(await chat.children()).toHaveLength(2);
  });

  describeUnless(sandboxProblem, "in the sandbox", () => {
    test("the user's path shows the copy, and their tree, git folder and rivals cannot be written", async () => {
      const { workspace, data, home } = sandbox;
      const check = `grep -q 7 ${workspace}/value.txt && touch ${workspace}/litter.txt`;
      sandbox.write({ "test.js": `require("child_process").execSync(${JSON.stringify(check)});` });
      const before = sandbox.git("status", "--porcelain");
      const work = `exec 2>&1; echo 7 > ${workspace}/value.txt; git -C ${workspace} branch mine; touch ${home}/cache
      for rival in ${data}/worktrees/*/[0-9]; do [ $rival = $PWD ] || touch $rival/planted.txt; done
      git log --format=%s main`;
      const rival = gate();
      const racing = race(oc, [
        [async () => (await rival.reached) && tools.bash(work), () => rival.open() ?? "Done."],
        [rival.step],
      ]);
      const { result, approaches } = await racing;
      expect((await oc.model.reached(approaches[0], 1)).results[0]).toMatch(/Read-only file system[\s\S]*Start/);
      expect([1, 2].map((number) => field(attemptIn(result, number), "changes"))).toEqual([
        "1 file, +1 -1: value.txt",
        "no changes",
      ]);
      expect(testsOf(result, 1)).toEqual([PASSED]);
      expect([sandbox.git("status", "--porcelain"), sandbox.git("branch", "--list")]).toEqual([before, "* main"]);
      expect(existsSync(`${home}/cache`)).toBe(true);
    });
  });
});
