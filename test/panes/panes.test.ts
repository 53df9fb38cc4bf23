import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import { isAlive } from "../../src/util/owner.ts";
import { describeIn, findProcesses, MULTIPLEXERS, waitUntil } from "../support/multiplexers.ts";
import { startSession } from "./session.ts";

const MODULES = path.resolve(import.meta.dir, "../../node_modules");
const RUNTIMES = {
  tmux: path.join(MODULES, "opencode-ai/bin/opencode.exe"),
  zellij: path.join(MODULES, "@opencode/cli/bin/opencode.exe"),
};

const waitForExit = (pid: number) => waitUntil(() => !isAlive({ pid, host: hostname() }));

for (const name of MULTIPLEXERS) {
  describeIn(name, "fork panes", () => {
    test("show forks live, up to the cap, and give a freed place to the next", async () => {
      await using session = await startSession(name, { max: 2 });
      for (const id of ["a", "b", "c", "d"]) {
        await session.open(id);
        await session.say(id, `backlog of ${id}`);
      }
      await session.waitForText("backlog of b");
      await session.say("a", ", then more");
      await session.call("write", "a", { kind: "tool", id: "1", name: "bash", detail: "npm test", state: "failed" });
      await session.call("status", "a", { step: "thinking hard", cost: 0.25 });
      await session.waitForText(/thinking hard +\d.*s · \$0\.2500/);
      await session.waitForText("backlog of a, then more");
      await session.waitForText("✗ bash npm test");

      expect(await waitUntil(session.notices, (list) => list.length === 2)).toEqual([
        '"title c" is running without a pane for now: the limit is 2 panes.',
        '"title d" is running without a pane for now: the limit is 2 panes.',
      ]);
      await waitUntil(
        session.panes,
        ([user, ...viewers]) => user?.width > 100 && viewers.map((pane) => pane.title).join() === "title a,title b",
      );
      await waitUntil(session.hasFocus);

      await session.call("close", "c");
      await session.call("close", "a");
      await waitUntil(session.capture, (screen) => screen.includes("backlog of d") && !/backlog of [ac]/.test(screen));
      await waitUntil(session.hasFocus);
      expect(await session.notices()).toHaveLength(2);

      await session.call("dispose");
      await session.waitForPanes(1);
    });

    test("run on OpenCode's own executable, ignore the repository's Bun config, and end on kill -9", async () => {
      await using session = await startSession(name, { runtime: RUNTIMES[name] });
      const marker = path.join(session.directory, "preloaded");
      writeFileSync(path.join(session.directory, "bunfig.toml"), 'preload = ["./preload.js"]');
      writeFileSync(path.join(session.directory, "preload.js"), `require("fs").writeFileSync("${marker}", "")`);
      if (name === "tmux") await session.run("set-option", "-g", "remain-on-exit", "on");
      await session.open("a");
      await session.say("a", "hello");
      await session.waitForText("hello");
      const viewers = () => findProcesses(`${session.directory}/boomerang-`);
      expect(viewers()).not.toEqual([]);

      process.kill(await session.call<number>("pid"), "SIGKILL");
      await session.waitForPanes(1);
      await waitUntil(viewers, (list) => list.length === 0);
      expect(existsSync(marker)).toBe(false);
      expect(readdirSync(session.directory).filter((file) => file.startsWith("boomerang-"))).toEqual([]);
    });

    test("treat a title as text, and let the user close a pane", async () => {
      await using session = await startSession(name, { max: 1 });
      await session.open("a", "-x #{pane_id} #(touch ran) $(touch ran)\x1b[31m\n;");
      await session.open("b");
      const title = "-x #{pane_id} #(touch ran) $(touch ran) ;";
      await waitUntil(session.panes, (panes) => panes[1]?.title === title);
      await waitUntil(session.notices, (list) => list.length === 1);
      expect(existsSync(path.join(session.directory, "ran"))).toBe(false);

      await (name === "tmux" ? session.run("select-pane", "-R") : session.run("action", "move-focus", "right"));
      await session.press("C-c");
      await session.say("a", "still going");
      await waitUntil(session.panes, (panes) => panes.length === 2 && panes[1]?.title === "title b");
      expect(await session.notices()).toHaveLength(1);
    });

    test("run an attach program with a secret that no argv shows, and end it with the fork", async () => {
      await using session = await startSession(name);
      const secret = crypto.randomUUID();
      const script =
        'trap "" TERM HUP; echo $$ > pid; echo "has $SECRET, bun=$BUN_BE_BUN$BUN_JSC_useJIT."; exec sleep 60';
      await session.call("attach", { argv: ["sh", "-c", script], env: { SECRET: secret } });
      await session.open("a");
      await session.waitForText(`has ${secret}, bun=.`);
      expect(findProcesses(secret)).toEqual([]);

      await session.call("close", "a");
      await waitForExit(Number(readFileSync(path.join(session.directory, "pid"), "utf8")));
      await session.waitForPanes(1);

      await session.call("attach", { argv: ["sh", "-c", "exit 3"] });
      await session.open("b");
      expect(await waitUntil(session.notices, (list) => list.length > 0)).toEqual([
        "Could not show a fork in a pane: sh exited with status 3. The fork is not affected.",
      ]);
    });
  });

  describeIn(name, "a command pane", () => {
    test("gets the focus and a long argument exactly, and outlives us", async () => {
      await using session = await startSession(name);
      const directory = path.join(session.directory, "it's #{a} dir;");
      mkdirSync(directory);
      const message = `- ${"'a' \"b\" $c `d` #{e} é\\\n".repeat(1000)};`;
      const script = 'printf %s "$1" > received; echo listening; read line; echo "heard $line"; exit 4';
      const argv = ["sh", "-c", script, "sh", message];
      expect(await session.call("command", { argv, directory, title: "Tool" })).toEqual({
        status: "opened",
        multiplexer: name,
      });
      await session.waitForText("listening");
      expect(readFileSync(path.join(directory, "received"), "utf8")).toBe(message);

      process.kill(await session.call<number>("pid"), "SIGKILL");
      await session.waitForText("driver ended");
      await session.type("you");
      await session.press("Enter");
      await session.waitForText(/heard you[\s\S]*sh exited with status 4/);
      await session.press("Enter");
      await session.waitForPanes(1);
    });

    test("runs an interactive shell in a folder, with variables set and removed", async () => {
      await using session = await startSession(name, { env: { SHARED: "yours", KEPT: "kept" } });
      const directory = path.join(session.directory, "checkout");
      mkdirSync(directory);
      const variables = { BOOMERANG_PORT: "4100", SHARED: null, PS1: "ready> " };
      await session.call("command", { argv: ["sh", "-i"], variables, directory, title: "Attempt 2" });
      await session.waitForText("ready>");
      await session.type('echo "$BOOMERANG_PORT $KEPT [$SHARED] $(basename "$PWD")"');
      await session.press("Enter");
      await session.waitForText("4100 kept [] checkout");
      await session.press("C-d");
      await session.waitForPanes(1);
    });
  });
}

