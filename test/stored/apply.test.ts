// The journal of an apply names commits, so its samples are filled in here.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import path from "node:path";
import { applyAttempt, createBranch, findBranchSwitch, readRace, undoApply } from "../../src/workspace/index.ts";
import { makeRepo, openRepo, readTree, sh, useSandbox } from "../workspace/fixture.ts";

useSandbox();

/** As format 1 has it. */
const JOURNAL_V1 = `{"version":1,"action":"apply","attempt":1,"worktree":"","before":"BEFORE","surroundings":{"permissions":[["a",420]],"folders":[]},"staged":[{"path":"a","from":"100644 07193989308c972f8a2d0f1b3a15c29ea4ac565b 0","to":"100644 d00491fd7e5bb6fa28c517a0bb32b8b506539d4d 0"},{"path":"new","to":"100644 587be6b4c3f93f93c489c0111bba5596147a26cb 0"}]}`;

/** A version 1 race whose attempt 1 is applied and staged, and whose attempt 2 dropped the user's notes. */
async function makeAppliedRace() {
  const repo = await makeRepo("seq 9 | tee a b", "git config user.name A; git config user.email a@x; echo n > notes");
  const before = readTree(repo.root);
  sh(
    repo.root,
    `R=refs/boomerang/race_1
     git add -A; git update-ref $R/base $(git commit-tree -p HEAD -m "Uncommitted work at the start of the race" $(git write-tree))
     git reset -q; echo 2 > b; git add b; git update-ref $R/2 $(git commit-tree -p HEAD -m "Attempt 2 of race race_1" $(git write-tree))
     git reset -q --hard; echo 1 > a; echo x > new; git add -A
     git update-ref $R/1 $(git commit-tree -p $R/base -m "Attempt 1 of race race_1" $(git write-tree))
     git reset -q notes
     BEFORE=$(git commit-tree -m "Working tree before the apply" $R/base^{tree})
     git update-ref $R/applied $(git commit-tree -p $BEFORE -m "Apply attempt 1" -m "$(echo '${JOURNAL_V1}' | sed s/BEFORE/$BEFORE/)" $R/1^{tree})
     git update-ref $R/record $(git hash-object -w "${path.join(import.meta.dir, "v1", "race.json")}")`,
  );
  return { repo: await openRepo(repo.root), before };
}

test("a version 1 apply takes another on top, and both are undone", async () => {
  const { repo, before } = await makeAppliedRace();
  await applyAttempt(repo, "race_1", 2, { files: ["b"] });
  expect((await readRace(repo, "race_1")).applies).toEqual([{ attempt: 1 }, { attempt: 2, files: ["b"] }]);
  await undoApply(repo, "race_1");
  await undoApply(repo, "race_1");
  expect([readTree(repo.root), sh(repo.root, "git status -s")]).toEqual([before, "?? notes"]);
});

test("a version 1 race swaps, spares the user's work and makes a branch", async () => {
  const { repo } = await makeAppliedRace();
  expect((await applyAttempt(repo, "race_1", 2, { swap: true })).spared).toEqual(["notes"]);
  expect(sh(repo.root, "git status -s")).toBe(" M b\n?? notes");
  await createBranch(repo, "race_1", 1, { name: "fix", message: "Fix" });
  expect(sh(repo.root, "git diff --name-only main fix")).toBe("a\nnew");
});

test("a version 1 apply does not know its branch, and is found there all the same", async () => {
  const { repo, before } = await makeAppliedRace();
  sh(repo.root, "git commit -qm applied; git switch -qc other HEAD~");
  expect(await findBranchSwitch(repo, "race_1")).toBeUndefined();
  await expect(undoApply(repo, "race_1")).rejects.toThrow("is not here. It is on branch main.");
  sh(repo.root, "git switch -q main");
  await undoApply(repo, "race_1");
  expect(readTree(repo.root)).toEqual(before);
});

test("two stacked version 2 applies are undone in turn", async () => {
  const sample = (name) => path.join(import.meta.dir, "v2", name);
  const repo = await makeRepo("echo a > a.txt");
  const before = readTree(repo.root);
  const apply = (work, journal) => {
    const parents = [
      sh(repo.root, "git commit-tree -m before $(git write-tree)"),
      ...journal.earlier.map((one) => one.commit),
    ];
    const text = JSON.stringify({ ...journal, before: parents[0] });
    return sh(
      repo.root,
      `${work}; git add -A; git commit-tree -p ${parents.join(" -p ")} -m Apply -m '${text}' $(git write-tree)`,
    );
  };
  const journal = JSON.parse(readFileSync(sample("journal.json"), "utf8"));
  const commit = apply("echo 1 > a.txt", { ...journal, files: ["a.txt"], earlier: [] });
  const latest = apply("echo 1 > b.txt", { ...journal, earlier: [{ ...journal.earlier[0], commit }] });
  sh(
    repo.root,
    `R=refs/boomerang/race_2; git update-ref $R/base HEAD; git update-ref $R/applied ${latest}
     git update-ref $R/record $(git hash-object -w "${sample("race.json")}")`,
  );
  await openRepo(repo.root);
  expect((await readRace(repo, "race_2")).applies).toEqual([
    { attempt: 1, files: ["a.txt"] },
    { attempt: 1, files: ["b.txt"] },
  ]);
  expect((await undoApply(repo, "race_2")).paths).toEqual(["b.txt"]);
  expect((await undoApply(repo, "race_2")).paths).toEqual(["a.txt"]);
  expect(readTree(repo.root)).toEqual(before);
});
