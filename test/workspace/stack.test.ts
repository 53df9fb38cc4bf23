import { expect, test } from "bun:test";
import fs from "node:fs";
import fc from "fast-check";
import { describeWarning } from "../../src/format/people/warnings.ts";
import {
  applyAttempt,
  Conflict,
  findBranchSwitch,
  mergeChange,
  readRace,
  setAttemptBase,
  setAttemptCommit,
  snapshot,
  undoApply,
} from "../../src/workspace/index.ts";
import { makeRepo, openRepo, read, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

async function raceOf(...works) {
  const repo = await makeRepo("mkdir d; seq 20 | tee a b d/c");
  const race = await startRace(repo);
  const saved = [];
  for (const [at, work] of works.entries()) saved.push(await race.run(work, at + 1));
  const applies = async () => (await readRace(repo, race.id)).applies;
  return { repo, race, id: race.id, saved, applies, before: readTree(repo.root) };
}

test("one file from one attempt and the rest from another, undone in turn", async () => {
  const { repo, id, before, applies } = await raceOf("echo one | tee a b", "echo two | tee a b d/c");
  await applyAttempt(repo, id, 1, { files: ["./a"] });
  const first = readTree(repo.root);
  expect(await applyAttempt(repo, id, 2)).toMatchObject({
    paths: ["b", "d/c"],
    warnings: [{ code: "skipped", files: { first: ["a"], count: 1 } }],
  });
  expect(sh(repo.root, "cat a b")).toBe("one\ntwo");
  expect(await applies()).toEqual([{ attempt: 1, files: ["a"] }, { attempt: 2 }]);
  await expect(applyAttempt(repo, id, 1)).rejects.toThrow("already applied");
  sh(repo.root, "git gc -q --prune=now");
  expect((await undoApply(repo, id)).attempt).toBe(2);
  expect(readTree(repo.root)).toEqual(first);
  expect((await undoApply(repo, id)).attempt).toBe(1);
  expect([readTree(repo.root), await applies()]).toEqual([before, []]);
});

test("a folder brings its files, either name of a rename brings both, and other names are refused", async () => {
  const { repo, id } = await raceOf("mv a é; echo x | tee d/c d/new d2");
  for (const name of ["b", "../a", "/a", "", "d/*"]) {
    await expect(applyAttempt(repo, id, 1, { files: ["d", name] })).rejects.toThrow("It touches a, d/c, d/new, d2, é.");
  }
  await expect(applyAttempt(repo, id, 1, { files: [] })).rejects.toThrow("is empty");
  expect((await applyAttempt(repo, id, 1, { files: ["d/"] })).paths).toEqual(["d/c", "d/new"]);
  expect((await applyAttempt(repo, id, 1, { files: ["é"] })).paths).toEqual(["a", "é"]);
  expect((await applyAttempt(repo, id, 1)).paths).toEqual(["d2"]);
});

test("a swap is all or nothing, moves the index along, and its undo leaves no attempt", async () => {
  const { repo, id, before, saved, applies } = await raceOf("mkdir n; echo one | tee a n/x", "echo two | tee a b n");
  await applyAttempt(repo, id, 1, { files: ["a"], stage: true });
  await applyAttempt(repo, id, 1, { stage: true });
  sh(repo.root, "echo mine > b");
  const edited = readTree(repo.root);
  await expect(applyAttempt(repo, id, 2, { swap: true })).rejects.toBeInstanceOf(Conflict);
  expect([readTree(repo.root), (await applies()).length]).toEqual([edited, 2]);
  sh(repo.root, "git checkout b");
  await applyAttempt(repo, id, 2, { swap: true, stage: true });
  expect([readTree(repo.root), await applies()]).toEqual([saved[1].files, [{ attempt: 2 }]]);
  expect(sh(repo.root, "git status -s")).toBe("M  a\nM  b\nA  n");
  await undoApply(repo, id);
  expect([readTree(repo.root), sh(repo.root, "git status -s")]).toEqual([before, ""]);
});

test("an attempt with a base of its own stacks on the apply that its base holds", async () => {
  const { repo, race, id, before } = await raceOf("echo one > a");
  await applyAttempt(repo, id, 1);
  const { commit } = await snapshot(repo);
  await setAttemptBase(repo, id, 2, commit);
  const worktree = await race.acquire(2, commit);
  sh(worktree.root, "echo refined >> a");
  await worktree.save();
  await worktree.release();
  expect((await readRace(repo, id)).bases).toEqual({ 2: commit });
  await applyAttempt(repo, id, 2);
  expect(read(repo.root, "a")).toBe("one\nrefined\n");
  await undoApply(repo, id);
  await undoApply(repo, id);
  expect(readTree(repo.root)).toEqual(before);
});

test("attempt 0 applies, blocks a second apply and is undone", async () => {
  const { repo, race, id, saved, before } = await raceOf("echo one > a", "echo two > b");
  const whole = await mergeChange(repo, { onto: saved[0].commit, from: race.base.commit, to: saved[1].commit });
  await setAttemptCommit(repo, id, 0, whole.commit);
  expect((await applyAttempt(repo, id, 0)).paths).toEqual(["a", "b"]);
  expect((await readRace(repo, id)).applies).toEqual([{ attempt: 0 }]);
  await expect(applyAttempt(repo, id, 1)).rejects.toThrow("already applied");
  expect((await undoApply(repo, id)).attempt).toBe(0);
  expect(readTree(repo.root)).toEqual(before);
});

const COMMIT = "git add -A; git commit -qm applied";

test.each([
  ["on another branch", `${COMMIT}; git switch -qc other HEAD~`, "applied on branch main", "git switch -q main"],
  ["detached", `${COMMIT}; git switch -qd HEAD~`, "applied on branch main", "git switch -q main"],
  ["back on main", `git switch -qc fix; ${COMMIT}; git switch -q main`, "is on branch fix", "git switch -q fix"],
  [
    "with half of it",
    "git commit -qam half; git switch -qc other HEAD~",
    "applied on branch main",
    "git switch -q main",
  ],
  ["over other edits", `${COMMIT}; git switch -qc other HEAD~; echo x > a`, "branch main", "git switch -qf main"],
  ["after a stash", "git stash -qu", "in the stash", "git stash pop -q"],
])("an undo %s says that the change is not here, and works where it is", async (_, leave, where, comeBack) => {
  const { repo, id, before } = await raceOf("echo one | tee a new");
  await applyAttempt(repo, id, 1);
  sh(repo.root, leave);
  const away = readTree(repo.root);
  await expect(undoApply(repo, id)).rejects.toThrow(new RegExp(`is not here.*${where}`));
  expect(readTree(repo.root)).toEqual(away);
  sh(repo.root, comeBack);
  await undoApply(repo, id);
  expect(readTree(repo.root)).toEqual(before);
});

test("an undo follows the change to a new branch, and forgets one that was removed by hand", async () => {
  const { repo, id, before, applies } = await raceOf("echo one > a");
  await applyAttempt(repo, id, 1);
  sh(repo.root, "git switch -qc fix");
  await undoApply(repo, id);
  expect(readTree(repo.root)).toEqual(before);
  await applyAttempt(repo, id, 1);
  sh(repo.root, "git checkout a");
  expect(await undoApply(repo, id)).toMatchObject({ paths: [], warnings: [{ code: "no-longer-applied" }] });
  expect(await applies()).toEqual([]);
});

test("a switch of branch is described, and a new commit is none", async () => {
  const { repo, id } = await raceOf();
  sh(repo.root, "git commit -qm more --allow-empty");
  expect(await findBranchSwitch(repo, id)).toBeUndefined();
  sh(repo.root, "git switch -qd");
  expect(describeWarning(await findBranchSwitch(repo, id))).toBe(
    "The race began on branch main, and you are now on a detached HEAD.",
  );
  const detached = await startRace(repo);
  expect(await findBranchSwitch(repo, detached.id)).toBeUndefined();
  sh(repo.root, "git switch -qd HEAD~");
  expect(describeWarning(await findBranchSwitch(repo, detached.id))).toContain("since left it");
});

test("applies and undos go on after the repository is renamed", async () => {
  const { repo, id, before } = await raceOf("echo one | tee a b");
  await applyAttempt(repo, id, 1, { files: ["a"] });
  fs.renameSync(repo.root, `${repo.root}-renamed`);
  const moved = await openRepo(`${repo.root}-renamed`);
  expect((await applyAttempt(moved, id, 1)).paths).toEqual(["b"]);
  await undoApply(moved, id);
  await undoApply(moved, id);
  expect(readTree(moved.root)).toEqual(before);
});

test("whatever applies, swaps and undos follow each other, each undo restores the tree before its apply", async () => {
  const { repo, id, before, applies } = await raceOf(
    "sed -i 2s/.*/one/ a b; mkdir n; echo one > n/x; chmod +x d/c",
    "sed -i 15s/.*/two/ a; sed -i 2s/.*/two/ b; mv d/c e; echo two > n",
  );
  const names = { 1: ["a", "b", "n", "d/c"], 2: ["a", "b", "n", "e"] };
  const step = fc.record({
    kind: fc.constantFrom("files", "files", "files", "whole", "swap", "undo"),
    attempt: fc.constantFrom(1, 2),
    picks: fc.subarray([0, 1, 2, 3], { minLength: 1, maxLength: 2 }),
  });
  let deepest = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 6 }), async (steps) => {
    let trees = [];
    const undo = async () => {
      await undoApply(repo, id);
      expect(readTree(repo.root)).toEqual(trees.pop());
    };
    for (const { kind, attempt, picks } of steps) {
      if (kind === "undo") {
        if (trees.length > 0) await undo();
        continue;
      }
      const now = readTree(repo.root);
      const files = kind === "files" ? picks.map((pick) => names[attempt][pick]) : undefined;
      const result = await applyAttempt(repo, id, attempt, { files, swap: kind === "swap" }).catch((error) => {
        expect(error.message).toMatch(/^Nothing was changed: it (conflicts|would overwrite)|already applied/);
      });
      if (result && kind === "swap") trees = [before];
      else if (result?.paths.length) trees.push(now);
      else expect(readTree(repo.root)).toEqual(now);
      expect(await applies()).toHaveLength(trees.length);
      deepest = Math.max(deepest, trees.length);
    }
    while (trees.length > 0) await undo();
    expect(readTree(repo.root)).toEqual(before);
  });
  await fc.assert(property, { seed: 7, endOnFailure: true, numRuns: Number(process.env.PROPERTY_RUNS ?? 6) });
  expect(deepest).toBeGreaterThan(1);
});
