// host: any
import { beforeEach, describe, expect, test } from "bun:test";
import { call, costing, refuse } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { cleanTree, split } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const INDEX = Array.from({ length: 60 }, (_, at) => `entry ${at + 1};\n`).join("");

describe("splits", () => {
  const oc = useOpenCode({
    snapshots: false,
    files: { "index.txt": INDEX, "test.sh": "grep -q 'entry 60' index.txt && ! { test -e left && test -e right; }\n" },
    options: { race: { select: "auto", testCommand: "sh test.sh", totalBudgetUsd: 3 } },
    permission: { fork_race: "allow", fork_apply: "allow" },
    agents: { asking: { mode: "primary", permission: { fork_race: "ask" } } },
  });
  const { tools, sandbox, model } = oc;
  const edit = (line: number, word: string) =>
    tools.bash(`sed -i 's/^entry ${line};/${word}/' index.txt; echo ${word} > ${word}`);
  beforeEach(() => cleanTree(oc));

  test("twelve parts share three folders, and land with one apply and leave with one undo", async () => {
    const { result, control, chat, parts } = await split(
      oc,
      Array.from({ length: 12 }, (_, at) => [edit(at * 4 + 1, `m${at + 1}`)]),
    );
    expect(field(result, "together")).toBe("13 files, +24 -12; tests passed");
    expect(result).not.toContain("left out:");
    expect(result.split("\n").length).toBeLessThan(36);
    const { all, lastUser } = await model.reached(parts[4]);
    expect(lastUser).toEndWith(`Do only part 5: ${parts[4]}`);
    expect(all).toContain(`12. ${parts[11]}`);
    expect(new Set((await chat.children()).map(({ directory }) => directory)).size).toBeLessThanOrEqual(4);
    expect(sandbox.git("status", "--porcelain")).toBe("");
    await control("apply");
    expect(sandbox.read("index.txt").match(/^m\d+$/gm)).toHaveLength(12);
    await control("undo");
    expect(sandbox.git("status", "--porcelain")).toBe("");
  });

  test("two parts that fail only together are named", async () => {
    const { result, control } = await split(oc, [
      [edit(1, "a")],
      [edit(5, "left")],
      [edit(9, "b")],
      [edit(13, "right")],
    ]);
    expect(field(result, "together")).toMatch(/tests failed.*; part 2 and part 4 break them together$/);
    expect(await control("check", { attempt: 2 })).toMatch(/^part 2: .*alone, tests passed/m);
  });

  test("a conflict and a failure are left out and named, and refine brings a part in", async () => {
    const { result, control } = await split(oc, [
      [edit(1, "one")],
      [edit(1, "two")],
      [refuse(400, "No.")],
      [edit(9, "four")],
    ]);
    expect(field(result, "left out")).toBe("part 2 (conflicts with part 1 in index.txt), part 3 (failed)");
    expect(await control("diff")).toMatch(/3 files\nadded four.*\nmodified index.txt.*\nadded one/);

    const settled = INDEX.replace("entry 1;", "one and two").replace("entry 9;", "four");
    const prompt = oc.script(tools.bash("head -5 index.txt"), tools.write("index.txt", settled));
    const refined = await control("refine", { attempt: 2, prompt });
    expect((await model.reached(prompt, 1)).results[0]).toMatch(/<<<<<<<.*\none\n=======\ntwo/);
    expect(field(refined, "left out")).toBe("part 3 (failed)");
    expect(field(refined, "together")).toMatch(/^4 files.*tests passed$/);
    await control("apply");
    expect([sandbox.read("index.txt"), sandbox.read("two")]).toEqual([settled, "two\n"]);
  });

  test("when the budget runs out, the finished parts still apply and the rest are named", async () => {
    const steps = Array.from({ length: 10 }, (_, at) => [
      edit(at * 4 + 1, `m${at + 1}`),
      { text: "Done.", ...costing(1) },
    ]);
    const { result, control } = await split(oc, steps);
    expect(field(result, "left out")).toEndWith("part 9 (never started), part 10 (never started)");
    await control("apply");
    expect(sandbox.read("index.txt").match(/^m\d+$/gm).length).toBeGreaterThanOrEqual(3);
    expect(await control("refine")).toContain("race.totalBudgetUsd");
  });

  test("an agent needs the fork_race permission for it, unless the user typed --split", async () => {
    const input = { prompt: "Migrate.", parts: [oc.script("Nothing."), oc.script("Nothing.")] };
    const untyped = (await oc.chat()).command("fork", oc.script(call("fork_session", input)), { agent: "asking" });
    const ask = await oc.nextAsk();
    expect(ask.permission).toBe("fork_race");
    await oc.host.answer(ask, "reject");
    await untyped;

    const chat = await oc.chat();
    const parent = oc.script(call("fork_session", { prompt: "Migrate." }), call("fork_session", input));
    await chat.command("fork", `--split --model beta/main ${parent}`, { agent: "asking" });
    expect((await model.reached(parent, 1)).results[0]).toContain("again with parts");
    expect(field(await chat.lastResult(), "together")).toBe("no changes; no tests");
    expect((await model.reached(input.parts[0])).model).toBe("beta/main");
    expect(await chat.call("fork_session", { prompt: "Migrate.", parts: ["one"] })).toContain("from 2 to 30");
  });
});
