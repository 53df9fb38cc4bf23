// host: any
// What can be done with a race once it has ended.
import { beforeEach, describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { call, gate, refuse } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race, scoring, typedRace } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const lines = (changes = {}) =>
  Array.from({ length: 12 }, (_, at) => `${changes[at + 1] ?? `line ${at + 1}`}\n`).join("");

const LINES = `${Array.from({ length: 20 }, (_, index) => `line ${index + 1}`).join("\n")}\n`;

describe("a race as a workbench", () => {
  const oc = useOpenCode({
    snapshots: false,
    files: { "a.txt": lines(), "b.txt": "b\n", "list.txt": LINES, ".gitignore": "ready\n" },
    options: { race: { setupCommand: "echo $BOOMERANG_ATTEMPT > ready" } },
    permission: { fork_race: "allow", fork_apply: "allow" },
    agents: {
      careful: { mode: "primary", permission: { fork_apply: "ask" } },
      shy: { mode: "primary", permission: { bash: { "rm *": "deny" } } },
    },
  });
  const { tools, sandbox, model } = oc;
  const writes = (word: string) => [
    {
      calls: [tools.write("a.txt", lines({ 2: word })), tools.write("b.txt", `${word}\n`)].flatMap(
        ({ calls }) => calls,
      ),
    },
  ];
  const judged = () => model.requests.filter(({ lastUser }) => lastUser.includes("<candidate label=")).length;
  const writing = (...words: string[]) => words.map((word) => [tools.write("b.txt", `${word}\n`)]);
  const inStore = (...args: string[]) => sandbox.git("--git-dir=.git/boomerang/races", ...args);
  beforeEach(() => {
    cleanTree(oc);
    oc.host.toasts.length = 0;
    model.judge = scoring({ both: 10, two: 9, one: 5 });
  });

  test("attempts start from the user's dirty tree, leave it alone, and the chosen one is applied and undone", async () => {
    sandbox.write({ "staged.txt": "staged\n" });
    sandbox.git("add", "staged.txt");
    sandbox.write({ "untracked.txt": "untracked\n" });
    const before = sandbox.git("status", "--porcelain");
    const branches = sandbox.git("branch", "--list");
    const { result, id, control, approaches } = await race(oc, [
      [
        tools.bash(
          "cat staged.txt untracked.txt ready; sed -i 's/line 15/fifteen/' list.txt; git commit -qam Mine; git branch mine",
        ),
        "Edited.",
      ],
      [tools.write("other.txt", "other\n"), refuse(401, "Bad key")],
      ["Nothing to do."],
    ]);
    expect((await oc.model.reached(approaches[0], 1)).results[0]).toContain("staged\nuntracked\n1");
    expect([1, 2, 3].map((number) => field(attemptIn(result, number), "status"))).toEqual(["done", "failed", "done"]);
    expect([1, 2, 3].map((number) => field(attemptIn(result, number), "changes"))).toEqual([
      "1 file, +1 -1: list.txt",
      "1 file, +1 -0: other.txt",
      "no changes",
    ]);
    expect(await oc.toast("Race:")).toContain("3 attempts: 1 done, 1 failed, 1 with no changes");
    expect(sandbox.git("status", "--porcelain")).toBe(before);
    expect(sandbox.git("branch", "--list")).toBe(branches);
    expect(inStore("diff", "--name-only", `refs/boomerang/${id}/base`, `refs/boomerang/${id}/1`)).toBe("list.txt");

    expect(await control("diff", { attempt: 1 })).toMatch(/modified list.txt \(\+1 -1\)[\s\S]*-line 15\n\+fifteen/);
    expect(await control("diff", { attempt: 1, against: 2 })).toContain("deleted other.txt");
    sandbox.write({ "list.txt": LINES.replace("line 2\n", "two\n") });
    expect(await control("apply", { attempt: 1 })).toContain("Applied attempt 1");
    expect(sandbox.read("list.txt")).toBe(LINES.replace("line 2\n", "two\n").replace("line 15", "fifteen"));
    expect(await control("undo")).toContain("Undid attempt 1");
    expect(sandbox.read("list.txt")).toBe(LINES.replace("line 2\n", "two\n"));

    sandbox.write({ "list.txt": LINES.replace("line 15", "mine") });
    expect(await control("apply", { attempt: 1 })).toContain("list.txt");
    expect(sandbox.read("list.txt")).toBe(LINES.replace("line 15", "mine"));
    expect(await (await oc.chat()).call("fork_control", { action: "apply", id: "race_0", attempt: 1 })).toContain(
      "not a race of this workspace",
    );
    expect(await control("discard")).toMatch(/^Discarded .* attempt 1 .*list\.txt.* attempt 2 .*other\.txt/);
    expect(inStore("for-each-ref", `refs/boomerang/${id}`)).toBe("");
  });

  test("a test command that the parent's bash rules deny does not run", async () => {
    const chat = await oc.chat();
    const parent = oc.script(call("fork_race", { prompt: oc.script(tools.write("a.txt", "a")) }));
    await chat.command("race", `-n 2 --test "true && rm ${sandbox.path("list.txt")}" ${parent}`, { agent: "shy" });
    expect(field(await chat.lastResult(), "tests")).toContain("could not run (this chat's bash permission denies");
    expect(sandbox.read("list.txt")).toBe(LINES);
  });

  test("a corrupt index is reported, never read as no changes", async () => {
    const { result } = await race(oc, [[tools.bash("echo x > a.txt; echo junk > .git/index"), "Done."], ["Nothing."]]);
    expect(field(attemptIn(result, 1), "status")).toBe("failed");
    expect(field(attemptIn(result, 1), "cause")).toMatch(/kept/);
    expect(attemptIn(result, 1)).not.toContain("no changes");
  });

  test.each([
    [{ count: 1 }, "from 2 to 10"],
    [{ count: 11 }, "from 2 to 10"],
    [{ models: ["alpha/main", "nobody/x"] }, '"nobody/x" is unknown'],
  ])("%j starts nothing", async (input, message) => {
    const chat = await oc.chat();
    expect(await chat.call("fork_race", { prompt: "Go.", ...input })).toContain(message);
    expect(await chat.children()).toEqual([]);
  });

  test("with no tests the result says so, gives the true reason, and a check does not pay the judge again", async () => {
    model.judge = scoring({ "+one": 9, "+two": 8.5 });
    const { result, control } = await race(oc, writing("one", "two"));
    expect(field(result, "untested")).toMatch(/no tests ran.*race\.testCommand.*--test/);
    expect(result).not.toContain("test_pass_ratio");
    expect(field(result, "applied")).toBe(
      'nothing, because race.select is "confirm", which leaves the choice to the user',
    );
    expect(field(result, "doubts")).toStartWith("low confidence");
    const before = judged();
    const checked = await control("check");
    expect([field(checked, "recommended"), field(checked, "confidence"), judged()]).toEqual([
      "attempt 1",
      field(result, "confidence"),
      before,
    ]);
  });

  test("an agent asks before it discards unapplied work, from any chat", async () => {
    const { id, control } = await race(oc, writing("one", "two"));
    await control("apply", { attempt: 1 });
    const discarding = (await oc.chat()).call("fork_control", { action: "discard", id }, { agent: "careful" });
    const ask = await oc.nextAsk();
    expect(ask.permission).toBe("fork_apply");
    expect(ask.title).toMatch(/discard .*: attempt 2 \(1 file, \+1 -1: b\.txt\)\./);
    await oc.host.answer(ask, "reject");
    await discarding;
    expect(await control("diff", { attempt: 2 })).toContain("+two");
  });

  test("an isolated fork is spoken of as one fork, and once applied is discarded unasked", async () => {
    const { result, chat, task } = await oc.fork(writing("one")[0], { isolate: true });
    const id = field(result, "race_id");
    const said = [result, (await model.reached(task)).lastUser, (await chat.children())[0].title];
    for (const action of ["list", "diff", "apply"]) said.push(await chat.call("fork_control", { action }));
    said.push(await chat.call("fork_control", { action: "discard", id }, { agent: "careful" }));
    expect(said.at(-1)).toStartWith("Discarded");
    const lines = said.flatMap((text) => text.split("\n")).filter((line) => !line.includes("another chat's"));
    expect(lines.filter((line) => /\brace(?![_.])|attempt/i.test(line))).toEqual([]);
  });

  test("/race takes --help, and flags at the end of the line", async () => {
    const chat = await oc.chat();
    await chat.command("race", "--help");
    await oc.toast("[--minimize");
    await chat.command("race", "make it faster -n 11");
    await oc.toast("not 11");
    expect(await chat.children()).toEqual([]);
  });

  test("files are mixed from two attempts, and undone one apply at a time", async () => {
    const { control } = await race(oc, [writes("one"), writes("two")]);
    expect(await control("diff", { attempt: 1, files: ["b.txt"] })).not.toContain("a.txt");
    expect(await control("apply", { attempt: 1, files: ["c.txt"] })).toMatch(/c\.txt.*a\.txt, b\.txt/);
    expect(await control("apply", { attempt: 1, paths: ["a.txt"] })).toContain("does not know paths");
    expect(await control("undo", { files: ["a.txt"] })).toContain("does not use files");
    expect(sandbox.git("status", "--porcelain")).toBe("");

    await control("apply", { attempt: 1, files: [sandbox.path("a.txt")] });
    const applying = control("apply", { attempt: 2, files: ["b.txt"] }, { agent: "careful" });
    const ask = await oc.nextAsk();
    expect(ask.title).toMatch(/apply attempt 2 of race_\w+: b\.txt/);
    await oc.host.answer(ask, "once");
    await applying;
    expect([sandbox.read("a.txt"), sandbox.read("b.txt")]).toEqual([lines({ 2: "one" }), "two\n"]);
    expect(field(await control("list"), "applied")).toBe("attempt 1 (a.txt), then attempt 2 (b.txt)");
    await control("undo", {}, { agent: "build" });
    expect(sandbox.git("status", "--porcelain")).toBe(" M a.txt");
    await control("undo", {}, { agent: "build" });
    expect(sandbox.git("status", "--porcelain")).toBe("");
  });

  test("a checkout is set up, and keeps the user's edits through a later race, a discard and a clean", async () => {
    const { control, chat } = await race(oc, [["Nothing."], writes("two")]);
    const folder = field(await control("checkout", { attempt: 2 }), "folder");
    const read = (file: string) => readFileSync(path.join(folder, file), "utf8");
    expect([read("b.txt"), read("ready")]).toEqual(["two\n", "2\n"]);
    writeFileSync(path.join(folder, "b.txt"), "by hand\n");
    expect(field(await control("checkout", { attempt: 2 }), "folder")).toBe(folder);
    await oc.fork(writing("later")[0], { isolate: true });
    await control("discard");
    await chat.command("forks", "list");
    await oc.toast(/disk: .* MB/);
    await chat.command("forks", "clean");
    await oc.toast("Freed");
    expect(read("b.txt")).toBe("by hand\n");
  });

  test("a branch has the change alone, under the user's name, and not in plan mode", async () => {
    sandbox.write({ "a.txt": lines({ 11: "mine" }) });
    const { control } = await race(oc, [writes("one"), writes("two")]);
    expect(await control("branch", { attempt: 2, name: "planned" }, { agent: "plan" })).toContain(
      "edit permission denies",
    );
    const result = await control("branch", { attempt: 2, name: "try/two" }, { agent: "build" });
    expect(field(result, "branch")).toBe("try/two");
    expect(field(result, "warning")).toMatch(/uncommitted work.*a\.txt/);
    expect(sandbox.git("show", "try/two:a.txt")).toBe(lines({ 2: "two" }).trimEnd());
    expect(sandbox.git("log", "--format=%an: %s", "main..try/two")).toBe("Test: Improve it");
    expect(sandbox.git("status", "--porcelain")).toBe(" M a.txt");
    expect(field(await control("branch", { attempt: 1 }), "branch")).toMatch(/^fork\/improve-it-\w{4}-1$/);
  });

  test("refine settles a conflict, reads the other attempts, and fails if it leaves markers", async () => {
    const { control } = await race(oc, [writes("one"), writes("two")]);
    sandbox.write({ "a.txt": lines({ 2: "mine" }) });
    expect(await control("apply", { attempt: 2 })).toMatch(/<<<<<<< .*\nmine\n=======\ntwo\n[\s\S]*refine/);
    const lazy = await control("refine", { prompt: oc.script("Looks fine.") });
    expect(attemptIn(lazy, 3)).toContain("status: failed\ncause: it left conflict markers in a.txt");

    const prompt = oc.script(
      tools.bash("cat a.txt; git show attempt/1:b.txt"),
      tools.write("a.txt", lines({ 2: "both" })),
    );
    const result = await control("refine", { attempt: 2, prompt });
    const { lastUser, results } = await model.reached(prompt, 1);
    expect(lastUser).toMatch(/judge: 9\/10[\s\S]*Improve it\.[\s\S]*conflict markers in a\.txt/);
    expect(results[0]).toMatch(/<<<<<<<[\s\S]*line 12\none/);
    expect(field(result, "recommended")).toBe("attempt 4");
    await control("apply", { attempt: 4 });
    expect([sandbox.read("a.txt"), sandbox.read("b.txt")]).toEqual([lines({ 2: "both" }), "two\n"]);
  });

  test("check tests again on the tree as it is now, with no attempt's model, and the parent hears of it", async () => {
    sandbox.write({ "draft.txt": "lint error\n" });
    const flags = `--test "! grep -q error draft.txt && grep -qE 'one|two' b.txt"`;
    const { result, control, chat, id, approaches } = await typedRace(oc, flags, [writes("one"), writes("two")]);
    expect(field(result, "recommended")).toBe("none");
    const asked = model.requestsFor(approaches[0]).length;
    sandbox.write({ "draft.txt": "mended\n" });
    const checked = await control("check");
    expect([1, 2].map((number) => field(attemptIn(checked, number), "tests"))).toEqual(
      Array(2).fill("passed (the base fails)"),
    );
    expect(field(checked, "recommended")).toBe("attempt 2");
    expect(model.requestsFor(approaches[0])).toHaveLength(asked);

    await chat.command("forks", `check ${id} --test "grep -q one b.txt"`);
    await chat.command("forks", `apply ${id} 1 b.txt`);
    const next = oc.script("Noted.");
    await chat.say(next);
    expect((await model.reached(next)).all).toMatch(
      /<user_actions>[\s\S]*recommended: attempt 1[\s\S]*Applied attempt 1.*b\.txt/,
    );
  });

  test("a follow-up that changes nothing keeps the verdict, and one that does is judged again", async () => {
    const { result, chat } = await race(oc, [writes("one"), writes("two")]);
    const resume = field(attemptIn(result, 1), "task_id");
    const before = judged();
    const same = await chat.call("fork_session", { resume, prompt: oc.script("As I said.") });
    expect([field(same, "recommended"), field(attemptIn(same, 1), "judge"), judged()]).toEqual([
      "attempt 2",
      "5/10, It has one.",
      before,
    ]);
    const changed = await chat.call("fork_session", { resume, prompt: oc.script(tools.write("b.txt", "both\n")) });
    expect(field(changed, "recommended")).toBe("attempt 1");
  });

  test("/race --bg --refine frees the chat, refines by itself, and reports once", async () => {
    const held = gate(tools.write("b.txt", "one\n"));
    const { result, chat, id } = await typedRace(oc, "--bg --refine", [[held.step], writes("two")]);
    expect(field(result, "status")).toBe("running");
    held.open();
    const report = await chat.received("A background race has ended");
    expect(attemptIn(report, 3)).toContain("approach: refine attempt 2");
    const reports = (await chat.messages()).filter(({ role, text }) => role === "user" && text.includes(id));
    expect(reports).toHaveLength(1);
  });

  test("another chat lists a race after its own, and applies it once its chat is gone", async () => {
    const secret = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB";
    const theirs = await race(oc, [[...writes("one"), `Used ${secret}`], ["Nothing."]]);
    const chat = await oc.chat();
    const own = field(await chat.call("fork_session", { prompt: oc.script("Nothing."), isolate: true }), "race_id");
    const newer = field((await oc.fork(["Nothing."], { isolate: true })).result, "race_id");
    await oc.host.remove(theirs.chat.id);
    const listed = await chat.call("fork_control", { action: "list" });
    expect(listed.match(/^race_\w+/gm).slice(0, 3)).toEqual([own, newer, theirs.id]);
    expect(await chat.call("fork_control", { action: "list", id: theirs.id })).toContain("Used [REDACTED]");
    await (await oc.chat()).command("forks", `apply ${theirs.id} 1`);
    expect(sandbox.read("b.txt")).toBe("one\n");
  });

  test("/fork --full --bg starts from the typed words, with no turn of the parent", async () => {
    const chat = await oc.chat();
    await chat.say(oc.script("Hello."));
    const task = oc.script("Found it.");
    await chat.command("fork", `--full --bg Look around ${task}`);
    expect((await model.reached(task)).lastUser).toContain("You are a fork");
    expect(await chat.received("Found it.")).toContain("status: done");
    expect((await chat.children())[0].title).toStartWith("Fork: Look around");
  });
});
