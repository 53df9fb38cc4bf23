import { expect, setSystemTime, test } from "bun:test";
import fs from "node:fs";
import path from "node:path";
import { describeWarning } from "../../src/format/people/warnings.ts";
import {
  acquireWorktree,
  discardRace,
  isWorktreeDirectory,
  readRace,
  salvageAndSweep,
  setRaceRunning,
  summarizeDiff,
} from "../../src/workspace/index.ts";
import { inStore, makeFolder, makeRepo, read, readGitState, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const INSTALL = "mkdir -p node_modules/dep; echo dep | tee node_modules/dep/index.js node_modules/dep/other.js";
const IGNORING =
  "seq 20 > a.txt; mkdir src; echo 1 > src/b; printf 'node_modules/\\n*.log\\n.env\\nopencode.json\\n' > .gitignore";
const pathsIn = async (repo, race, { commit }) =>
  (await summarizeDiff(repo, race.base.commit, commit)).map((file) => file.path);

test("an attempt's git is its own, and its commits come home", async () => {
  const repo = await makeRepo(
    undefined,
    "echo s >> a.txt; git stash -q; echo dirty > b; printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
  );
  const [state, files] = [readGitState(repo), readTree(repo.root)];
  const race = await startRace(repo);
  const saved = await race.run(
    "! git stash pop; git branch -D main; git branch x; echo c > c; git add c; git commit -qm mine; echo d > d",
  );
  expect(await pathsIn(repo, race, saved)).toEqual(["c", "d"]);
  expect(inStore(repo, `git log --format=%s refs/boomerang/${race.id}/1`)).toMatch(/\nmine\n.*\nfirst$/);
  expect([readGitState(repo), readTree(repo.root)]).toEqual([state, files]);
  expect([saved.root, `${saved.root}/a/b`, repo.root, path.dirname(saved.root)].map(isWorktreeDirectory)).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("work left in a stash or on another branch is kept and named", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const saved = await race.run(
    "git checkout -qb side; echo x > a.txt; git commit -qam side; git checkout -q -; echo y > a.txt; git stash -q",
  );
  sh(repo.root, "git gc -q --prune=now");
  const kept = describeWarning(saved.warnings[0]).match(/\w{40}/g);
  expect(kept.map((commit) => inStore(repo, `git show ${commit}:a.txt`))).toEqual(["y", "x"]);
});

test("what a build leaves in a project that ignores nothing is kept aside, unless it was added or only moved", async () => {
  const repo = await makeRepo("echo 'int main(){return 0;}' > a.c; cc a.c -o tool");
  const race = await startRace(repo);
  const saved =
    await race.run(`echo 'int main(){return 1;}' > a.c; cc -c a.c; cc a.o -o app; cp app fixture; git add fixture
    mv tool moved; mkdir __pycache__; echo x > __pycache__/m.pyc; printf '\\211PNG\\0' > logo.png`);
  expect(await pathsIn(repo, race, saved)).toEqual(["a.c", "fixture", "logo.png", "moved"]);
  expect(saved.warnings.map(describeWarning)).toEqual([expect.stringContaining("__pycache__/m.pyc, a.o, app")]);
  sh(repo.root, "git gc -q --prune=now");
  expect(inStore(repo, `git ls-tree --name-only ${/\w{40}/.exec(describeWarning(saved.warnings[0]))} app`)).toBe("app");
});

test("nothing of one attempt shows in the next, and the user's installs do", async () => {
  const repo = await makeRepo(IGNORING, INSTALL);
  const before = readTree(repo.root);
  const first = await (
    await startRace(repo)
  ).run(`echo x >> a.txt; git stash -q; git branch x; git config my.key 1; touch .git/hooks/pre-commit
    echo DEP > node_modules/dep/index.js; touch node_modules/new x.log new; git init -q src; chmod 400 .gitignore
    mkdir -p locked/in; chmod 500 locked; chmod +x src/b; chmod 500 src; rm a.txt; ln -s src a.txt`);
  expect(readTree(repo.root)).toEqual(before);
  sh(repo.root, "rm node_modules/dep/other.js; echo 2 > node_modules/added; echo 2 > src/b");
  const worktree = await (await startRace(repo)).acquire();
  expect(worktree.root).toBe(first.root);
  expect(fs.statSync(`${worktree.root}/src`).mode).toBe(fs.statSync(`${repo.root}/src`).mode);
  expect(readTree(worktree.root)).toEqual(readTree(repo.root));
  expect(
    sh(
      worktree.root,
      "git status -s; git stash list; git branch -l x; git config my.key || :; ls .git/hooks; ls -A src",
    ),
  ).toBe("b");
  sh(worktree.root, "rm -rf node_modules; mkdir node_modules; echo reinstalled > node_modules/added");
  await worktree.release();
  expect(read(repo.root, "node_modules/added")).toBe("2\n");
  const next = await (await startRace(repo)).acquire();
  expect([next.root, readTree(next.root)]).toEqual([worktree.root, readTree(repo.root)]);
  await next.release();
});

test("copies what a build needs, keeps links inside, and keeps copies out of the diff", async () => {
  const outside = makeFolder("mkdir pkg shared; echo out | tee pkg/index.js shared/x; ln -s . pkg/self");
  const repo = await makeRepo(
    `${IGNORING}; printf '.env\\nplain\\n' > .worktreeinclude; echo build >> .gitignore`,
    `${INSTALL}; mkdir -p src/node_modules fresh/node_modules config .opencode build; echo '*' > .opencode/.gitignore; touch fresh/file
     echo 1 | tee src/node_modules/n fresh/node_modules/n .env config/.env build/.env build/out opencode.json .opencode/agent.md x.log
     ln -s ../src node_modules/relative; ln -s $PWD/src node_modules/absolute; ln -s ${outside}/pkg node_modules/linked
     mkdir app; ln -s ${outside}/shared app/node_modules`,
  );
  const race = await startRace(repo);
  const worktree = await race.acquire();
  const files = readTree(worktree.root);
  for (const file of [
    "src/node_modules/n",
    "fresh/node_modules/n",
    ".env",
    "config/.env",
    "build/.env",
    "opencode.json",
    ".opencode/agent.md",
  ]) {
    expect([file, files[file]]).toEqual([file, "644 1\n"]);
  }
  expect([files["x.log"], files["build/out"]]).toEqual([undefined, undefined]);
  expect(files).toMatchObject({
    "node_modules/relative": "-> ../src",
    "node_modules/absolute": "-> ../src",
    "node_modules/linked/index.js": "644 out\n",
    "node_modules/linked/self": "-> .",
    "app/node_modules/x": "644 out\n",
  });
  sh(
    worktree.root,
    "echo '*.log' > .gitignore; touch setup.log config/new node_modules/more; echo 2 > .env; git add -A",
  );
  const saved = await worktree.save();
  expect(await pathsIn(repo, race, saved)).toEqual([".gitignore", "config/new"]);
  expect(saved.ignored.paths).toEqual([".env", "setup.log"]);
  await worktree.release();
});

test("says when OpenCode's config differs from the worktree's last use", async () => {
  const repo = await makeRepo(IGNORING, "echo {} > opencode.json");
  const changedAfter = async (script) => {
    sh(repo.root, script);
    const worktree = await (await startRace(repo)).acquire();
    await worktree.release();
    return worktree.configChanged;
  };
  expect(await changedAfter(":")).toBe(false);
  expect(await changedAfter("echo x > a.txt")).toBe(false);
  expect(await changedAfter("echo '{ }' > opencode.json")).toBe(true);
  expect(await changedAfter("mkdir .opencode; touch .opencode/a.md")).toBe(true);
});

test("fills submodules, and keeps the folder when one was changed", async () => {
  const library = await makeRepo("echo lib > lib; echo '*.o' > .gitignore");
  const repo = await makeRepo(
    `git -c protocol.file.allow=always submodule -q add ${library.root} sub`,
    "echo dirty > sub/extra; git init -q nested; touch nested/n",
  );
  const race = await startRace(repo);
  const clean = await race.run("git -C sub log; touch sub/built.o; echo x > a");
  expect(clean.files).toMatchObject({ "sub/lib": "644 lib\n", "sub/extra": "644 dirty\n", "nested/n": "644 " });
  expect([clean.incomplete, await pathsIn(repo, race, clean)]).toEqual([undefined, ["a"]]);
  const changed = await race.run("echo edit > sub/lib; touch sub/new; git init -q made; touch made/m; echo x > b", 2);
  expect(describeWarning(changed.incomplete)).toContain("made, sub/lib, sub/new");
  expect(await pathsIn(repo, race, changed)).toEqual(["b"]);
  expect([read(changed.root, "sub/lib"), read(repo.root, "sub/lib")]).toEqual(["edit\n", "lib\n"]);
});

test("a corrupt index is reported, and its folder kept until the race is discarded", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const worktree = await race.acquire();
  sh(worktree.root, "echo work > b; echo junk > .git/index");
  await expect(worktree.save()).rejects.toThrow(`kept in ${worktree.root}`);
  await worktree.release();
  expect((await race.run(":", 2)).root).not.toBe(worktree.root);
  expect(read(worktree.root, "b")).toBe("work\n");
  expect((await readRace(repo, race.id)).attempts[1]).toBeUndefined();
  await setRaceRunning(repo, race.id, false);
  const seen = [];
  await discardRace(repo, race.id, (root) => seen.push([root, fs.existsSync(root)]));
  expect([seen, fs.existsSync(worktree.root)]).toEqual([[[worktree.root, true]], false]);
});

test("a deleted folder is reported, not saved as a deletion of everything", async () => {
  const race = await startRace(await makeRepo());
  const worktree = await race.acquire();
  fs.rmSync(worktree.root, { recursive: true });
  await expect(worktree.save()).rejects.toThrow("was deleted");
  await worktree.release();
  expect(Object.keys((await race.run(":", 2)).files)).toEqual(["a.txt"]);
});

test("release saves unsaved work but not later litter, and a follow-up starts from it", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const first = await race.acquire();
  await expect(race.acquire()).rejects.toThrow("unsaved work");
  sh(first.root, "echo 1 > one");
  await first.release();
  const second = await race.acquire(1, (await readRace(repo, race.id)).attempts[1]);
  sh(second.root, "cp one two");
  await second.save();
  sh(second.root, "touch litter");
  await second.release();
  expect(await pathsIn(repo, race, { commit: (await readRace(repo, race.id)).attempts[1] })).toEqual(["one", "two"]);
});

