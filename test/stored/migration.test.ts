// `v2/repository.bundle` is `git bundle create --all` of a repository in which release 350a4df ran these three.
import { expect, test } from "bun:test";
import fs from "node:fs";
import path from "node:path";
import { toRace } from "../../src/race/store.ts";
import { applyAttempt, discardRace, surveyRaces, undoApply } from "../../src/workspace/index.ts";
import { inStore, makeFolder, openRepo, readTree, setEnv, sh, startProcess, useSandbox } from "../workspace/fixture.ts";

useSandbox();

const [RACE, ISOLATED, SPLIT] = ["race_0a622c3fed", "race_c328414fbf", "race_e39c76e674"];
const LIST = "git for-each-ref refs/boomerang";

/** As the release left it: attempt 1 of the race is applied, and the user has an untracked file. */
function restore(after = ":") {
  return makeFolder(`git init -q -b main
    git fetch -qu "${path.join(import.meta.dir, "v2/repository.bundle")}" 'refs/*:refs/*'
    git reset -q --hard; echo mine > draft.txt; echo good > good.txt; sed -i.old s/2/two/ list.txt; rm *.old
    ${after}`);
}

async function expectWhole(root, refs) {
  const repo = await openRepo(root);
  expect([sh(root, `${LIST}; find .git/refs -path '*boomerang*'`), inStore(repo, LIST)]).toEqual(["", refs]);
  sh(root, "git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now");
  expect(sh(root, "git cat-file --batch-all-objects --batch")).not.toContain("mine");
  expect((await surveyRaces(repo)).races).toMatchObject([
    { id: RACE, applies: [{ attempt: 1 }] },
    { id: SPLIT },
    { id: ISOLATED },
  ]);
  const kinds = (await surveyRaces(repo)).races.map(toRace).map(({ kind, attempts }) => `${kind} ${attempts.length}`);
  expect(kinds).toEqual(["race 2", "split 2", "isolated 1"]);
  await undoApply(repo, RACE);
  expect(sh(root, "git status -s")).toBe("?? draft.txt");
  await applyAttempt(repo, RACE, 2);
  await applyAttempt(repo, ISOLATED, 1);
  await applyAttempt(repo, SPLIT, 0);
  expect(Object.keys(readTree(root)).sort().join(" ")).toBe("alone.txt bad.txt draft.txt left.txt list.txt right.txt");
}

test.each([":", "git gc -q"])("version 2 races move into the store, whole, after `%s`", async (after) => {
  const root = restore(after);
  await expectWhole(root, sh(root, LIST));
});

const killAt = (call, count) =>
  `const real = fs.${call}; let n = 0; fs.${call} = (...args) => ++n === ${count} ? process.kill(process.pid, "SIGKILL") : real(...args);`;

test("a migration that is killed while it links objects is finished by the next", async () => {
  const [root, other] = [restore(), makeFolder("git init -q")];
  const refs = sh(root, LIST);
  expect(await startProcess(other, `${killAt("linkSync", 2)} await ws.openRepo("${root}")`).ended).toBe("SIGKILL");
  await expectWhole(root, refs);
});

test("so is one that is killed with some refs in both places, and git's locks left behind", async () => {
  const [root, other] = [restore(), makeFolder("git init -q")];
  const refs = sh(root, LIST);
  const bin = makeFolder();
  const stopShort = `touch -d yesterday .git/refs/boomerang/${RACE}/1.lock; ${Bun.which("git")} update-ref -d refs/boomerang/${RACE}/2`;
  const script = `case "$*" in *update-ref*) ${stopShort}; kill -9 $PPID; exit;; esac; exec ${Bun.which("git")} "$@"`;
  fs.writeFileSync(`${bin}/git`, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const saved = setEnv({ PATH: `${bin}:${process.env.PATH}` });
  const { ended } = startProcess(other, `await ws.openRepo("${root}")`);
  setEnv(saved);
  expect(await ended).toBe("SIGKILL");
  fs.rmSync(`${root}/.git/boomerang/races/refs/boomerang/${SPLIT}`, { recursive: true });
  await expectWhole(root, refs);
});

test("a damaged race moves too, and stays damaged until it is discarded", async () => {
  const root = restore(`R=.git/refs/boomerang; : > $R/${SPLIT}/1; echo ${"1".repeat(40)} > $R/${ISOLATED}/1`);
  const repo = await openRepo(root);
  expect(sh(root, `${LIST} 2>&1; git gc -q`)).toBe("");
  const { races, damaged } = await surveyRaces(repo);
  expect([races, damaged].map((some) => some.map(({ id }) => id).sort())).toEqual([[RACE], [ISOLATED, SPLIT]]);
  for (const id of [ISOLATED, SPLIT]) await discardRace(repo, id);
  expect((await surveyRaces(repo)).damaged).toEqual([]);
});
