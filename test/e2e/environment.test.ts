import { beforeEach, describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { CARGO_BIN, cargoProblem, isRunning, PYTHON, pythonProblem, sandboxProblem } from "../environment/fixture.ts";
import { describeUnless } from "../support/describe.ts";
import { gate, STALL } from "../support/model.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const permission = { fork_race: "allow", fork_apply: "allow" };
const commands = { setupCommand: "sh setup.sh", testCommand: "sh test.sh", teardownCommand: "sh teardown.sh" };
const options = (sandbox) => ({ race: { ...commands, select: "manual", extraTestSeconds: 0, sandbox } });
const files = {
  "setup.sh": "",
  "test.sh": "",
  "teardown.sh": "",
  "value.txt": "6\n",
  ".gitignore": "CLAUDE.md\n*.pid\nCargo.lock\n__pycache__\n",
};
const testsOf = (result, ...numbers) => numbers.map((number) => field(attemptIn(result, number), "tests"));
const [PASSED, FAILED] = [expect.stringMatching(/^passed(?!, but)/), expect.stringMatching(/^failed/)];

describe("without a sandbox", () => {
  const oc = useOpenCode({ files, permission, options: options("off") });
  const { tools, sandbox } = oc;
  const [log, venv, target] = ["log", "venv", "target"].map((name) => `${sandbox.base}/${name}`);
  Object.assign(sandbox.env, { CARGO_TARGET_DIR: target, PATH: `${sandbox.env.PATH}:${CARGO_BIN}` });
  delete sandbox.env.OPENCODE_DISABLE_CLAUDE_CODE;
  const logged = (kind) =>
    [...readFileSync(log, "utf8").matchAll(new RegExp(`^${kind} (.*)`, "gm"))].map(([, rest]) => rest);
  const SERVER = {
    "setup.sh": `sleep 300 & echo $! > server.pid; echo server $! >> ${log}; echo up $BOOMERANG_ATTEMPT $BOOMERANG_PORT >> ${log}`,
    "teardown.sh": `kill -0 $(cat server.pid) && echo down $BOOMERANG_ATTEMPT $BOOMERANG_PORT >> ${log}`,
  };
  const WATCHER = `nohup env -i setsid sh -c 'echo watcher $$ >> ${log}; while sleep 0.1; do date > watched.txt; done' >/dev/null 2>&1 &
    until [ -s watched.txt ]; do sleep 0.1; done`;
  beforeEach(() => {
    cleanTree(oc);
    writeFileSync(log, "");
  });

  test("setup's server lives as long as its attempt, which has its own ports, and nothing is left", async () => {
    sandbox.write({ ...SERVER, "test.sh": "kill -0 $(cat server.pid) && grep -q 7 value.txt" });
    const gates = [gate(), gate()];
    const work = "echo 7 > value.txt; kill -0 $(cat server.pid) && echo $BOOMERANG_ATTEMPT $BOOMERANG_PORT";
    const racing = race(oc, [
      [tools.bash(work), tools.bash(WATCHER), gates[0].step],
      [tools.bash(work), gates[1].step],
    ]);
    const seen = (await Promise.all(gates.map(({ reached }) => reached))).map(({ results }) =>
      results[0].split(/\s/, 2),
    );
    expect(seen.map(([attempt]) => attempt)).toEqual(["1", "2"]);
    expect(Math.abs(seen[0][1] - seen[1][1])).toBeGreaterThanOrEqual(10);
    expect(logged("watcher").map(isRunning)).toEqual([true]);
    for (const { open } of gates) open();
    expect(testsOf((await racing).result, 1, 2)).toEqual([PASSED, PASSED]);
    expect(logged("up")).toEqual(
      expect.arrayContaining([...seen.map((pair) => pair.join(" ")), expect.stringMatching(/^base/)]),
    );
    expect(logged("down").sort()).toEqual(logged("up").sort());
    expect([...logged("server"), ...logged("watcher")].filter(isRunning)).toEqual([]);
  });

  test("a failed teardown is named, and an ignored CLAUDE.md reaches the attempt", async () => {
    sandbox.write({ "teardown.sh": "echo no such container; exit 3", "CLAUDE.md": "Always answer in haiku." });
    const { result, approaches } = await race(oc, [[tools.bash("cat CLAUDE.md")], ["Done."]]);
    const inChat = oc.script("Hello.");
    await (await oc.chat()).say(inChat);
    rmSync(sandbox.path("CLAUDE.md"));
    expect(result).toContain("race.teardownCommand failed (exit 3): no such container");
    expect((await oc.model.reached(approaches[0], 1)).results[0]).toContain("haiku");
    // 2.x does not put that file into a chat's instructions either.
    const isTold = async (script) => (await oc.model.reached(script, 0)).all.includes("haiku");
    expect([await isTold(inChat), await isTold(approaches[0])]).toEqual(Array(2).fill(oc.host.version === 1));
  });

  describeUnless(cargoProblem, "with CARGO_TARGET_DIR set", () => {
    test("an attempt that does not compile fails, though it ends last", async () => {
      sandbox.write({
        "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test] fn total() {}\n",
        "test.sh": `cargo test --offline --lib && echo built $BOOMERANG_ATTEMPT >> ${log}`,
      });
      const afterRival = async () => (await waitUntil(() => logged("built").includes("1"), Boolean, 80_000)) && "Done.";
      const { result } = await race(oc, [
        [tools.bash("echo '#[test] fn more() {}' >> src/lib.rs; sh test.sh")],
        [tools.bash("echo 'not rust' >> src/lib.rs"), afterRival],
      ]);
      expect([testsOf(result, 1, 2), existsSync(target)]).toEqual([[PASSED, FAILED], false]);
    });
  });

  describeUnless(pythonProblem, "with an editable install", () => {
    test("an attempt that breaks the module fails, and a correct one passes", async () => {
      sandbox.write({
        "lib/cart.py": "total = 6\n",
        "test.sh": `${venv}/bin/python -c 'import cart; assert cart.total == 6'`,
      });
      execFileSync(PYTHON, ["-m", "venv", "--without-pip", venv]);
      const site = execFileSync(`${venv}/bin/python`, ["-c", "import site; print(site.getsitepackages()[0])"]);
      writeFileSync(`${String(site).trim()}/cart.pth`, sandbox.path("lib"));
      const { result, approaches } = await race(oc, [
        [tools.bash("echo 'tax = 1' >> lib/cart.py")],
        [tools.bash("echo 'total = 5' > lib/cart.py; sh test.sh")],
      ]);
      expect(testsOf(result, 1, 2)).toEqual([PASSED, FAILED]);
      expect((await oc.model.reached(approaches[1], 1)).results[0]).toContain("AssertionError");
    });
  });

  test("after kill -9 the teardown runs and nothing is left, with no restart", async () => {
    sandbox.write(SERVER);
    const approaches = [oc.script(tools.bash(WATCHER), STALL), oc.script(STALL)];
    (await oc.chat()).call("fork_race", { prompt: "Go.", approaches }).catch(() => {});
    await Promise.all([oc.model.reached(approaches[0], 1), oc.model.reached(approaches[1], 0)]);
    expect(logged("watcher").map(isRunning)).toEqual([true]);
    await oc.host.kill();
    try {
      await waitUntil(() => ![...logged("server"), ...logged("watcher")].some(isRunning));
      expect(logged("down").map((line) => line.split(" ")[0])).toEqual(expect.arrayContaining(["1", "2"]));
    } finally {
      await oc.host.start();
    }
  });
});

describeUnless(sandboxProblem, "in the sandbox", () => {
  const oc = useOpenCode({
    files,
    permission: { ...permission, external_directory: "allow" },
    options: options("required"),
  });
  const { tools, sandbox } = oc;

  test("the user's path shows the copy, and their tree, git folder and rivals cannot be written", async () => {
    const { workspace, data, home } = sandbox;
    sandbox.write({ "test.sh": `grep -q 7 ${workspace}/value.txt && touch ${workspace}/litter.txt` });
    const before = sandbox.git("status", "--porcelain");
    const work = `echo 7 > ${workspace}/value.txt; git -C ${workspace} branch mine; touch ${home}/cache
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

describeUnless(process.platform !== "linux" && "it is about bubblewrap", "where the sandbox does not work", () => {
  const oc = useOpenCode({ files, permission, options: options("auto") });
  writeFileSync(`${oc.sandbox.bin}/bwrap`, "#!/bin/sh\necho 'No permissions to create a new namespace' >&2; exit 1", {
    mode: 0o755,
  });

  test("auto goes on and says so once, and required refuses", async () => {
    const isolate = () => oc.fork([oc.tools.bash("echo 7 > value.txt")], { isolate: true });
    for (const _ of [1, 2]) expect((await isolate()).result).toContain("value.txt");
    expect(await oc.toast("without a sandbox")).toMatch(/No permissions.*user namespaces/);
    expect(oc.host.toasts.filter((toast) => toast.includes("without a sandbox"))).toHaveLength(1);

    await oc.restart({ options: options("required") });
    const { result, chat } = await isolate();
    expect(result).toMatch(/race.sandbox is "required".*user namespaces/);
    expect(await chat.children()).toEqual([]);
  });
});
