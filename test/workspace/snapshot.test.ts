import { expect, test } from "bun:test";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { checkGitVersion } from "../../src/workspace/git/run.ts";
import {
  applyAttempt,
  createRace,
  listChangesSince,
  setAttemptCommit,
  snapshot,
  undoApply,
} from "../../src/workspace/index.ts";
import {
  inStore,
  makeFolder,
  makeRepo,
  openRepo,
  read,
  readGitState,
  readTree,
  sh,
  startRace,
  useSandbox,
} from "./fixture.ts";

useSandbox();

const listFiles = (repo, commit) => inStore(repo, `git ls-tree -r --name-only ${commit}`).split("\n");

test("refuses a folder outside git, a bare repository and an old git", async () => {
  await expect(openRepo(makeFolder())).rejects.toThrow("need a git repository");
  await expect(openRepo(makeFolder("git init -q --bare"))).rejects.toThrow("need a git repository");
  expect(() => checkGitVersion("git version 2.37.9")).toThrow("2.38 or newer");
  expect(() => checkGitVersion("git version 3.0.0")).not.toThrow();
});

test("holds staged, unstaged and untracked files, and leaves git's state alone", async () => {
  const repo = await makeRepo(
    "echo 1 | tee staged edited gone forced.log; git add forced.log; echo '*.log' > .gitignore",
    "echo 2 | tee staged edited new skip.log; git add staged; echo 3 > staged; rm gone; mkdir node_modules; touch node_modules/x",
  );
  const before = readGitState(repo);
  const { commit } = await snapshot(repo);
  expect(listFiles(repo, commit)).toEqual([".gitignore", "edited", "forced.log", "new", "staged"]);
  expect(inStore(repo, `git show ${commit}:staged ${commit}:edited`)).toBe("3\n2");
  expect(readGitState(repo)).toBe(before);
  expect(await listChangesSince(repo, commit)).toEqual([]);
  sh(repo.root, "echo 4 > edited; rm staged; mkdir staged; touch staged/x; echo new >> .gitignore");
  expect(await listChangesSince(repo, commit)).toEqual([".gitignore", "edited", "staged", "staged/x"]);
});

test("is HEAD itself when the tree is clean", async () => {
  const repo = await makeRepo();
  expect((await snapshot(repo)).commit).toBe(sh(repo.root, "git rev-parse HEAD"));
});

test("survives its cache naming pruned objects, or being damaged", async () => {
  const repo = await makeRepo(undefined, "echo new > b; touch -d yesterday b");
  const { tree } = await snapshot(repo);
  inStore(repo, "git prune");
  expect(inStore(repo, `git show ${(await snapshot(repo)).commit}:b`)).toBe("new");
  sh(repo.root, "echo junk > .git/boomerang/races.index");
  expect((await snapshot(repo)).tree).toBe(tree);
});

test("leaves out a huge file, and says so", async () => {
  const repo = await makeRepo(undefined, "truncate -s 101M huge");
  const { commit, warnings } = await snapshot(repo);
  expect(listFiles(repo, commit)).toEqual(["a.txt"]);
  expect(warnings.map(describeWarning)).toEqual([expect.stringContaining("100 MB: huge")]);
});

const FIRST = "mkdir app far; seq 3 | tee app/a far/b; git add -A; git commit -qm first";

test.each([
  ["no commit yet", "git init -q; mkdir app; echo 1 > app/a", "."],
  ["a subfolder", `git init -q; ${FIRST}`, "app"],
  ["SHA-256", `git init -q --object-format=sha256; ${FIRST}`, "."],
  ["a linked worktree", `git init -q main; cd main; ${FIRST}; git worktree add -q ../linked`, "linked"],
  [
    "a shallow clone",
    `git init -q o; cd o; ${FIRST}; git commit -qm 2 --allow-empty; git clone -q --depth 1 file://$PWD ../c`,
    "c",
  ],
  ["a sparse checkout", `git init -q; ${FIRST}; git sparse-checkout set --sparse-index app`, "."],
  ["a split index", `git init -q; ${FIRST}; git update-index --split-index`, "."],
  ["assume-unchanged", `git init -q; ${FIRST}; git update-index --assume-unchanged app/a; echo mine > app/a`, "."],
  ["skip-worktree", `git init -q; ${FIRST}; git update-index --skip-worktree app/a; echo mine > app/a`, "."],
  ["a stale index.lock", `git init -q; ${FIRST}; touch .git/index.lock`, "."],
  [
    "a rebase stopped on a conflict",
    `git init -q -b main; ${FIRST}; git branch other; echo x > app/a; git commit -qam x; git checkout -q other
     echo y > app/a; git commit -qam y; ! git rebase main`,
    ".",
  ],
])("a race, its apply and its undo work with %s", async (_, script, opened) => {
  const repo = await openRepo(`${makeFolder(script)}/${opened}`);
  const before = readTree(repo.root);
  const original = read(repo.root, "app/a");
  const race = await startRace(repo);
  const file = repo.prefix ? "a" : "app/a";
  const { files } = await race.run(`test -z "$(git status -s)"; git log; echo more >> ${file}; git commit -qam work`);
  await applyAttempt(repo, race.id, 1);
  expect(read(repo.root, "app/a")).toBe(`${original}more\n`);
  expect(readTree(repo.root)).toEqual(files);
  await undoApply(repo, race.id);
  expect(readTree(repo.root)).toEqual(before);
  sh(repo.root, "git fsck --no-dangling");
});

