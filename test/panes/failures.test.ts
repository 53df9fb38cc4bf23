import { afterEach, beforeEach, expect, test } from "bun:test";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { openCommandPane } from "../../src/panes/command-pane.ts";
import { createFeed } from "../../src/panes/feed.ts";
import { ForkPanes, type PanesOptions } from "../../src/panes/fork-panes.ts";
import { waitUntil } from "../support/multiplexers.ts";
import { forkOf } from "./fork.ts";

let directory: string;
beforeEach(() => {
  directory = mkdtempSync("/tmp/panes-");
});
const opened: ForkPanes[] = [];
afterEach(() => {
  for (const panes of opened.splice(0)) panes.dispose();
  rmSync(directory, { recursive: true });
});

function runForks(mode: PanesOptions["mode"], env: PanesOptions["env"]) {
  const notices: string[] = [];
  const panes = new ForkPanes({
    mode,
    max: 4,
    env: { PATH: directory, TMPDIR: directory, ...env },
    notify: (text) => notices.push(text),
  });
  opened.push(panes);
  for (const id of ["a", "b", "c"]) {
    panes.open(forkOf(id, { directory }));
    panes.update({ type: "activity", id, activity: { kind: "note", text: "hi" } });
  }
  return notices;
}

const insideTmux = () => ({ TMUX: `${directory}/none,1,0`, TMUX_PANE: "%0" });
const listFeeds = () => readdirSync(directory).filter((file) => file.startsWith("boomerang-"));

test.each(["tmux", "zellij"] as const)("a failing %s gives one notice and leaves no socket", async (name) => {
  const log = path.join(directory, "calls");
  writeFileSync(path.join(directory, name), `#!/bin/sh\necho >> ${log}\necho broken >&2\nexit 2\n`, { mode: 0o755 });
  const env = name === "tmux" ? insideTmux() : { ZELLIJ: "0", ZELLIJ_PANE_ID: "0" };
  const notices = runForks("auto", env);
  await waitUntil(() => existsSync(log) && readFileSync(log).length === 3 && listFeeds().length === 0);
  const cause = `${name} exited with status 2: broken`;
  expect(notices).toEqual([`Could not show a fork in a pane: ${cause}. The fork is not affected.`]);
  const request = { mode: name, env: { ...env, PATH: directory }, argv: ["true"], directory, title: "x" };
  expect(await openCommandPane(request)).toEqual({ status: "failed", cause });
});

test("zellij is asked again when a key press garbles its answer, so a user in another pane is left alone", async () => {
  const log = path.join(directory, "calls");
  const standIn = `#!/bin/sh
[ "$3" = --help ] && exit
echo "$2" >> ${log}
case $(($(${Bun.which("wc")} -l < ${log}))) in
  1) echo 'There is no active session!' >&2; exit 1 ;;
  2) ;;
  *) printf 'CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\\n1 terminal_7 vim\\n' ;;
esac
`;
  writeFileSync(path.join(directory, "zellij"), standIn, { mode: 0o755 });
  const notices = runForks("auto", { ZELLIJ: "0", ZELLIJ_PANE_ID: "0" });
  await waitUntil(() => notices.length > 0);
  expect(notices[0]).toContain("only while OpenCode's pane has the focus");
  expect(readFileSync(log, "utf8")).not.toContain("new-pane");
});

// The stand-in answers as the source of zellij 0.45 does. No such zellij is installed for the tests.
test("a zellij that has --no-focus opens each pane from the one to halve, and the focus never moves", async () => {
  const log = path.join(directory, "calls");
  const standIn = `#!/bin/sh
[ "$3" = --help ] && echo '--no-focus' && exit
echo "from $ZELLIJ_PANE_ID: $*" >> ${log}
[ "$2" = new-pane ] || exit 0
while [ "$1" != -- ]; do shift; done
shift
"$@" </dev/null >/dev/null 2>&1 &
echo "terminal_$(($(${Bun.which("grep")} -c new-pane ${log}) + 10))"
`;
  writeFileSync(path.join(directory, "zellij"), standIn, { mode: 0o755 });
  const notices = runForks("auto", { ZELLIJ: "0", ZELLIJ_PANE_ID: "4" });
  const read = () => (existsSync(log) ? readFileSync(log, "utf8") : "");
  const calls = await waitUntil(read, (text) => text.includes("--name=c"));
  expect(
    calls
      .replace(/ -- .*/g, "")
      .trim()
      .split("\n"),
  ).toEqual([
    "from 4: action new-pane --no-focus --close-on-exit --direction right --name=a",
    "from 4: action resize increase right --pane-id terminal_4",
    "from 4: action resize increase right --pane-id terminal_4",
    "from 11: action new-pane --no-focus --close-on-exit --direction down --name=b",
    "from 11: action new-pane --no-focus --close-on-exit --direction down --name=c",
  ]);
  expect(notices).toEqual([]);
});

test("a missing multiplexer is named", async () => {
  const notices = runForks("auto", insideTmux());
  await waitUntil(() => notices.length > 0 && listFeeds().length === 0);
  expect(notices).toEqual([expect.stringContaining("tmux is not on PATH")]);
});

test("outside a multiplexer, only a user who asked for one by name is told", async () => {
  expect(runForks("auto", {})).toEqual([]);
  expect(runForks("off", insideTmux())).toEqual([]);
  expect(runForks("zellij", insideTmux())).toEqual([expect.stringContaining("not running in zellij")]);
  expect(await openCommandPane({ mode: "auto", env: {}, argv: ["true"], directory, title: "x" })).toEqual({
    status: "no-multiplexer",
  });
  expect(readdirSync(directory)).toEqual([]);
});

test("a feed's folder is closed to other users", async () => {
  const feed = await createFeed({ TMPDIR: directory }, () => {});
  expect(listFeeds().map((folder) => statSync(path.join(directory, folder)).mode & 0o777)).toEqual([0o700]);
  feed.close();
  expect(listFeeds()).toEqual([]);
});
