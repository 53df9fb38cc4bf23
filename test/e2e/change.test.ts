// A plain fork's own change: who is credited with what, its diff, and the way back.
import { beforeEach, describe, expect, test } from "bun:test";
import { chmodSync, existsSync, statSync, watch } from "node:fs";
import { call, gate, STALL } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { useOpenCode } from "../support/suite.ts";

const LINES = Array.from({ length: 30 }, (_, at) => `line ${at + 1}\n`).join("");
const oc = useOpenCode({
  files: { "a.txt": LINES, "b.txt": "b\n", ".gitignore": "*.log\n.env\n" },
  agents: { worker: { mode: "subagent" } },
  permission: { fork_apply: "allow", external_directory: "allow", bash: { "*": "allow", "node ask.js*": "ask" } },
});
const { sandbox, tools } = oc;
/** A program of which nobody can tell what it writes. */
const program = (code: string) => tools.bash(`node -e 'with (require("fs")) { ${code} }'`);
const swap = (from: string, to: string) => sandbox.write({ "a.txt": sandbox.read("a.txt").replace(from, to) });

/** Lets a test act while a command runs. Both signals are files outside the workspace. */
function pause() {
  const [started, go] = ["started", "go"].map((name) => `${sandbox.bin}/${name}-${crypto.randomUUID()}`);
  return {
    shell: `touch ${started}; until [ -e ${go} ]; do sleep 0.02; done`,
    reached: new Promise<void>((resolve) => {
      const watcher = watch(sandbox.bin, () => existsSync(started) && resolve(watcher.close()));
    }),
    open: () => Bun.write(go, ""),
  };
}

async function fork(...steps) {
  const { chat, result } = await oc.fork([...steps, "Done."]);
  const id = field(result, "task_id");
  return {
    chat,
    id,
    result,
    control: (action, more = {}, using?) => chat.call("fork_control", { action, id, ...more }, using),
  };
}

beforeEach(() => {
  sandbox.git("reset", "-q", "--hard");
  sandbox.git("clean", "-qfdx");
});

test("an undo takes back the fork's change alone, leaves the index, and can be taken back", async () => {
  swap("line 2\n", "mine, earlier\n");
  sandbox.write({ "notes.txt": "untracked\n", ".env": "KEY=hunter2\n", "staged.txt": "staged\n" });
  chmodSync(sandbox.path(".env"), 0o600);
  sandbox.git("add", "staged.txt");
  const helper = oc.script(tools.write("deep/helper.txt", "by a subagent\n"), "Helped.");
  const { result, control } = await fork(
    tools.bash("sed -i 's/line 15/the fork/' a.txt"),
    () => {
      swap("line 22\n", "mine, meanwhile\n");
      sandbox.write({ "user.txt": "mine\n" });
      return program('unlinkSync("notes.txt"); appendFileSync("a.txt", "the end\\n")');
    },
    tools.bash("rm .env"),
    tools.delegate("worker", helper),
  );
  expect(field(result, "files changed")).toBe(".env, a.txt, deep/helper.txt, notes.txt");
  const diff = await control("diff");
  expect(diff).toContain("-line 15\n+the fork\n");
  expect(diff).not.toMatch(/[-+]mine|hunter2/);

  swap("line 8\n", "mine, later\n");
  const [withFork, index] = [sandbox.read("a.txt"), sandbox.git("ls-files", "--stage")];
  expect(await control("undo")).toContain("4 files changed");
  expect(sandbox.read("a.txt")).toBe(withFork.replace("the fork", "line 15").replace("the end\n", ""));
  expect(["notes.txt", ".env", "user.txt"].map((file) => sandbox.read(file))).toEqual([
    "untracked\n",
    "KEY=hunter2\n",
    "mine\n",
  ]);
  expect([existsSync(sandbox.path("deep")), statSync(sandbox.path(".env")).mode & 0o777]).toEqual([false, 0o600]);
  expect(sandbox.git("ls-files", "--stage")).toBe(index);
  expect(await control("undo")).toStartWith("Nothing was changed");
  await control("apply");
  expect([sandbox.read("a.txt"), sandbox.read("notes.txt")]).toEqual([withFork, undefined]);
  expect(sandbox.git("log", "--all", "--oneline").split("\n")).toHaveLength(1);
});

