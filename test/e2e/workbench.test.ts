// host: any
// What can be done with a race once it has ended.
import { beforeEach, describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { gate } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, race, scoring, typedRace } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const lines = (changes = {}) =>
  Array.from({ length: 12 }, (_, at) => `${changes[at + 1] ?? `line ${at + 1}`}\n`).join("");

describe("a race as a workbench", () => {
  const oc = useOpenCode({
    files: { "a.txt": lines(), "b.txt": "b\n", ".gitignore": "ready\n" },
    options: { race: { setupCommand: "echo $BOOMERANG_ATTEMPT > ready" } },
    permission: { fork_race: "allow", fork_apply: "allow" },
    agents: { careful: { mode: "primary", permission: { fork_apply: "ask" } } },
  });
  const { tools, sandbox, model } = oc;
  const writes = (word: string) => [tools.write("a.txt", lines({ 2: word })), tools.write("b.txt", `${word}\n`)];
  const judged = () => model.requests.filter(({ lastUser }) => lastUser.includes("<candidate label=")).length;
  beforeEach(() => {
    cleanTree(oc);
    model.judge = scoring({ both: 10, two: 9, one: 5 });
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
    const { control, chat } = await race(oc, [writes("one"), writes("two")]);
    const folder = field(await control("checkout", { attempt: 2 }), "folder");
    const read = (file: string) => readFileSync(path.join(folder, file), "utf8");
    expect([read("b.txt"), read("ready")]).toEqual(["two\n", "2\n"]);
    writeFileSync(path.join(folder, "b.txt"), "by hand\n");
    expect(field(await control("checkout", { attempt: 2 }), "folder")).toBe(folder);
    await oc.fork(writes("later"), { isolate: true });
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
