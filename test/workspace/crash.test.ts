import { expect, test } from "bun:test";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { applyAttempt, readRace, salvageAndSweep, undoApply } from "../../src/workspace/index.ts";
import { inStore, makeRepo, read, readTree, sh, startProcess, startRace, useSandbox } from "./fixture.ts";

useSandbox();

test("another process's attempt is left alone while it lives, and salvaged once it is killed", async () => {
  const repo = await makeRepo();
  const other = startProcess(
    repo.root,
    `const { commit } = await ws.snapshot(repo);
     await ws.createRace(repo, "theirs", commit, {});
     const worktree = await ws.acquireWorktree(repo, { raceId: "theirs", attempt: 2, commit });
     fs.writeFileSync(worktree.root + "/work", "half done");
     console.log(worktree.root);
     process.stdin.resume();`,
  );
  const theirs = await other.said;
  const race = await startRace(repo);
  try {
    expect((await salvageAndSweep(repo)).salvaged).toEqual([]);
    expect((await readRace(repo, "theirs")).state).toBe("running");
    expect((await race.run(":")).root).not.toBe(theirs);
  } finally {
    other.child.kill("SIGKILL");
    await other.ended;
  }
  expect((await race.run(":", 2)).root).not.toBe(theirs);
  expect(await salvageAndSweep(repo)).toMatchObject({
    salvaged: [{ raceId: "theirs", attempt: 2 }],
    kept: [],
    warnings: [],
  });
  expect(inStore(repo, "git show refs/boomerang/theirs/2:work")).toBe("half done");
  expect((await readRace(repo, "theirs")).state).toBe("abandoned");
  expect((await race.run(":", 3)).files.work).toBeUndefined();
});

/** Code for another process that runs `fault` in place of the given move of a file into the user's tree. */
const failAt = (count, fault) => `
  const rename = fs.renameSync; let count = 0;
  fs.renameSync = (from, to) => { if (from.includes("scratch") && ++count >= ${count}) { ${fault} } rename(from, to); };`;
const KILL = `process.kill(process.pid, "SIGKILL");`;

async function prepare() {
  const repo = await makeRepo("echo old | tee a b gone swap z");
  const race = await startRace(repo);
  const { files } = await race.run("rm gone swap; mkdir -p swap deep/er; echo new | tee a b deep/er/c swap/d z");
  return { repo, id: race.id, before: readTree(repo.root), after: files };
}

test.each([1, 3, 5])("an apply killed at file %d is rolled back, and can be repeated", async (count) => {
  const { repo, id, before, after } = await prepare();
  expect(await startProcess(repo.root, `${failAt(count, KILL)} await ws.applyAttempt(repo, "${id}", 1)`).ended).toBe(
    "SIGKILL",
  );
  expect(readTree(repo.root)).not.toEqual(before);
  expect((await salvageAndSweep(repo)).recovered).toEqual([{ raceId: id, attempt: 1, action: "apply", leftAlone: [] }]);
  expect(readTree(repo.root)).toEqual(before);
  await applyAttempt(repo, id, 1);
  expect(readTree(repo.root)).toEqual(after);
});

test("recovery keeps an edit made after the crash", async () => {
  const { repo, id } = await prepare();
  await startProcess(repo.root, `${failAt(3, KILL)} await ws.applyAttempt(repo, "${id}", 1)`).ended;
  sh(repo.root, "echo mine >> a");
  expect((await salvageAndSweep(repo)).recovered[0].leftAlone).toEqual(["a"]);
  expect([read(repo.root, "a"), read(repo.root, "b")]).toEqual(["new\nmine\n", "old\n"]);
});

test("an undo that was killed is finished by the next one", async () => {
  const { repo, id, before } = await prepare();
  await applyAttempt(repo, id, 1);
  await startProcess(repo.root, `${failAt(2, KILL)} await ws.undoApply(repo, "${id}")`).ended;
  expect((await undoApply(repo, id)).warnings.map(describeWarning)).toEqual([
    expect.stringContaining("interrupted undo"),
  ]);
  expect(readTree(repo.root)).toEqual(before);
});

test("a write that fails is rolled back at once", async () => {
  const { repo, id, before } = await prepare();
  const fault = failAt(4, `if (count === 4) throw new Error("disk full");`);
  const other = startProcess(
    repo.root,
    `${fault} await ws.applyAttempt(repo, "${id}", 1).catch((error) => console.log(error.message))`,
  );
  expect(await other.said).toBe("The apply failed (disk full), so the files are as they were.");
  await other.ended;
  expect(readTree(repo.root)).toEqual(before);
});

test("an apply works when the git directory is on another file system", async () => {
  const { repo, id, after } = await prepare();
  const fault = failAt(1, `throw Object.assign(new Error(), { code: "EXDEV" });`);
  expect(await startProcess(repo.root, `${fault} await ws.applyAttempt(repo, "${id}", 1)`).ended).toBe(0);
  expect(readTree(repo.root)).toEqual(after);
});
