import { expect, setSystemTime, test } from "bun:test";
import fs from "node:fs";
import { compactStore } from "../../src/workspace/git/hold.ts";
import {
  acquireWorktree,
  applyAttempt,
  createBranch,
  discardRace,
  setRaceRunning,
  snapshot,
  undoApply,
} from "../../src/workspace/index.ts";
import { mayHoldRaces } from "../../src/workspace/presence.ts";
import {
  inStore,
  makeFolder,
  makeRepo,
  openRepo,
  read,
  readTree,
  sh,
  startProcess,
  startRace,
  useSandbox,
} from "./fixture.ts";

useSandbox();

const FORGET = "git reflog expire --expire=now --all; git gc -q --prune=now";
const listObjects = (root) => sh(root, "git cat-file --batch-all-objects --batch-check");

async function afterHours(hours, work) {
  setSystemTime(Date.now() + hours * 3_600_000);
  await work().finally(() => setSystemTime());
}

test("no git command of the user's shows or sends anything of a race", async () => {
  const repo = await makeRepo(
    undefined,
    "echo SECRET > id_rsa; git config core.autocrlf true; git config user.name A; git config user.email a@x",
  );
  const view = () =>
    sh(
      repo.root,
      "git for-each-ref; git log --all --reflog; git fsck --unreachable; git stash list; git worktree list",
    ) + listObjects(repo.root);
  const before = view();
  expect(mayHoldRaces(repo.root)).toBe(false);
  const race = await startRace(repo);
  await race.run("printf 'x\\r\\n' > b; git add b; git commit -qm b; echo y > c; git stash -qu; echo z > d");
  await applyAttempt(repo, race.id, 1);
  await undoApply(repo, race.id);
  expect([view(), mayHoldRaces(repo.root)]).toEqual([before, true]);

  await createBranch(repo, race.id, 1, { name: "fix", message: "Fix" });
  expect(sh(repo.root, "git fsck --unreachable; git show fix:b")).toBe("x");
  const copies = makeFolder(`git clone -q ${repo.root} local; git init -q --bare mirror
    git -C ${repo.root} push -q --mirror $PWD/mirror
    git -C ${repo.root} bundle create -q $PWD/all --all; git clone -q --mirror all bundled`);
  for (const copy of ["local", "mirror", "bundled"]) {
    expect(sh(`${copies}/${copy}`, "git cat-file --batch-all-objects --batch")).not.toContain("SECRET");
  }
  const documented = `git --git-dir=.git/boomerang/races diff --name-only boomerang/${race.id}/base boomerang/${race.id}/1`;
  expect(sh(repo.root, documented)).toBe("b\nd");
});

const HISTORY = "for n in 1 2 3; do seq $n 20 > a; echo $n > old; git add -A; git commit -qm $n; done";
const clone = (flags) =>
  `git init -q -b main o; cd o; ${HISTORY}; git config uploadpack.allowFilter true; git clone -q ${flags} file://$PWD ../r; cd ../r`;

test.each([
  ["loose objects", `git init -q r; cd r; ${HISTORY}`],
  ["packed objects", `git init -q r; cd r; ${HISTORY}; git gc -q`],
  ["SHA-256", `git init -q --object-format=sha256 r; cd r; ${HISTORY}`],
  [
    "a linked worktree",
    `git init -q o; cd o; git commit -qm 0 --allow-empty; git worktree add -q --detach ../r; cd ../r; ${HISTORY}`,
  ],
  ["a shallow clone", `${clone("--depth 1")}; git remote remove origin`],
  ["a partial clone", clone("--filter=blob:none")],
])("with %s, attempts and undo survive rewritten history, gc, compaction and a move", async (_, script) => {
  const folder = makeFolder(`${script}; echo staged > s; git add s`);
  const repo = await openRepo(`${folder}/r`);
  const race = await startRace(repo);
  await race.run("echo one >> a; rm s old; git commit -qam one", 1);
  const { commit } = await race.run("echo two >> a", 2);
  await setRaceRunning(repo, race.id, false);
  await applyAttempt(repo, race.id, 1, { files: ["a", "s", "old"] });
  const rewrite = "git add -A; git reset -q --soft $(git commit-tree -m new $(git write-tree))";
  sh(repo.root, `${rewrite}; ${FORGET}`);
  await afterHours(2, () => compactStore(repo));
  sh(repo.root, `git commit -q --amend -m again; ${FORGET}`);
  const target = `${folder} moved: "here"`;
  fs.renameSync(folder, target);
  if (repo.gitDirectory !== repo.commonDirectory) sh(`${target}/o`, "git worktree repair ../r");

  const moved = await openRepo(`${target}/r`);
  await undoApply(moved, race.id);
  expect(["s", "old"].map((file) => read(moved.root, file))).toEqual(["staged\n", "3\n"]);
  await applyAttempt(moved, race.id, 2);
  expect(read(moved.root, "a")).toEndWith("20\ntwo\n");
  const worktree = await acquireWorktree(moved, { raceId: race.id, attempt: 2, commit });
  expect(readTree(worktree.root)).toEqual(readTree(moved.root));
  expect(sh(worktree.root, "git log --format=%s 2>&1")).toContain("\n3");
  await worktree.release();
});

