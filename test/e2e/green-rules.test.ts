// In a race, the user's work and rules hold.
import { beforeEach, describe, expect, test } from "bun:test";
import path from "node:path";
import { call } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race, scoring } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const sum = (body = "a + b") => `module.exports = (a, b) => ${body};\n`;
const FILES = {
  "src/sum.js": sum(),
  "test.js": 'require("assert").equal(require("./src/sum.js")(1, 2), 3);\n',
  ".gitignore": "lib/\nreports/\nlocal.cfg\n",
};

describe("the user's work and rules", () => {
  const oc = useOpenCode({
    files: FILES,
    options: { race: { select: "auto", testCommand: "node test.js" } },
    permission: { fork_race: "allow", fork_apply: "allow" },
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
  const broken = [tools.write("src/sum.js", sum("a - b"))];
  beforeEach(() => {
    sandbox.git("checkout", "-qf", "main");
    cleanTree(oc);
    model.judge = scoring({ best: 10 });
  });

  test("an attempt is told how it is graded, and one that is green on its own is applied", async () => {
    sandbox.write({ "local.cfg": "x" });
    const { result, approaches } = await race(oc, [good, broken]);
    const { lastUser } = await model.reached(approaches[0]);
    expect(lastUser).toMatch(/tested in a fresh copy.*: node test\.js/);
    expect(lastUser).toMatch(/Ports \d+ to \d+ are yours/);
    expect(lastUser).toMatch(/not in your copy: .*local\.cfg/);
    expect(field(attemptIn(result, 1), "tests")).toBe("passed");
    expect(attemptIn(result, 2)).toMatch(/<test_output>[\s\S]*AssertionError[\s\S]*<\/test_output>/);
    expect(field(result, "applied")).toBe("attempt 1");
  });

  test.each(["git checkout -q -b fix main", "git reset -q --hard main; git clean -qfd"])(
    "uncommitted work survives `%s`, and goes only on the user's word",
    async (command) => {
      sandbox.write({ "notes.txt": "mine\n", "test.js": `// mine\n${FILES["test.js"]}` });
      const { result, control, chat, id } = await race(oc, [[tools.bash(command), ...good], broken]);
      expect(attemptIn(result, 1)).toContain("changes: 1 file, +1 -1: src/sum.js");
      expect(field(result, "applied")).toMatch(/^nothing.*uncommitted work in notes\.txt, test\.js/);
      expect(await control("apply", { attempt: 1 })).toContain("Applied attempt 1");
      expect([sandbox.read("notes.txt"), sandbox.read("test.js")]).toEqual(["mine\n", `// mine\n${FILES["test.js"]}`]);

      const applying = chat.call("fork_control", { action: "apply", id, attempt: 1, files: ["notes.txt"] });
      const ask = await oc.nextAsk();
      expect(ask.title).toContain("takes away your uncommitted work in notes.txt");
      await oc.host.answer(ask, "once");
      await applying;
      expect(sandbox.read("notes.txt")).toBeUndefined();
    },
  );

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
});
