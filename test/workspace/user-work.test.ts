import { expect, test } from "bun:test";
import {
  applyAttempt,
  mergeChange,
  readChange,
  readRace,
  setAttemptBase,
  undoApply,
} from "../../src/workspace/index.ts";
import { inStore, makeRepo, read, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const COMMITTED = "seq 20 > a.txt; seq 5 > b.txt";
const UNCOMMITTED = "sed -i 2s/.*/mine/ a.txt; printf 'buy milk\\ncall home\\npay rent\\n' > notes";

async function raceWith(work, after = UNCOMMITTED, committed = COMMITTED) {
  const repo = await makeRepo(committed, after);
  const race = await startRace(repo);
  const before = readTree(repo.root);
  const saved = await race.run(work);
  return { repo, id: race.id, before, saved, change: await readChange(repo, await readRace(repo, race.id), 1) };
}

test.each([
  ["git checkout -qb fix main", ["a.txt", "notes"]],
  ["git reset -q --hard main; git clean -qfd", ["a.txt", "notes"]],
  ["git reset -q main; git stash -qu", ["a.txt", "notes"]],
  ["git checkout -q --orphan new; git rm -qf notes; git checkout main -- a.txt; git commit -qm x", ["a.txt", "notes"]],
  ["git restore --source main a.txt", ["a.txt"]],
  ["rm a.txt notes", ["a.txt", "notes"]],
  [": > notes", ["notes"]],
  ["rm notes; echo something else > notes", ["notes"]],
  ["printf 'one\\ntwo\\nthree\\n' > notes", ["notes"]],
])("the user's work survives `%s`", async (work, takesAway) => {
  const { repo, id, before, change } = await raceWith(`${work}; echo fix > fix`);
  expect(change.takesAway).toEqual(takesAway);
  expect(inStore(repo, `git diff --name-only ${change.from} ${change.to}`)).toBe("fix");
  expect(await readChange(repo, await readRace(repo, id), 1)).toEqual(change);
  expect(await applyAttempt(repo, id, 1)).toMatchObject({ paths: ["fix"], spared: takesAway });
  expect(readTree(repo.root)).toEqual({ ...before, fix: "644 fix\n" });
});

test.each([
  ["far away", "git reset -q --hard main; sed -i 15s/.*/theirs/ a.txt", "2:mine\n15:theirs"],
  ["on the next line", "git checkout main -- a.txt; sed -i 3s/.*/theirs/ a.txt", "2:mine\n3:theirs"],
  ["on the same line", "git reset -q --hard main; sed -i 2s/.*/theirs/ a.txt", "2:mine"],
])("after a reset, the attempt's own edit %s comes with the user's", async (_, work, lines) => {
  const { repo, id } = await raceWith(`${work}; echo fix > fix`);
  expect((await applyAttempt(repo, id, 1)).spared).toContain("a.txt");
  expect(sh(repo.root, "grep -n [a-z] a.txt")).toBe(lines);
});

test("lines that both append are both kept, also without a last line break", async () => {
  const { repo, id } = await raceWith("git reset -q --hard main; echo theirs >> b.txt", "printf mine >> b.txt");
  await applyAttempt(repo, id, 1);
  expect(read(repo.root, "b.txt")).toBe("1\n2\n3\n4\n5\nmine\ntheirs\n");
});

test.each([
  ["an edit of the user's line", "sed -i s/mine/better/ a.txt; sed -i s/milk/bread/ notes"],
  ["an edit beside it", "sed -i 3s/.*/theirs/ a.txt; echo more >> notes"],
  ["an edit of all but one of the user's lines", "sed -i 's/milk/bread/; /home/d' notes"],
  ["a rename", "mv a.txt c.txt; mkdir d; mv notes d; echo more >> d/notes"],
  ["a move into another file", "cat notes >> b.txt; rm notes"],
  ["an indentation of the user's lines", "sed -i 's/^[a-z]/  &/' a.txt notes"],
  ["a soft reset", "git reset -q --soft main; echo x >> a.txt; git commit -qam all"],
  ["a deleted committed file", "rm b.txt"],
])("%s takes nothing away", async (_, work) => {
  const { repo, id, change, saved } = await raceWith(work);
  expect(change).toMatchObject({ to: saved.commit, takesAway: [] });
  await applyAttempt(repo, id, 1);
  expect(readTree(repo.root)).toEqual(saved.files);
});

test.each([
  ["under its name", "git reset -q --hard main; (seq 10; echo theirs) > draft"],
  ["under another name", "git reset -q --hard main; (seq 10; echo theirs) > other"],
  ["under another name, after a plain rm", "rm draft; (seq 10; echo theirs) > other"],
])("a file of the attempt's that resembles the user's does not replace it %s", async (_, work) => {
  const { repo, id, before } = await raceWith(work, "(seq 10; echo a; echo b; echo c; echo d) > draft");
  expect((await applyAttempt(repo, id, 1)).spared).toEqual(["draft"]);
  expect(readTree(repo.root).draft).toBe(before.draft);
});

test.each([
  ["indentation", "sed -i '2s/^/  /' a.txt", "  2"],
  ["lines, one of which the attempt writes too", "sed -i '2a one\\ntwo\\ntheirs' a.txt", "two"],
])("the user's %s survive a restored file", async (_, edit, line) => {
  const { repo, id } = await raceWith("git checkout main -- a.txt; echo theirs >> a.txt", edit);
  await applyAttempt(repo, id, 1);
  expect(read(repo.root, "a.txt")).toMatch(new RegExp(`\\n${line}\\n.*\\n20\\ntheirs\\n$`, "s"));
});

test("an attempt that starts from merged parts does not take those away by a reset", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const from = race.base.commit;
  const whole = await mergeChange(repo, { onto: from, from, to: (await race.run("echo x > part")).commit });
  await setAttemptBase(repo, race.id, 2, whole.commit);
  const worktree = await race.acquire(2, whole.commit);
  sh(worktree.root, "git reset -q --hard main; echo fix > fix");
  await worktree.save();
  await worktree.release();
  const change = await readChange(repo, await readRace(repo, race.id), 2);
  expect(inStore(repo, `git diff --name-only ${change.from} ${change.to}`)).toBe("fix");
});