describeIn("tmux", "layout", () => {
  test("a small window gets a strip, and says when it is full", async () => {
    await using session = await startSession("tmux", { width: 80, height: 24 });
    for (const id of ["a", "b", "c"]) await session.open(id);
    expect(await waitUntil(session.notices, (list) => list.length > 0)).toEqual([
      '"title c" is running without a pane for now: the window has no room for another.',
    ]);
    const [user] = await session.waitForPanes(3);
    expect(user?.width).toBe(80);
    expect(user?.height).toBeGreaterThanOrEqual(16);
  });

  test("a zoomed pane stays zoomed, and the user's other panes stay open", async () => {
    await using session = await startSession("tmux");
    await session.run("split-window", "-d", "-v", "cat");
    await session.run("resize-pane", "-Z");
    await session.open("a");
    await session.waitForText("title a");
    expect(await session.run("display-message", "-p", "#{window_zoomed_flag} #{pane_id}")).toBe("1 %0\n");
    await session.call("close", "a");
    await session.waitForPanes(2);
    expect(await session.run("list-panes", "-F", "#{pane_id}")).toBe("%0\n%1\n");
  });

  test("a resumed fork gets a fresh pane, and a command that cannot start is a failure", async () => {
    await using session = await startSession("tmux");
    await session.open("a");
    await session.call("close", "a");
    await session.open("a", "again");
    await waitUntil(session.panes, (panes) => panes.length === 2 && panes[1]?.title === "again");
    expect(await session.notices()).toEqual([]);
    expect(await session.call("command", { argv: ["/no/such"], directory: "/", title: "x" })).toEqual({
      status: "failed",
      cause: expect.stringContaining("such could not be started"),
    });
  });
});

describeIn("zellij", "layout", () => {
  test("no pane opens under a user who is working in another, until they return", async () => {
    await using session = await startSession("zellij", { width: 120, height: 40 });
    await session.run("action", "new-pane", "--direction", "right", "--name", "editor", "--", "cat");
    await session.waitForPanes(2);
    await session.open("a");
    expect(await waitUntil(session.notices, (list) => list.length > 0)).toEqual([
      expect.stringContaining("has the focus"),
    ]);
    expect(await session.panes()).toHaveLength(2);
    await session.run("action", "move-focus", "left");
    await session.waitForText("working");
    await waitUntil(session.hasFocus);
  });
});