test("on a clash, in plan mode, without fork_apply or from another chat, an undo changes nothing", async () => {
  const { id, control } = await fork(tools.bash("echo new > new.txt; sed -i 's/line 15/the fork/' a.txt"));
  expect(await control("undo", {}, { agent: "plan" })).toContain("edit permission denies");
  expect(await (await oc.chat()).call("fork_control", { action: "undo", id })).toContain("not a fork");
  swap("the fork", "mine");
  expect(await control("undo")).toMatch(/Nothing was changed.*a\.txt/);
  const denied = await oc.chat([{ permission: "fork_apply", pattern: "*", action: "deny" }]);
  const own = await denied.call("fork_session", { prompt: oc.script(tools.write("other.txt", "x"), "Done.") });
  expect(await denied.call("fork_control", { action: "undo", id: field(own, "task_id") })).toContain("fork_apply");
  expect([sandbox.read("new.txt"), sandbox.read("other.txt")]).toEqual(["new\n", "x"]);
});

test("a copy into the top folder lists that file, and nothing of git's", async () => {
  sandbox.write({ ".env": "old\n", "conf/.env": "new\n" });
  const { result, control } = await fork(tools.bash("cp -r conf/. ."));
  expect(field(result, "files changed")).toBe(".env");
  await control("undo");
  expect(sandbox.read(".env")).toBe("old\n");
});

const many = (folder: string) => Object.fromEntries(Array.from({ length: 120 }, (_, at) => [`${folder}/${at}`, "x"]));

test("among many named files, the ignored ones are restored, or said to have no undo", async () => {
  sandbox.write({ ...many("app"), ...many("runs.log"), "app/.env": "inner\n", ".env": "outer\n" });
  const { result, control } = await fork(tools.bash("rm -rf runs.log app .env; echo x > new.log"));
  expect(field(result, "no undo for")).toStartWith("runs.log (");
  await control("undo");
  const left = ["app/7", "app/.env", ".env", "new.log"].map((file) => sandbox.read(file));
  expect(left).toEqual(["x", "inner\n", "outer\n", undefined]);
});

test("an undo does not delete files that were moved from a folder which it cannot restore", async () => {
  sandbox.write(many("runs.log"));
  const { control } = await fork(tools.bash("mv runs.log runs; echo x > b.txt"));
  expect(await control("undo")).toContain("no undo for: runs.log, runs/0");
  expect([sandbox.read("runs/7"), sandbox.read("b.txt")]).toEqual(["x", "b\n"]);
});

test("a package that was moved with its installs has its own files moved back", async () => {
  sandbox.write({ ...many("app/node_modules"), "app/index.js": "code\n" });
  await (await fork(tools.bash("mv app lib"))).control("undo");
  expect([sandbox.read("app/index.js"), sandbox.read("lib/index.js")]).toEqual(["code\n", undefined]);
});

test("a file whose name starts like an id can be undone by name", async () => {
  const { chat } = await fork(tools.bash("touch race_test.go ses_client.py"));
  for (const file of ["race_test.go", "ses_client.py"]) await chat.command("forks", `undo ${file}`);
  expect(sandbox.git("status", "--porcelain")).toBe("");
});

test("two forks side by side, and the user, each keep their own files", async () => {
  const waits = pause();
  const first = fork(tools.bash(`echo 1 > one.txt; ${waits.shell}; echo 1 >> one.txt`));
  await waits.reached;
  const second = await fork(tools.write("two.txt", "2\n"), program('writeFileSync("three.txt", "3")'));
  sandbox.write({ "user.txt": "mine\n" });
  await waits.open();
  const { result } = await first;
  expect([result, second.result].map((one) => field(one, "files changed"))).toEqual(["one.txt", "three.txt, two.txt"]);
  expect(result + second.result).not.toMatch(/author unknown|user\.txt/);
});

test("what either of two programs may have written is set apart, and undone only by name", async () => {
  const waits = pause();
  const first = fork(tools.write("own.txt", "own\n"), tools.bash(`node -e 0; ${waits.shell}`));
  await waits.reached;
  await (await oc.chat()).say(oc.script(program('writeFileSync("theirs.txt", "x")'), tools.write("named.txt", "x")));
  await waits.open();
  const { chat, id, result, control } = await first;
  expect(field(result, "files changed")).toBe("own.txt");
  expect(field(result, "author unknown")).toStartWith("theirs.txt (");
  expect(await control("undo")).toContain("author unknown: theirs.txt");
  expect([sandbox.read("own.txt"), sandbox.read("theirs.txt")]).toEqual([undefined, "x"]);
  const undoing = control("undo", { files: ["theirs.txt"] });
  await oc.host.answer(await oc.nextAsk(), "reject");
  await undoing;
  expect(sandbox.read("theirs.txt")).toBe("x");
  await chat.command("forks", `undo ${id} theirs.txt`);
  expect(sandbox.read("theirs.txt")).toBeUndefined();
});

