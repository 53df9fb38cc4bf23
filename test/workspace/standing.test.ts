// The host's undo and redo put files back as they were, and tell us nothing of them.
import { expect, test } from "bun:test";
import { followFiles } from "../../src/workspace/attempts/standing.ts";
import { applyAttempt, readRace, undoApply } from "../../src/workspace/index.ts";
import { makeFolder, makeRepo, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

async function raceOf(...works: string[]) {
  const repo = await makeRepo("seq 20 | tee a b c");
  const { id, run } = await startRace(repo);
  for (const [at, work] of works.entries()) await run(work, at + 1);
  const applied = async () => {
    await followFiles(repo, id);
    return (await readRace(repo, id)).applies.map(({ attempt, files }) => `${attempt}${files ?? ""}`).join(" ");
  };
  /** Returns what puts the files back as they are now. */
  const keep = () => {
    const copy = makeFolder(`cp ${repo.root}/* .`);
    return () => sh(repo.root, `rm *; cp ${copy}/* .`);
  };
  return { repo, id, applied, keep };
}

test("from any state of the files to any other, the record follows, and an undo then works", async () => {
  const { repo, id, applied, keep } = await raceOf("echo one | tee a new", "echo two | tee a b; rm c");
  const clean = readTree(repo.root);
  const states: [string, () => void][] = [["", keep()]];
  const moves = {
    1: () => applyAttempt(repo, id, 1),
    2: () => applyAttempt(repo, id, 2, { swap: true }),
    "1a": () => applyAttempt(repo, id, 1, { swap: true, files: ["a"] }),
    "1a 2b": () => applyAttempt(repo, id, 2, { files: ["b"] }),
  };
  for (const [name, move] of Object.entries(moves)) {
    await move();
    expect(await applied()).toBe(name);
    states.push([name, keep()]);
  }
  for (const at of [3, 2, 1, 0, 4, 0, 2, 4, 1, 3, 1]) {
    states[at][1]();
    expect(await applied()).toBe(states[at][0]);
  }
  await undoApply(repo, id);
  expect([readTree(repo.root), await applied()]).toEqual([clean, ""]);
  states[1][1]();
  expect(await applied()).toBe("1");
});

test("a change that is edited, committed, stashed or on another branch stays applied", async () => {
  const { repo, id, applied } = await raceOf("sed -i 's/^5$/five/' a", "sed -i 's/^5$/five/' a b");
  await applyAttempt(repo, id, 1);
  await applyAttempt(repo, id, 2, { swap: true });
  for (const script of [
    "git stash -q",
    "git stash pop -q; sed -i 's/five/mine/' b",
    "git commit -qam mine",
    "git switch -qc other HEAD~",
  ]) {
    sh(repo.root, script);
    expect([script, await applied()]).toEqual([script, "2"]);
  }
});

test("after the host's undo a change is gone, even if a branch has it", async () => {
  const { repo, id, applied } = await raceOf("echo one > a");
  await applyAttempt(repo, id, 1);
  sh(repo.root, "git switch -qc kept; git commit -qam kept; git switch -q main");
  expect(await applied()).toBe("1");
  await followFiles(repo, id, true);
  expect(await applied()).toBe("");
});