test("in a partial clone, compaction keeps the files that only an attempt has fetched", async () => {
  const feature = "git -C ../o switch -qc feature; echo new > ../o/b; git -C ../o add b; git -C ../o commit -qm b";
  const repo = await openRepo(`${makeFolder(`${clone("--filter=blob:none")}; ${feature}; git fetch -q`)}/r`);
  const race = await startRace(repo);
  await race.run("git merge -q origin/feature");
  await setRaceRunning(repo, race.id, false);
  await afterHours(2, () => compactStore(repo));
  await applyAttempt(repo, race.id, 1);
  expect(read(repo.root, "b")).toBe("new\n");
});

test("an apply in a linked worktree that is since removed can be undone in another", async () => {
  const main = await makeRepo();
  const linked = `${makeFolder()}/linked`;
  sh(main.root, `git worktree add -q ${linked}`);
  const race = await startRace(await openRepo(linked));
  await race.run("echo one > b");
  await applyAttempt(await openRepo(linked), race.id, 1);
  sh(linked, "git add b; git commit -qm b");
  await expect(undoApply(main, race.id)).rejects.toThrow("Undo it there");
  sh(main.root, `git merge -q linked; git worktree remove ${linked}`);
  await undoApply(main, race.id);
  expect(sh(main.root, "git status -s")).toBe(" D b");
});

test("a race that is killed as it starts has its base all the same", async () => {
  const repo = await makeRepo(HISTORY);
  const start = `await ws.createRace(repo, "killed", (await ws.snapshot(repo)).commit, {}); process.kill(process.pid, "SIGKILL")`;
  expect(await startProcess(repo.root, start).ended).toBe("SIGKILL");
  sh(repo.root, `git rm -q a; git reset -q --soft $(git commit-tree -m new $(git write-tree)); ${FORGET}`);
  expect(inStore(repo, "git show boomerang/killed/base:a")).toEndWith("20");
});

test("compaction spares an old object that a starting race relies on", async () => {
  const repo = await makeRepo(undefined, "echo draft > notes; touch -d yesterday notes");
  await snapshot(repo);
  await afterHours(2, async () => {
    const compacting = compactStore(repo);
    const { commit } = await snapshot(repo);
    await compacting.then(() => compactStore(repo));
    expect(inStore(repo, `git show ${commit}:notes`)).toBe("draft");
  });
});

test("the files of a discarded race leave the disk, and those of another stay", async () => {
  const repo = await makeRepo();
  const [gone, kept] = [await startRace(repo), await startRace(repo)];
  await gone.run("echo GONE > b");
  await kept.run("echo KEPT > b");
  for (const { id } of [gone, kept]) await setRaceRunning(repo, id, false);
  const readAll = () => inStore(repo, "git cat-file --batch-all-objects --batch");
  await afterHours(2, () => discardRace(repo, gone.id));
  expect(readAll().match(/GONE|KEPT/g)).toEqual(["KEPT"]);
  await afterHours(2, () => discardRace(repo, kept.id));
  expect(sh(repo.store, "find objects -type f")).toBe("");
  sh(repo.root, "git fsck");
});

// Before 2.45 git has no reftable, and this runs on plain refs with their locks taken.
test("a race needs no lock on the user's refs, of which a reftable has only one", async () => {
  const init = "git init -q --ref-format=reftable 2>/dev/null || git init -q";
  const locks = "touch .git/packed-refs.lock; ! test -d .git/reftable || touch .git/reftable/tables.list.lock";
  const repo = await openRepo(makeFolder(`${init}; ${HISTORY}; ${locks}`));
  const race = await startRace(repo);
  await Promise.all([1, 2, 3].map((number) => race.run(`echo ${number} > new; git add -A; git commit -qm x`, number)));
  await applyAttempt(repo, race.id, 2);
  expect(read(repo.root, "new")).toBe("2\n");
  await undoApply(repo, race.id);
  await setRaceRunning(repo, race.id, false);
  await discardRace(repo, race.id);
  expect(sh(repo.root, "git status -s")).toBe("");
});
