import { expect, test } from "bun:test";
import { applyAttempt, createBranch, readChange, readRace, undoApply } from "../../src/workspace/index.ts";
import { makeRepo, read, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const REFUSAL = { code: "conflict", paths: ["far/b"], message: expect.stringContaining("sparse checkout") };

async function raceWith(work, cone = "git sparse-checkout set app") {
  const after = `git config user.name A; git config user.email a@x; ${cone}`;
  const repo = await makeRepo("mkdir app far; seq 3 | tee app/a far/b far/c", after);
  const race = await startRace(repo);
  await race.run(`echo more >> app/a; mkdir -p far; ${work}`);
  const branch = () => createBranch(repo, race.id, 1, { name: "fix", message: "Fix" });
  return { repo, id: race.id, branch, status: () => sh(repo.root, "git status -s") };
}

test.each([
  "git sparse-checkout set app",
  "git sparse-checkout set --sparse-index app",
  "git sparse-checkout set --no-cone /app",
  "git update-index --skip-worktree far/b; rm far/b",
])("after `%s`, a write to a file that is left out is refused by name, and the rest applies", async (cone) => {
  const { repo, id, branch, status } = await raceWith("echo more >> far/b", cone);
  await expect(applyAttempt(repo, id, 1)).rejects.toMatchObject(REFUSAL);
  await expect(branch()).rejects.toThrow(/sparse checkout.*far\/b/);
  expect(status()).toBe("");
  await applyAttempt(repo, id, 1, { files: ["app"], stage: true });
  await undoApply(repo, id);
  expect(status()).toBe("");
});

test("files that an attempt only brings back are no change, and no work of the user's", async () => {
  const { repo, id, branch, status } = await raceWith("git reset -q --hard main; echo x > far/new");
  expect((await readChange(repo, await readRace(repo, id), 1)).takesAway).toEqual([]);
  expect(await branch()).toMatchObject({ dependsOn: [], leftOut: [] });
  expect(sh(repo.root, "git diff --name-only main fix")).toBe("far/new");
  expect(await applyAttempt(repo, id, 1)).toMatchObject({ paths: ["far/new"], spared: [] });
  await undoApply(repo, id);
  expect(status()).toBe("");
});

test("a file that is left out only after the race began is neither skipped nor undone in silence", async () => {
  const { repo, id } = await raceWith("git checkout -q .; rm far/b", ":");
  sh(repo.root, "git sparse-checkout set app");
  await expect(applyAttempt(repo, id, 1)).rejects.toMatchObject(REFUSAL);
  sh(repo.root, "git sparse-checkout disable");
  await applyAttempt(repo, id, 1);
  await undoApply(repo, id);
  expect(read(repo.root, "far/b")).toBe("1\n2\n3\n");
});

test("once the file is checked out, the conflict is with that, and blames no uncommitted work", async () => {
  const { repo, id, branch } = await raceWith("echo more >> far/b");
  sh(repo.root, "git sparse-checkout disable");
  await expect(applyAttempt(repo, id, 1)).rejects.toMatchObject({ paths: ["far/b"] });
  await expect(branch()).rejects.toThrow("conflicts with your HEAD in far/b");
});