const FUNCTION = "printf 'const total = sum(prices);\\nlog(\"total\", total);\\nreturn total * rate;\\n'";

test.each([
  ["a rename", "sed -i s/total/amount/g a.txt new.js"],
  ["a new layout", "sed -i 's/;$//; s/(/(\\n  /' a.txt new.js"],
])("%s through every one of the user's lines is an edit", async (_, work) => {
  const { change, saved } = await raceWith(work, `${FUNCTION} | tee new.js >> a.txt`);
  expect(change).toMatchObject({ to: saved.commit, takesAway: [] });
});

test("other text in place of the user's takes it away, though one line is the same", async () => {
  const { change } = await raceWith("(echo 1; seq 30 40) > draft", "seq 9 > draft");
  expect(change.takesAway).toEqual(["draft"]);
});

test("sorting the user's lines and editing one is an edit", async () => {
  const { change } = await raceWith("seq 9 | sort -r | sed s/5/five/ > draft", "seq 9 > draft");
  expect(change.takesAway).toEqual([]);
});

test("other text in place of most of the user's words takes them away, though most lines stay", async () => {
  const { change } = await raceWith("sed -i 's/^a .*/other/' draft", "(seq 3; echo a $(seq 100 130)) > draft");
  expect(change.takesAway).toEqual(["draft"]);
});

test("with one hunk reverted and half of the other gone, all of the user's lines come back", async () => {
  const uncommitted = "sed -i '2s/.*/mine/; 15s/.*/first\\nsecond/' a.txt";
  const { repo, change } = await raceWith("sed -i 's/mine/2/; s/first/other/' a.txt", uncommitted);
  expect(inStore(repo, `git show ${change.to}:a.txt`)).toMatch(/mine[\s\S]*first\nsecond/);
});

