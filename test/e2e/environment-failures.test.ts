// host: any
import { beforeEach, describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { CARGO_BIN, cargoProblem, isRunning, PYTHON, pythonProblem } from "../environment/fixture.ts";
import { FAILED, files, options, PASSED, permission, testsOf, useLog } from "../environment/races.ts";
import { describeUnless } from "../support/describe.ts";
import { STALL } from "../support/model.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { cleanTree, race } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

describe("without a sandbox", () => {
  const oc = useOpenCode({ snapshots: false, files, permission, options: options("off") });
  const { tools, sandbox } = oc;
  const [log, venv, target] = ["log", "venv", "target"].map((name) => `${sandbox.base}/${name}`);
  Object.assign(sandbox.env, { CARGO_TARGET_DIR: target, PATH: `${sandbox.env.PATH}:${CARGO_BIN}` });
  const { logged, SERVER, WATCHER } = useLog(log);
  beforeEach(() => {
    cleanTree(oc);
    writeFileSync(log, "");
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

describeUnless(process.platform !== "linux" && "it is about bubblewrap", "where the sandbox does not work", () => {
  const oc = useOpenCode({ snapshots: false, files, permission, options: options("auto") });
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