test("untracked files past the total are left out, largest first, and never overwritten", async () => {
  const repo = await makeRepo(undefined, "truncate -s 60M big; truncate -s 50M data; echo x > small");
  const race = await startRace(repo);
  expect(listFiles(repo, race.base.commit)).toEqual(["a.txt", "data", "small"]);
  expect(race.base.warnings.map(describeWarning)).toEqual([expect.stringContaining("total 100 MB: big.")]);
  expect(await listChangesSince(repo, race.base.commit)).toEqual([]);
  await race.run("echo x > big");
  await expect(applyAttempt(repo, race.id, 1)).rejects.toMatchObject({ paths: ["big"] });
  expect(sh(repo.root, "wc -c < big")).toBe(String(60 * 2 ** 20));
  expect(inStore(repo, "git cat-file -e $(git hash-object big) || echo not stored")).toBe("not stored");
});

test("uncommitted content of protected files reaches no object, also through an apply", async () => {
  const repo = await makeRepo(
    "echo 1 | tee a edited.env same.env gone.env",
    "echo SECRET | tee edited.env new.env staged.env; git add -N staged.env; rm gone.env",
  );
  const isProtected = (file) => file.endsWith(".env");
  const { commit, withheld } = await snapshot(repo, { isProtected });
  expect(withheld.sort()).toEqual(["edited.env", "new.env", "staged.env"]);
  expect(listFiles(repo, commit)).toEqual(["a", "edited.env", "same.env"]);
  expect(await listChangesSince(repo, commit, { isProtected })).toEqual([]);
  await createRace(repo, "race", commit, {});
  const env = "GIT_INDEX_FILE=.git/other";
  const edit = `${env} git read-tree ${commit}; ${env} git update-index --cacheinfo 100644,$(echo 2 | git hash-object -w --stdin),a`;
  await setAttemptCommit(
    repo,
    "race",
    1,
    inStore(repo, `${edit}; git commit-tree -m x -p ${commit} $(${env} git write-tree)`),
  );
  expect((await applyAttempt(repo, "race", 1)).paths).toEqual(["a"]);
  await undoApply(repo, "race");
  expect(inStore(repo, "git cat-file --batch-all-objects --batch")).not.toContain("SECRET");
  expect(sh(repo.root, "cat edited.env new.env")).toBe("SECRET\nSECRET");
});

test("an untracked virtualenv is left out", async () => {
  const repo = await makeRepo(undefined, "mkdir -p env/bin; touch env/pyvenv.cfg env/bin/pip env.txt");
  expect(listFiles(repo, (await snapshot(repo)).commit)).toEqual(["a.txt", "env.txt"]);
});

test("with core.ignoreCase, renames that change only case are captured, applied and undone", async () => {
  const repo = await makeRepo(
    "mkdir src; seq 9 | tee Readme mine src/x",
    "git config core.ignoreCase true; mv mine MINE",
  );
  const before = readTree(repo.root);
  const race = await startRace(repo);
  expect(listFiles(repo, race.base.commit)).toEqual(["MINE", "Readme", "src/x"]);
  await race.run("mv Readme README; mv src Src");
  await applyAttempt(repo, race.id, 1);
  expect(Object.keys(readTree(repo.root)).sort()).toEqual(["MINE", "README", "Src/x"]);
  await undoApply(repo, race.id);
  expect(readTree(repo.root)).toEqual(before);
});

test("without core.fileMode and core.symlinks, modes come from git, and links are plain files", async () => {
  const repo = await makeRepo(
    "echo 1 | tee plain run; chmod +x run; ln -s run link",
    "git config core.fileMode false; git config core.symlinks false; rm link; git checkout link; chmod 755 plain; chmod 644 run",
  );
  const before = readTree(repo.root);
  const race = await startRace(repo);
  expect(race.base.commit).toBe(sh(repo.root, "git rev-parse HEAD"));
  await race.run("echo 2 | tee plain run; ln -sfn plain link");
  await applyAttempt(repo, race.id, 1);
  expect(readTree(repo.root)).toEqual({ plain: "755 2\n", run: "644 2\n", link: "644 plain" });
  await undoApply(repo, race.id);
  expect(readTree(repo.root)).toEqual(before);
});