test("replacing four of the user's six lines takes them away, though the other two only moved", async () => {
  const work = "sed -i -e '/^10[12]$/d; s/^10[3-6]$/other/' -e '18a101\\n102' a.txt";
  const { change } = await raceWith(work, "seq 101 106 | sed -i '2r /dev/stdin' a.txt");
  expect(change.takesAway).toEqual(["a.txt"]);
});

test("an untracked stub may be filled in", async () => {
  expect((await raceWith("seq 9 > stub", "echo '// later' > stub")).change.takesAway).toEqual([]);
});

test("a deletion, a rename, a mode, a link and a binary of the user's survive a reset", async () => {
  const after = "rm b.txt; mv a.txt c.txt; chmod +x run; ln -s run link; printf '\\0\\1' > logo";
  const { repo, id, before } = await raceWith("git reset -q --hard main", after, `${COMMITTED}; echo x > run`);
  expect((await applyAttempt(repo, id, 1)).spared).toEqual(["a.txt", "b.txt", "c.txt", "link", "logo", "run"]);
  expect(readTree(repo.root)).toEqual(before);
});

test("the commits of the user's branch survive an attempt that starts again from main", async () => {
  const after = "git switch -qc feature; sed -i 2s/.*/mine/ a.txt; echo x > new; git add -A; git commit -qm feature";
  const { repo, id } = await raceWith("git checkout -qb fix main; sed -i 15s/.*/theirs/ a.txt", after);
  expect(await applyAttempt(repo, id, 1)).toMatchObject({ paths: ["a.txt"], spared: ["a.txt", "new"] });
  expect(sh(repo.root, "grep [a-z] a.txt")).toBe("mine\ntheirs");
});

test("line endings of a checkout are no work of the user's, and are kept", async () => {
  const after = "git config core.autocrlf true; rm *.txt; git checkout -q .; sed -i '2s/.*/mine\\r/' a.txt";
  const work = "git reset -q --hard main; rm gone.txt; sed -i 15s/.*/theirs/ a.txt";
  const { repo, id, change } = await raceWith(work, after, `${COMMITTED}; seq 3 > gone.txt`);
  expect(change.takesAway).toEqual(["a.txt"]);
  expect((await applyAttempt(repo, id, 1)).paths).toEqual(["a.txt", "gone.txt"]);
  expect(read(repo.root, "a.txt")).toMatch(/^1\r\nmine\r\n(\d+\r\n)+theirs\r\n(\d+\r\n)+$/);
});

test("work is taken away only by its exact name, after a word, and can be undone", async () => {
  const { repo, id, before } = await raceWith("rm -r d; echo fix > fix", "mkdir d; echo 1 > d/one; echo 2 > d/two");
  const asked = [];
  const authorize = async (...what) => void asked.push(what);
  expect(await applyAttempt(repo, id, 1, { files: ["d"], authorize })).toMatchObject({
    paths: [],
    spared: ["d/one", "d/two"],
  });
  expect((await applyAttempt(repo, id, 1, { files: ["d/one"], keepUserWork: true, authorize })).paths).toEqual([]);
  await applyAttempt(repo, id, 1, { authorize });
  await applyAttempt(repo, id, 1, { files: ["d/one"], authorize });
  expect(asked).toEqual([
    [["fix"], []],
    [["d/one"], ["d/one"]],
  ]);
  expect(sh(repo.root, "ls d")).toBe("two");
  await undoApply(repo, id);
  await undoApply(repo, id);
  expect(readTree(repo.root)).toEqual(before);
});

test("a file that has become uncommitted since the race began is spared", async () => {
  const { repo, id } = await raceWith("rm new b.txt", "echo x > new; git add new; git commit -qm new");
  sh(repo.root, "git reset -q HEAD~");
  expect(await applyAttempt(repo, id, 1)).toMatchObject({ paths: ["b.txt"], spared: ["new"] });
  expect((await applyAttempt(repo, id, 1, { files: ["new"] })).paths).toEqual(["new"]);
});
