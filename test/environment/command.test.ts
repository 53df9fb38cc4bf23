import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { describeBothWays, makeRepo, open, useEnvironments, watchPipe } from "./fixture.ts";

useEnvironments();

describeBothWays("a command", (sandbox) => {
  const start = async () => open(await makeRepo(), { sandbox });

  test("gives the exit status, each line, and the tail of both streams in order", async () => {
    const { run } = await start();
    const lines = [];
    const short = await run("echo a; echo b >&2; printf '\\033[31mred'; exit 3", {
      onLine: (line) => lines.push(line),
    });
    expect(short).toMatchObject({ exitCode: 3, output: "a\nb\nred", couldNotRun: false });
    expect(lines).toEqual(["a", "b", "red"]);
    const long = await run("echo 'not ok 1 - the first'; seq 50000 >&2");
    expect(long.output.length).toBeLessThanOrEqual(16_384);
    expect(long).toMatchObject({ exitCode: 0, output: expect.stringMatching(/\n50000\n$/) });
    expect(long.excerpt).toStartWith("not ok 1 - the first\n");
  });

  test("is read as bash reads it, though the system's sh may be dash", async () => {
    const { run } = await start();
    expect(await run("sh -c 'exit 3' &> log")).toMatchObject({ exitCode: 3 });
    const activated = await run("echo A=1 > vars; source ./vars && [[ $A == 1 ]] && ! printenv POSIXLY_CORRECT");
    expect(activated).toMatchObject({ exitCode: 0, output: "" });
  });

  test("keeps its streams apart if asked", async () => {
    const { streams, output } = await (await start()).run("printf '10\\r20'; echo 'warning 7' >&2", { apart: true });
    expect(streams).toEqual({ stdout: "10\r20", stderr: "warning 7\n" });
    expect(output).toContain("warning 7");
  });

  test("that could not run is told from one that failed", async () => {
    const { run, close } = await start();
    expect(await run("no-such-program")).toMatchObject({ exitCode: 127, couldNotRun: true });
    expect(await run("touch x; ./x")).toMatchObject({ exitCode: 126, couldNotRun: true });
    expect(await run("a\0b")).toMatchObject({ exitCode: null, couldNotRun: true });
    await close();
    expect(await run("true")).toMatchObject({ couldNotRun: true, output: expect.stringContaining("has closed") });
  });

  test("times out though it ignores signals, and does not start once aborted", async () => {
    const { run } = await start();
    expect(await run("trap '' TERM; sleep 100", { timeoutMs: 50 })).toMatchObject({ timedOut: true, exitCode: null });
    expect(await run("sleep 100", { timeoutMs: 1 })).toMatchObject({ timedOut: true, exitCode: null });
    expect(await run("echo ran", { signal: AbortSignal.abort() })).toMatchObject({ aborted: true, output: "" });
  });

  test("that is aborted takes every descendant along, and never counts as passed", async () => {
    const { run } = await start();
    const { hold, opened, closed } = watchPipe();
    const controller = new AbortController();
    const result = run(`trap 'exit 0' TERM; ${hold}; sleep 100 & wait`, { signal: controller.signal, keep: true });
    await opened;
    controller.abort();
    expect(await result).toMatchObject({ aborted: true, timedOut: false, exitCode: null });
    await closed;
  });
});

test("a command whose folder is gone could not run", async () => {
  const { run, directory } = await open(await makeRepo());
  rmSync(directory, { recursive: true });
  expect(await run("true")).toMatchObject({ couldNotRun: true, output: expect.stringContaining(directory) });
});
