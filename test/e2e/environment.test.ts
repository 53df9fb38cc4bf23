import { beforeEach, describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { isRunning } from "../environment/fixture.ts";
import { files, options, PASSED, permission, testsOf, useLog } from "../environment/races.ts";
import { gate } from "../support/model.ts";
import { cleanTree, race } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

describe("without a sandbox", () => {
  const oc = useOpenCode({ snapshots: false, files, permission, options: options("off") });
  const { tools, sandbox } = oc;
  const log = `${sandbox.base}/log`;
  sandbox.env.COMPOSE_PROJECT_NAME = "shop";
  delete sandbox.env.OPENCODE_DISABLE_CLAUDE_CODE;
  const { logged, SERVER, WATCHER } = useLog(log);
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

  test("what an attempt writes over at the user's own path is named, and can be had back after a discard", async () => {
    const { workspace, base } = sandbox;
    const mine = { "value.txt": "mine\n", "my notes/é.md": "draft\n", "secret.pid": "ignored\n" };
    mkdirSync(`${base}/shared`, { recursive: true });
    writeFileSync(`${base}/shared/data`, "");
    sandbox.write({
      ...mine,
      "test.sh": `echo compose $COMPOSE_PROJECT_NAME >> ${log}; test -f ../shared/data && grep -qx 7 value.txt`,
    });
    const work = `sh -c "cd ${workspace}; echo lost | tee value.txt > secret.pid; rm -r 'my notes'"; echo 7 > value.txt`;
    const { result, control } = await race(oc, [[tools.bash(work)], ["Nothing."]]);
    expect(result).not.toContain("files are unchanged");
    for (const file of Object.keys(mine)) expect(result).toContain(file);
    expect(testsOf(result, 1)).toEqual([PASSED]);
    expect(new Set(["shop", ...logged("compose")]).size).toBe(logged("compose").length + 1);
    await control("discard");
    const [earlier] = /\/[^\s'`]+\/earlier\/race_\w+-\w+/.exec(result);
    execFileSync("cp", ["-R", `${earlier}/.`, workspace]);
    expect(Object.keys(mine).map((file) => sandbox.read(file))).toEqual(Object.values(mine));
    rmSync(sandbox.path("secret.pid"));
  });
});
