import { expect, test } from "bun:test";
import fs from "node:fs";
import fc from "fast-check";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { discardRace, setRaceRunning, snapshot } from "../../src/workspace/index.ts";
import { acquireWorktree, prepareWorktrees } from "../../src/workspace/pool/acquire.ts";
import { readState } from "../../src/workspace/pool/state.ts";
import { makeRepo, read, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const IGNORING =
  "seq 20 > a.txt; printf 'node_modules\\nlib/\\nreports\\n*.log\\ntarget\\n*.o\\napp\\nbig\\n' > .gitignore";
const INSTALL = "mkdir -p node_modules/dep; echo dep > node_modules/dep/index.js";
const scratchAt = (repo, race, commit, root) =>
  acquireWorktree(repo, { raceId: race.id, attempt: 1, commit, scratch: true, root });

test("a test run gets the saved commit and true copies, and nothing else", async () => {
  const repo = await makeRepo(IGNORING, INSTALL);
  const race = await startRace(repo);
  const saved = await race.run(`mkdir -p src/lib; echo 1 | tee src/lib/one.js src/two.js
    echo DEP > node_modules/dep/index.js; touch -r ${repo.root}/node_modules/dep/index.js node_modules/dep/index.js`);
  const expected = { ...readTree(repo.root), "src/two.js": "644 1\n" };
  for (const litter of ["echo x >> src/two.js; touch a.o", ":"]) {
    const worktree = await scratchAt(repo, race, saved.commit);
    expect([worktree.root, readTree(worktree.root)]).toEqual([saved.root, expected]);
    await expect(worktree.save()).rejects.toThrow("never saved");
    sh(worktree.root, litter);
    await worktree.release();
    // As an editor or a language server might, while the folder is idle.
    sh(worktree.root, "touch stray node_modules/dep/stray; echo x >> a.txt; rm node_modules/dep/index.js");
  }
});

test("whatever the user and the last attempt did, a reused folder equals the user's tree", async () => {
  const places = [
    "x",
    "x/y",
    "node_modules/x",
    "node_modules/x/y",
    "node_modules/dep/z",
    "x/node_modules",
    ".claude/x",
  ];
  const place = fc.constantFrom(...places);
  const make = ["echo $$ > $f", "mkdir $f; echo $$ > $f/z", "ln -s nowhere $f", "echo 1 > $f; chmod +x $f", ":"];
  const step = fc
    .tuple(place, fc.constantFrom(...make))
    .map(([file, action]) => `f=${file}; d=$(dirname $f); [ -d $d ] || { rm -f $d; mkdir $d; }; rm -rf $f; ${action}`);
  const script = fc.array(step, { minLength: 1, maxLength: 3 }).map((steps) => steps.join("\n"));
  const repo = await makeRepo("echo .claude > .gitignore", INSTALL);
  const race = await startRace(repo);
  const withoutEmpty = (root) => Object.entries(readTree(root)).filter(([, content]) => content !== "empty");
  const property = fc.asyncProperty(script, script, async (user, litter) => {
    sh(repo.root, user);
    const worktree = await scratchAt(repo, race, (await snapshot(repo)).commit);
    try {
      expect(Object.fromEntries(withoutEmpty(worktree.root))).toEqual(Object.fromEntries(withoutEmpty(repo.root)));
      sh(worktree.root, litter);
    } finally {
      await worktree.release();
    }
  });
  await fc.assert(property, { seed: 12, numRuns: 25, endOnFailure: true });
});

test("a change deep in a package is followed, whichever side made it", async () => {
  const deep = "node_modules/dep/a/b";
  const repo = await makeRepo(IGNORING, `mkdir -p ${deep}/c; echo 1 | tee ${deep}/one ${deep}/two ${deep}/c/three`);
  const race = await startRace(repo);
  const { root } = await race.run(":");
  for (const [where, script] of [
    [repo.root, "echo 2 > one"],
    [repo.root, "rm two"],
    [root, "touch c/stray"],
    [root, "rm -r c"],
    [root, "mv c ../moved; ln -s ../moved c"],
    [repo.root, "rm -r c; touch c"],
  ]) {
    sh(`${where}/${deep}`, script);
    expect([script, (await race.run(":")).files]).toEqual([script, readTree(repo.root)]);
  }
});

test("ignored work is kept and named, given back to a follow-up, and deleted with the race", async () => {
  const repo = await makeRepo(IGNORING, INSTALL);
  const race = await startRace(repo);
  const worktree = await race.acquire();
  sh(worktree.root, "mkdir lib; echo built | tee lib/setup.js lib/edited.js");
  await worktree.markSetUp();
  sh(
    worktree.root,
    `mkdir -p reports/__pycache__ target; echo audit > reports/audit.md; echo mine > lib/edited.js; cp /bin/sh app
     touch target/x a.o node_modules/new reports/__pycache__/a.pyc; dd of=big bs=1048576 seek=101 count=0`,
  );
  const saved = await worktree.save();
  await worktree.release();
  expect([saved.tree, saved.ignored.paths]).toEqual([race.base.tree, ["lib/edited.js", "reports/audit.md"]]);
  expect(saved.warnings.map(describeWarning)).toEqual([expect.stringMatching(/100 MB.* not kept: big\.$/)]);
  expect(read(saved.ignored.folder, "reports/audit.md")).toBe("audit\n");
  expect((await race.run(":", 2)).files["reports/audit.md"]).toBeUndefined();

  const followUp = await race.acquire(1, saved.commit);
  await followUp.markSetUp();
  sh(followUp.root, "rm lib/edited.js; cp reports/audit.md copy.log");
  expect((await followUp.save()).ignored).toEqual({ ...saved.ignored, paths: ["copy.log", "reports/audit.md"] });
  await followUp.release();
  await setRaceRunning(repo, race.id, false);
  await discardRace(repo, race.id);
  expect(fs.existsSync(saved.ignored.folder)).toBe(false);
});

test("packages that an attempt installed, and copies that it deleted, are named", async () => {
  const race = await startRace(await makeRepo("echo CLAUDE.md > .gitignore", `${INSTALL}; touch CLAUDE.md`));
  const { warnings } = await race.run("rm CLAUDE.md; cd node_modules; mkdir -p .cache/x @scope/new lib/inner dep/sub");
  expect(warnings.map(describeWarning)).toEqual([
    expect.stringMatching(/deleted .*: CLAUDE\.md\.$/),
    expect.stringContaining("without them: node_modules/@scope/new, node_modules/lib. "),
  ]);
});

test("attempts get the folders that attempts had, and test runs the others", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const [base, first] = [await race.acquire("base"), await race.acquire(1)];
  await Promise.all([base.release(), first.release()]);
  const second = await race.acquire(2);
  // Still being cleared, which is worth waiting for.
  void second.release();
  const third = await race.acquire(3);
  await third.release();
  const scratch = await scratchAt(repo, race, race.base.commit);
  expect([second.root, third.root, scratch.root]).toEqual([first.root, first.root, base.root]);
  await scratch.release();
});

