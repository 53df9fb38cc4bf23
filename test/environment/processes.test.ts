import { expect, test } from "bun:test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { describeNote } from "../../src/format/people/race-notes.ts";
import { reservePorts } from "../../src/race/environment/ports.ts";
import { findScopes, listFromPs } from "../../src/race/environment/processes.ts";
import {
  afterTest,
  describeBothWays,
  isRunning,
  makeFolder,
  makeRepo,
  open,
  openIn,
  read,
  runShell,
  takeFolder,
  useEnvironments,
  watchPipe,
} from "./fixture.ts";

useEnvironments();

const SLEEPER = `sh -c 'echo $$ > "$0"; exec sleep 300' "$TMPDIR/up"`;
const WAYS = [
  `nohup ${SLEEPER}`,
  `env -i ${SLEEPER}`,
  ...(process.platform === "linux" ? [`setsid ${SLEEPER}`, `env -i setsid -f ${SLEEPER}`] : []),
];
/** Leaves a process behind in each way, and prints their ids. */
const LEAVE = WAYS.map(
  (way) => `mkfifo "$TMPDIR/up"; (${way} >/dev/null 2>&1 &); cat "$TMPDIR/up"; rm "$TMPDIR/up"`,
).join("\n");
const areRunning = (output) => output.trim().split("\n").map(isRunning);
const [ALL, NONE] = [WAYS.map(() => true), WAYS.map(() => false)];

/** Opens an environment in another process, runs `setup` in it, and waits to be killed. */
async function openElsewhere(request, setup) {
  const code = `import { openEnvironment } from ${JSON.stringify(path.join(import.meta.dir, "../../src/race/environment/open.ts"))};
    const environment = await openEnvironment(${JSON.stringify(request)});
    console.log((await environment.run(${JSON.stringify(setup)}, { timeoutMs: 0, keep: true })).output);
    setInterval(() => {}, 1000);`;
  const child = spawn(process.execPath, ["-e", code], { env: process.env, stdio: ["ignore", "pipe", "inherit"] });
  afterTest(() => child.kill("SIGKILL"));
  const [said] = await once(child.stdout, "data");
  return { said: String(said).trim(), pid: child.pid, kill: () => child.kill("SIGKILL") && once(child, "exit") };
}

describeBothWays("processes", (sandbox) => {
  test("a command's end with it, the shell's when stopped, and the setup's after the teardown", async () => {
    const teardown = "kill -0 $(cat setup.pids) && echo $BOOMERANG_PORT >> torn-down";
    const attempt = await open(await makeRepo(), { sandbox, teardown });
    const setup = (await attempt.run(`{ ${LEAVE}; } | tee setup.pids`, { keep: true })).output;
    const shell = await attempt.its(LEAVE);
    expect(areRunning(await attempt.ours(LEAVE))).toEqual(NONE);
    expect([setup, shell].map(areRunning)).toEqual([ALL, ALL]);
    await attempt.stopProcesses();
    expect([setup, shell].map(areRunning)).toEqual([ALL, NONE]);
    const later = await attempt.its(LEAVE);
    expect(await Promise.all([attempt.close(), attempt.close()])).toEqual([[], []]);
    expect([setup, later].map(areRunning)).toEqual([NONE, NONE]);
    expect(read(attempt.root, "torn-down")).toBe(`${attempt.port}\n`);
  });

  test("a server that setup started can go on printing", async () => {
    const attempt = await open(await makeRepo(), { sandbox });
    await attempt.run("mkfifo go done; (cat go; seq 200000 && echo alive > done) &", { keep: true });
    expect(await attempt.ours("echo > go; cat done; rm go done")).toBe("alive");
  });

  test("a rival's, and the user's own in the same folder, are left alone", async () => {
    const repo = await makeRepo();
    const [attempt, rival] = [await open(repo, { sandbox }), await open(repo, { sandbox, attempt: 2 })];
    const editor = spawn("sleep", ["300"], { cwd: attempt.directory, env: { BOOMERANG_ATTEMPT: "1" } });
    afterTest(() => editor.kill());
    const rivals = await rival.its(LEAVE);
    await attempt.its(LEAVE);
    await attempt.close();
    expect([isRunning(editor.pid), areRunning(rivals)]).toEqual([true, ALL]);
  });

  test("after kill -9 the watchdog runs the teardown, and ends them all", async () => {
    const folder = await takeFolder(await makeRepo());
    const { hold, closed } = watchPipe();
    const log = `${makeFolder()}/log`;
    const teardown = `echo "$BOOMERANG_ATTEMPT \${BUN_BE_BUN-} $TMPDIR" >> ${log}`;
    const other = await openElsewhere({ ...folder, sandbox, teardown }, `${hold}; ${LEAVE}`);
    expect(areRunning(other.said)).toEqual(ALL);
    await other.kill();
    await closed;
    // It waits for the watchdog to finish.
    await openIn(folder);
    const [attempt, asBun, temporary] = read(log, "").split(/[ \n]/);
    expect([attempt, asBun, existsSync(temporary)]).toEqual(["1", "", false]);
  });
});

