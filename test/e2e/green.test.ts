// host: any
// "Tests passed" is said only of the saved change itself, tested undisturbed.
import { beforeEach, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import path from "node:path";
import { gate } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race, scoring, typedRace } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const sum = (body = "a + b") => `module.exports = (a, b) => ${body};\n`;
const FILES = {
  "src/sum.js": sum(),
  "test.js": 'require("assert").equal(require("./src/sum.js")(1, 2), 3);\n',
  ".gitignore": "lib/\nreports/\nlocal.cfg\n",
};

describe("green means green", () => {
  const oc = useOpenCode({
    snapshots: false,
    files: FILES,
    options: { race: { select: "auto", testCommand: "node test.js" } },
    permission: { fork_race: "allow", fork_apply: "allow" },
  });
  const { tools, sandbox, model } = oc;
  const good = [tools.write("src/sum.js", sum("b + a /* best */"))];
  const broken = [tools.write("src/sum.js", sum("a - b"))];
  beforeEach(() => {
    sandbox.git("checkout", "-qf", "main");
    cleanTree(oc);
    model.judge = scoring({ best: 10 });
    oc.host.toasts.length = 0;
  });

  test("a change that needs an ignored file that it wrote does not pass, and the file is named", async () => {
    const needsIgnored = tools.bash(
      `mkdir src/lib; mv src/sum.js src/lib/one.js; echo 'module.exports = require("./lib/one.js") // best' > src/sum.js; node test.js`,
    );
    const { result } = await race(oc, [[needsIgnored], broken]);
    expect(field(attemptIn(result, 1), "tests")).toStartWith("failed");
    expect(field(attemptIn(result, 1), "hint")).toContain("src/lib/one.js");
    expect(sandbox.read("src/sum.js")).toBe(sum());
  });

  test("tests that run another tree do not reach the change, even if it adds a test", async () => {
    const elsewhere = path.join(sandbox.base, "installed.js");
    await Bun.write(elsewhere, sum());
    sandbox.write({ "test.js": `require("assert").equal(require(${JSON.stringify(elsewhere)})(1, 2), 3);\n` });
    const breaks = [tools.write("src/sum.js", sum("0 /* best */")), tools.bash("echo '// one more case' >> test.js")];
    const { result } = await race(oc, [breaks, ["Nothing."]]);
    expect(field(attemptIn(result, 1), "tests")).toBe("passed, but they do not reach this change");
    expect(field(result, "applied")).toStartWith("nothing");
  });

  test("a rival that holds the tests' fixed port decides nothing", async () => {
    const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    const { port } = probe;
    probe.stop(true);
    const refused = path.join(sandbox.base, "refused");
    const listen = `require("net").createServer().listen(${port}, "127.0.0.1"`;
    sandbox.write({
      "test.js": `${FILES["test.js"]}${listen}, () => process.exit(0)).on("error", () => { require("fs").writeFileSync("${refused}", ""); process.exit(1) });\n`,
      // It holds the port until a graded run has been refused it.
      "hold.js": `const server = ${listen}, () => require("fs").writeFileSync("${refused}.held", "")).on("error", () => server.listen(${port}, "127.0.0.1"));
        setInterval(() => require("fs").existsSync("${refused}") && process.exit(0), 50);`,
    });
    const waitForRival = tools.bash(`until test -e ${refused}.held; do sleep 0.1; done`);
    const { result } = await race(oc, [
      [waitForRival, ...good],
      [tools.bash("node hold.js"), tools.write("src/sum.js", sum("+a + b"))],
    ]);
    expect(await Bun.file(refused).exists()).toBe(true);
    expect([1, 2].map((number) => field(attemptIn(result, number), "tests"))).toEqual(["passed", "passed"]);
    expect(field(result, "tests on the base")).toBe("passed");
  });

  test("a base that fails for want of an ignored file is told at once, with a hint", async () => {
    sandbox.write({ "local.cfg": "x", "test.js": 'require("fs").readFileSync("local.cfg");\n' });
    const held = gate(good[0]);
    const running = race(oc, [[held.step], ["Nothing."]]);
    expect(await oc.toast("Tests before any change: failed")).toMatch(/hint: .*local\.cfg.*\.worktreeinclude/);
    held.open();
    const { result } = await running;
    expect(field(attemptIn(result, 1), "tests")).toBe("failed (exit 1), as on the base");
    expect(field(result, "hint")).toContain("local.cfg");
  });

  test("--timeout sets the limit, and a run that meets it has a hint", async () => {
    const { result } = await typedRace(oc, '--test "sleep 60" --timeout 0.3', [good, ["Nothing."]]);
    expect(field(result, "tests on the base")).toBe("timed out");
    expect(field(result, "hint")).toMatch(/0\.3s.*--timeout/);
  });

  test("an isolated fork's ignored output is kept and named", async () => {
    const { result } = await oc.fork([tools.write("reports/audit.md", "Findings\n")], { isolate: true });
    const [, folder] = /^ignored files, kept in (.*): reports\/audit\.md$/m.exec(result) ?? [];
    expect(field(result, "changes")).toBe("only files that git ignores");
    expect(readFileSync(path.join(folder, "reports/audit.md"), "utf8")).toBe("Findings\n");
  });

  test("after a switch of branch nothing is applied automatically, and a manual apply says so first", async () => {
    const held = gate(good[0]);
    const running = race(oc, [[held.step], broken]);
    await held.reached;
    sandbox.git("checkout", "-qB", "other");
    held.open();
    const { result, control } = await running;
    expect(field(result, "applied")).toMatch(/^nothing.*other/);
    expect(await control("apply", { attempt: 1 })).toMatch(/^Nothing was applied.*other/);
    expect(sandbox.read("src/sum.js")).toBe(sum());
    expect(await control("apply", { attempt: 1 })).toContain("Applied attempt 1");
  });

  test("an attempt is told how it is graded, and one that is green on its own is applied", async () => {
    sandbox.write({ "local.cfg": "x" });
    const { result, approaches } = await race(oc, [good, broken]);
    const { lastUser } = await model.reached(approaches[0]);
    expect(lastUser).toMatch(/tested in a fresh worktree.*: node test\.js/);
    expect(lastUser).toMatch(/Ports \d+ to \d+ are yours/);
    expect(lastUser).toMatch(/not in your worktree: .*local\.cfg/);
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
});