test("twelve parts and their tests, five at a time, use five folders", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const parts = Array.from({ length: 12 }, (_, at) => at + 1).values();
  const [deleted, releases] = [[], []];
  const roots = new Set();
  const use = async (request) => {
    const worktree = await acquireWorktree(repo, {
      raceId: race.id,
      commit: race.base.commit,
      beforeDelete: (root) => deleted.push(root),
      ...request,
    });
    roots.add(worktree.root);
    releases.push(worktree.release());
  };
  const work = async () => {
    for (const attempt of parts) for (const scratch of [undefined, true]) await use({ attempt, scratch });
  };
  await Promise.all(Array.from({ length: 5 }, work));
  await Promise.all(releases);
  expect([roots.size, deleted]).toEqual([5, []]);
});

test("a follow-up waits for a test run in its folder, unless it is stopped", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const { root, commit } = await race.run("echo mine > mine");
  const scratch = await scratchAt(repo, race, race.base.commit, root);
  const request = { raceId: race.id, attempt: 1, commit, root };
  await expect(acquireWorktree(repo, { ...request, signal: AbortSignal.abort() })).rejects.toThrow(
    "stopped while it waited",
  );
  const waiting = acquireWorktree(repo, request);
  await race.run(":", 2);
  expect(fs.existsSync(`${root}/mine`)).toBe(false);
  await scratch.release();
  const worktree = await waiting;
  expect([worktree.root, read(root, "mine")]).toEqual([root, "mine\n"]);
  await worktree.release();
});