test("what the user writes while a command waits for their answer is not the fork's", async () => {
  sandbox.write({ "ask.js": 'setTimeout(() => require("fs").writeFileSync("made.txt", "x"), 200)' });
  const running = fork(tools.bash("node ask.js"));
  const ask = await oc.nextAsk();
  sandbox.write({ "b.txt": "mine\n" });
  await oc.host.answer(ask, "once");
  const { result, control } = await running;
  expect(field(result, "files changed")).toBe("made.txt");
  await control("undo");
  expect([sandbox.read("made.txt"), sandbox.read("b.txt")]).toEqual([undefined, "mine\n"]);
});

test("a follow-up lists what it added, and an undo takes back both runs", async () => {
  const { chat, id, control } = await fork(tools.write("first.txt", "1"), tools.bash("touch tmp; rm tmp"));
  const again = await chat.call("fork_session", {
    resume: id,
    prompt: oc.script(tools.write("second.txt", "2"), "Done."),
  });
  expect(field(again, "files changed")).toBe("second.txt");
  await control("undo");
  expect(sandbox.git("status", "--porcelain")).toBe("");
});

test("a fork that only reads stores nothing, and a running one cannot be undone", async () => {
  const { id, result, control } = await fork(
    tools.read(sandbox.path("b.txt")),
    tools.bash("grep -c line a.txt | wc -l"),
  );
  expect([field(result, "files changed"), await control("diff")]).toEqual(["none", `the change of ${id}: no changes`]);
  const held = gate();
  const { chat, result: started } = await oc.fork([tools.write("early.txt", "x"), held.step], { background: true });
  await held.reached;
  const ask = (action) => chat.call("fork_control", { action, id: field(started, "task_id") });
  expect(await ask("diff")).toContain("so far: 1 file\nadded early.txt");
  expect(await ask("undo")).toContain("still running");
  held.open();
  expect(await chat.received("<fork_summary>")).toContain("files changed: early.txt");
});

test("after a kill, a resumed fork lists what it had written, and that and earlier changes can be undone", async () => {
  const earlier = await fork(tools.write("earlier.txt", "x"));
  const waits = pause();
  const chat = await oc.chat();
  const task = oc.script(tools.write("before.txt", "x"), tools.bash(`echo x > during.txt; ${waits.shell}`), STALL);
  void chat.say(oc.script(call("fork_session", { prompt: task }))).catch(() => {});
  await waits.reached;
  const [{ id }] = await chat.children();
  await oc.restart();
  await waits.open();
  sandbox.write({ "user.txt": "mine\n" });
  const resumed = await chat.call("fork_session", { resume: id, prompt: oc.script("Finished.") });
  expect(field(resumed, "files changed")).toBe("before.txt, during.txt");
  await chat.call("fork_control", { action: "undo", id });
  await earlier.control("undo");
  expect(sandbox.git("status", "--porcelain")).toBe("?? user.txt");
});

describe("outside git", () => {
  const plain = useOpenCode({ git: false, files: { "a.txt": "a\n" }, permission: { fork_apply: "allow" } });

  test("file tools and commands are covered, and no repository is made", async () => {
    const { chat, result } = await plain.fork([
      tools.write("a.txt", "new\n"),
      program('writeFileSync("b.txt", "b")'),
      "Done.",
    ]);
    expect(field(result, "files changed")).toBe("a.txt, b.txt");
    await chat.call("fork_control", { action: "undo", id: field(result, "task_id") });
    expect(["a.txt", "b.txt"].map((file) => plain.sandbox.read(file))).toEqual(["a\n", undefined]);
    expect(existsSync(plain.sandbox.path(".git"))).toBe(false);
  });
});

test("a message typed into a fork tells it of an undo", async () => {
  const { id, control } = await fork(tools.write("b.txt", "the fork\n"));
  await control("undo");
  const typed = oc.script("Fine.");
  await oc.host.prompt(id, typed, { agent: "orchestrator" });
  expect((await oc.model.reached(typed)).all).toContain("your edits were taken back: b.txt");
});
