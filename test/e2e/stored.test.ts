// host: any
// A race stored in format 1 takes every later action. Its chat and its attempts' sessions are gone.
import { beforeEach, expect, test } from "bun:test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { field } from "../support/opencode.ts";
import { attemptIn, cleanTree, scoring } from "../support/races.ts";
import { useOpenCode } from "../support/suite.ts";

const SAMPLE = readFileSync(path.join(import.meta.dir, "../stored/v1/race.json"), "utf8");
const oc = useOpenCode({ snapshots: false, permission: { fork_race: "allow", fork_apply: "allow" } });
const { sandbox } = oc;

beforeEach(() => {
  cleanTree(oc);
  oc.model.judge = scoring({ "better.txt": 10, "good.txt": 9 });
});

/** The sample's record, with the refs that went with it. The user has an untracked file. */
async function storeRace() {
  const id = `race_${crypto.randomUUID().slice(0, 8)}`;
  const commit = (name: string, parent: string, message: string, files: Record<string, string>): string => {
    sandbox.write(files);
    sandbox.git("add", "-A");
    const made = sandbox.git("commit-tree", "-p", parent, "-m", message, sandbox.git("write-tree"));
    sandbox.git("update-ref", `refs/boomerang/${id}/${name}`, made);
    sandbox.git("reset", "-q");
    if (name !== "base") for (const file of Object.keys(files)) rmSync(sandbox.path(file));
    return made;
  };
  const base = commit("base", "HEAD", "Uncommitted work at the start of the race", { "draft.txt": "mine\n" });
  commit("1", base, `Attempt 1 of race ${id}`, { "good.txt": "good\n" });
  commit("2", base, `Attempt 2 of race ${id}`, { "bad.txt": "bad\n", "extra.txt": "extra\n" });
  // With the sample's own dates it would expire one day.
  const file = path.join(sandbox.base, "record.json");
  writeFileSync(file, SAMPLE.replace(/(?<="(created|updated)At": )\d+/g, String(Date.now())));
  sandbox.git("update-ref", `refs/boomerang/${id}/record`, sandbox.git("hash-object", "-w", file));
  const chat = await oc.chat();
  return { id, control: (action: string, more = {}) => chat.call("fork_control", { action, id, ...more }) };
}

test("it is listed whole, checked out and made a branch", async () => {
  const { id, control } = await storeRace();
  expect(await control("list", { id: undefined })).toContain(
    `${id} · another chat's · nothing applied · 2 attempts: 2 done`,
  );
  const result = await control("list");
  expect([field(result, "recommended"), field(attemptIn(result, 1), "judge")]).toEqual([
    "attempt 1",
    "9/10, It has good.txt.",
  ]);

  const folder = field(await control("checkout", { attempt: 1 }), "folder");
  expect(["good.txt", "draft.txt"].map((file) => readFileSync(path.join(folder, file), "utf8"))).toEqual([
    "good\n",
    "mine\n",
  ]);
  expect(field(await control("branch", { attempt: 1, name: "good" }), "branch")).toBe("good");
  expect(sandbox.git("diff", "--name-only", "main", "good")).toBe("good.txt");
  expect(sandbox.git("status", "--porcelain")).toBe("?? draft.txt");
});

test("some of its files are applied, and undone in turn", async () => {
  const { control } = await storeRace();
  await control("apply", { attempt: 2, files: ["extra.txt"] });
  await control("apply", { attempt: 1 });
  expect(sandbox.git("status", "--porcelain")).toBe("?? draft.txt\n?? extra.txt\n?? good.txt");
  await control("undo");
  await control("undo");
  expect(sandbox.git("status", "--porcelain")).toBe("?? draft.txt");
});

test("a check runs its stored command, and finds that those tests reach nothing", async () => {
  const result = await (await storeRace()).control("check");
  expect([1, 2].map((number) => field(attemptIn(result, number), "tests"))).toEqual([
    "passed, but they do not reach this change",
    "failed (exit 1), a regression: the base passes",
  ]);
});

test("a refine is told its task, starts from its winner, and is applied", async () => {
  const { control } = await storeRace();
  const prompt = oc.script(oc.tools.bash("git show attempt/2:extra.txt > better.txt"));
  expect(field(await control("refine", { prompt }), "recommended")).toBe("attempt 3");
  expect((await oc.model.reached(prompt)).lastUser).toContain("Improve it.");
  await control("apply", { attempt: 3 });
  expect(["good.txt", "better.txt", "draft.txt"].map((file) => sandbox.read(file))).toEqual([
    "good\n",
    "extra\n",
    "mine\n",
  ]);
});