test("prepared folders go to the attempts, which begin from the tree as it is at their call", async () => {
  const repo = await makeRepo(IGNORING, INSTALL);
  const prepared = await prepareWorktrees(repo, (await snapshot(repo)).commit, 3);
  const untouched = fs.statSync(`${prepared.directories[0]}/.gitignore`).ctimeMs;
  sh(repo.root, "echo later | tee a.txt node_modules/dep/index.js CLAUDE.md");
  const race = await startRace(repo);
  const [base, ...worktrees] = await Promise.all(["base", 1, 2].map((attempt) => race.acquire(attempt)));
  expect(worktrees.map((worktree) => worktree.directory)).toEqual(prepared.directories.slice(0, 2));
  expect(prepared.directories).not.toContain(base.directory);
  for (const worktree of worktrees)
    expect([readTree(worktree.root), worktree.configChanged]).toEqual([readTree(repo.root), true]);
  expect(fs.statSync(`${worktrees[0].root}/.gitignore`).ctimeMs).toBe(untouched);

  await prepared.release();
  const late = await race.acquire("base");
  expect(late.directory).toBe(prepared.directories[2]);
  await Promise.all([base, late, ...worktrees].map((worktree) => worktree.release()));
});

test.each([
  ["does nothing", ":"],
  ["edits a package", "echo DEP > node_modules/dep/index.js"],
  ["adds a package", "mkdir node_modules/new; echo new > node_modules/new/index.js"],
  ["removes the packages", "rm -r node_modules"],
  ["removes an ignored file that is copied", "rm CLAUDE.md"],
  ["deletes a tracked file", "rm a.txt"],
])("a prepared folder equals the user's tree if before the call the user %s", async (_, meanwhile) => {
  const repo = await makeRepo(`${IGNORING}; echo CLAUDE.md >> .gitignore`, `${INSTALL}; echo rules > CLAUDE.md`);
  const prepared = await prepareWorktrees(repo, (await snapshot(repo)).commit, 1);
  sh(repo.root, meanwhile);
  const worktree = await (await startRace(repo)).acquire(1);
  expect([worktree.directory, readTree(worktree.root)]).toEqual([prepared.directories[0], readTree(repo.root)]);
  await worktree.release();
});

test("they are taken while they are still being filled", async () => {
  const repo = await makeRepo(IGNORING, INSTALL);
  const race = await startRace(repo);
  const preparing = prepareWorktrees(repo, race.base.commit, 2, [], 1);
  const worktrees = await Promise.all([1, 2, "base"].map((attempt) => race.acquire(attempt)));
  const prepared = await preparing;
  await prepared.release();
  expect(worktrees.map((worktree) => worktree.root.at(-1))).toEqual(["1", "2", "3"]);
  expect(readTree(worktrees[0].root)).toEqual(readTree(repo.root));
  expect([prepared.directories, worktrees[0].configChanged]).toEqual([[worktrees[0].root, worktrees[1].root], false]);
  await Promise.all(worktrees.map((worktree) => worktree.release()));
});

test("a worktree that had to be made again still knows whose work it holds", async () => {
  const race = await startRace(await makeRepo());
  const first = await race.acquire(1);
  await first.release();
  fs.writeFileSync(`${first.root}.state/index`, "junk");
  const second = await race.acquire(2);
  expect([second.root, readState(second.root).job?.attempt]).toEqual([first.root, 2]);
  await second.release();
});
