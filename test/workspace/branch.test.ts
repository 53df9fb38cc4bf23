import { expect, test } from "bun:test";
import { createBranch } from "../../src/workspace/index.ts";
import { makeFolder, makeRepo, openRepo, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

async function prepare(repo, work) {
  sh(repo.root, "git config user.name Ada; git config user.email ada@example.com");
  const race = await startRace(repo);
  await race.run(work);
  return (name = "fix") => createBranch(repo, race.id, 1, { name, message: "Fix it\n\nBecause." });
}

test("a branch holds the change alone, as the user, and nothing else moves", async () => {
  const repo = await makeRepo("seq 20 | tee a b", "sed -i 2s/.*/mine/ a b; git add b; echo x | tee helper.js notes");
  const branch = await prepare(repo, "sed -i 15s/.*/theirs/ a; echo 'import \"./helper\"' > new.js");
  sh(repo.root, "echo x > later; git add later; git commit -qm later later");
  const state = () => [readTree(repo.root), sh(repo.gitDirectory, "cksum index HEAD refs/heads/main")];
  const before = state();
  expect(await branch()).toMatchObject({
    name: "fix",
    dependsOn: ["a", "helper.js"],
    leftOut: ["a", "b", "helper.js", "notes"],
  });
  expect(state()).toEqual(before);
  expect(sh(repo.root, "git log --format='%an %ae %cn %s' main..fix")).toBe("Ada ada@example.com Ada Fix it");
  expect(sh(repo.root, "git diff --name-only main fix; git show fix:a | grep -v ^[0-9]")).toBe("a\nnew.js\ntheirs");
});

test("a change that cannot be separated from uncommitted work is refused until that is committed", async () => {
  const repo = await makeRepo(undefined, "seq 5 > draft");
  const branch = await prepare(repo, "echo more >> draft");
  await expect(branch()).rejects.toThrow("depends on your uncommitted work in draft");
  expect(sh(repo.root, "git branch --list fix")).toBe("");
  sh(repo.root, "git add draft; git commit -qm draft");
  expect(await branch()).toMatchObject({ dependsOn: [], leftOut: [] });
});

test("the branch has what the user's own `git add` gives", async () => {
  const repo = await makeRepo(
    `seq 9 | tee lf.txt other.txt; printf 'a\\r\\n' > crlf.txt; echo ABC > x.up; echo '*.up filter=up' > .gitattributes
     printf 'tr a-z A-Z' > clean.sh`,
    `git config core.autocrlf true; git config filter.up.clean 'sh ./clean.sh'; git config filter.up.smudge 'tr A-Z a-z'
     rm lf.txt other.txt x.up; git checkout -q .`,
  );
  const work = "printf 'more\\r\\n' | tee -a lf.txt crlf.txt new.txt x.up; printf '\\0\\r\\n' > binary";
  expect(await (await prepare(repo, work))()).toMatchObject({ dependsOn: [], leftOut: [] });
  sh(repo.root, `${work}; git add -A`);
  expect(sh(repo.root, "git rev-parse fix^{tree}")).toBe(sh(repo.root, "git write-tree"));
});

test("bad and taken names, an empty change and a missing identity are refused", async () => {
  const repo = await makeRepo(undefined, "git branch old/one");
  const branch = await prepare(repo, "echo x > new");
  const before = sh(repo.root, "git for-each-ref refs/heads");
  for (const name of ["", "-f", "a b", "a..b", "HEAD", "@{-1}", "x.lock", "refs/heads/x", "a\nb", "a\0"]) {
    await expect(branch(name)).rejects.toThrow("not a valid branch name");
  }
  await expect(branch("main")).rejects.toThrow("already exists");
  for (const name of ["old", "old/one/two"]) await expect(branch(name)).rejects.toThrow("while old/one exists");
  await expect((await prepare(repo, ":"))()).rejects.toThrow("adds nothing");
  sh(repo.root, "git config --remove-section user; git config user.useConfigOnly true");
  await expect(branch()).rejects.toThrow("Set user.name");
  expect(sh(repo.root, "git for-each-ref refs/heads")).toBe(before);
});

test("before the first commit it is a root commit, and cannot take the current branch's name", async () => {
  const repo = await openRepo(makeFolder("git init -q -b main; echo x > mine"));
  const branch = await prepare(repo, "echo y > new");
  await expect(branch("main")).rejects.toThrow("already exists");
  await branch();
  expect(sh(repo.root, "git rev-list --count fix; git ls-tree --name-only fix")).toBe("1\nnew");
});