test("eight attempts start and end together, and four folders stay once all is quiet", async () => {
  const repo = await makeRepo();
  const { id, base } = await startRace(repo);
  const deleted = [];
  const request = { raceId: id, commit: base.commit, beforeDelete: (root) => deleted.push(root) };
  const worktrees = await Promise.all(
    Array.from({ length: 8 }, (_, at) => acquireWorktree(repo, { ...request, attempt: at + 1 })),
  );
  for (const [at, worktree] of worktrees.entries()) fs.writeFileSync(`${worktree.root}/n`, String(at + 1));
  await Promise.all(worktrees.map((worktree) => worktree.release()));
  const { attempts } = await readRace(repo, id);
  expect(inStore(repo, `git show ${Object.values(attempts).join(":n ")}:n`)).toBe("12345678");
  setSystemTime(Date.now() + 60_000);
  await salvageAndSweep(repo, request.beforeDelete).finally(() => setSystemTime());
  expect([deleted.length, worktrees.filter((worktree) => fs.existsSync(worktree.root)).length]).toEqual([4, 4]);
});

test("a follow-up gets its own folder back, or is refused while that holds other work", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const { root, commit } = await race.run("echo mine > mine.txt");
  const other = await acquireWorktree(repo, { raceId: race.id, attempt: 2, commit: race.base.commit, root });
  const followUp = { raceId: race.id, attempt: 1, commit, root };
  await expect(acquireWorktree(repo, followUp)).rejects.toThrow("holds other work");
  await other.release();
  const restored = await acquireWorktree(repo, followUp);
  expect([restored.root, fs.readFileSync(path.join(root, "mine.txt"), "utf8")]).toEqual([root, "mine\n"]);
  await restored.release();
});