test("if the watchdog dies too, the folder's next use ends what is left", async () => {
  const folder = await takeFolder(await makeRepo());
  const other = await openElsewhere({ ...folder, sandbox: false }, "sleep 300 & echo $!");
  const watchdog = (await listFromPs()).find(({ parent }) => parent === other.pid);
  process.kill(watchdog.pid, "SIGKILL");
  await other.kill();
  expect(isRunning(other.said)).toBe(true);
  await openIn(folder);
  expect(isRunning(other.said)).toBe(false);
});

test("ps finds marked processes, as it must where there is no /proc", async () => {
  const attempt = await open(await makeRepo());
  const [pid, mark] = (await attempt.its("sleep 300 >/dev/null 2>&1 & echo $! $BOOMERANG_MARK")).split(" ");
  expect([...findScopes(await listFromPs(), mark.slice(0, -1), new Map())]).toEqual([[Number(pid), 0]]);
});

test("a process belongs by its group or its parent too", () => {
  const table = [
    { pid: 5, parent: 1, group: 4, marks: [] },
    { pid: 6, parent: 5, group: 6, marks: [] },
    { pid: 7, parent: 1, group: 7, marks: ["9992"] },
  ];
  expect(Object.fromEntries(findScopes(table, "123", new Map([[4, 2]])))).toEqual({ 5: 2, 6: 2 });
});

test("a failed teardown is a warning, and a closed environment's shell runs nothing", async () => {
  const attempt = await open(await makeRepo(), { teardown: "echo no such container; exit 4" });
  const running = attempt.run("sleep 300");
  expect((await attempt.close()).map(describeNote)).toEqual([
    "race.teardownCommand failed (exit 4): no such container",
  ]);
  expect(await running).toMatchObject({ aborted: true });
  const refused = await runShell(attempt.wrapper, ["-c", "touch ran"], attempt.directory);
  expect(refused).toMatchObject({ exitCode: 126, output: expect.stringContaining("no attempt is at work") });
  expect(existsSync(`${attempt.directory}/ran`)).toBe(false);
});

test("knows whether anything has run in it, also once the folder has another", async () => {
  const folder = await takeFolder(await makeRepo());
  const environments = [];
  for (const use of [undefined, "ours", "its"]) {
    await environments.at(-1)?.close();
    environments.push(await openIn(folder));
    await environments.at(-1)[use]?.("true");
  }
  expect(environments.map(({ hasRun }) => hasRun())).toEqual([false, true, true]);
});

test("each environment has ten ports that no other has, in this process or another", async () => {
  const repo = await makeRepo();
  const other = await openElsewhere({ ...(await takeFolder(repo)), sandbox: false }, "echo $BOOMERANG_PORT");
  // Enough of them that mere chance would collide.
  const blocks = Array.from({ length: 120 }, () => reservePorts("attempt"));
  afterTest(() => Promise.all(blocks.map(({ release }) => release())));
  const firsts = [Number(other.said), ...blocks.map(({ first }) => first)].sort((a, b) => a - b);
  expect(firsts.filter((first, at) => first - firsts[at - 1] < 10)).toEqual([]);
  for (let at = 0; at < 10; at++)
    Bun.listen({ hostname: "127.0.0.1", port: blocks[0].first + at, socket: { data() {} } }).stop();
});
