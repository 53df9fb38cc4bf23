import { expect, test } from "bun:test";
import { applyAttempt, Conflict, readRace, undoApply } from "../../src/workspace/index.ts";
import { makeRepo, read, readGitState, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

async function raceWith(work, committed, after) {
  const repo = await makeRepo(committed, after);
  const race = await startRace(repo);
  return { repo, race, id: race.id, saved: await race.run(work) };
}

test("the user's line 2 and the attempt's line 15 both survive, and undo keeps later edits", async () => {
  const { repo, id } = await raceWith("sed -i 15s/.*/attempt/ a.txt");
  sh(repo.root, "sed -i 2s/.*/user/ a.txt");
  const state = readGitState(repo);
  expect(await applyAttempt(repo, id, 1)).toEqual({ attempt: 1, paths: ["a.txt"], spared: [], warnings: [] });
  expect(sh(repo.root, "grep [a-z] a.txt")).toBe("user\nattempt");
  expect((await readRace(repo, id)).applies).toEqual([{ attempt: 1 }]);
  sh(repo.root, "sed -i 8s/.*/later/ a.txt; git gc -q --prune=now");
  await undoApply(repo, id);
  expect(sh(repo.root, "grep [a-z] a.txt")).toBe("user\nlater");
  expect((await readRace(repo, id)).applies).toEqual([]);
  expect(readGitState(repo)).toBe(state);
});

test("binaries, renames, modes, links, CRLF and odd names arrive exactly, and leave exactly", async () => {
  const { repo, id, saved } = await raceWith(
    `printf '\\211PNG\\r\\n\\032\\n\\0\\377' > logo.png; git mv a.txt 'né w.txt'; chmod +x run; ln -sfn run link
     printf 'a\\r\\nb\\n' > crlf; echo x > "$(printf 'bad\\377\\nname')"; echo x > ./-n; echo x > ':(top)*'
     rm secret file; mkdir file empty; echo x | tee file/in empty/in; rm -r folder; echo x | tee folder hollow`,
    "seq 20 > a.txt; mkdir folder; echo 1 | tee run file secret folder/in; ln -s a.txt link",
    "chmod 600 secret; mkdir empty hollow",
  );
  const before = readTree(repo.root);
  await applyAttempt(repo, id, 1);
  expect(readTree(repo.root)).toEqual(saved.files);
  await undoApply(repo, id);
  expect(readTree(repo.root)).toEqual(before);
});

test("a folder can become a link to itself, and a folder again", async () => {
  const { repo, id } = await raceWith("rm -r d; ln -s d d", "mkdir d; echo 1 > d/x");
  await applyAttempt(repo, id, 1);
  expect(readTree(repo.root)).toEqual({ d: "-> d" });
  await undoApply(repo, id);
  expect(read(repo.root, "d/x")).toBe("1\n");
});

test("a private file stays private", async () => {
  const { repo, id } = await raceWith("echo new > a.txt", undefined, "chmod 600 a.txt");
  await applyAttempt(repo, id, 1);
  expect(readTree(repo.root)).toEqual({ "a.txt": "600 new\n" });
});

test.each([
  ["the same line", "sed -i 2s/.*/x/ a.txt", "sed -i 2s/.*/y/ a.txt", "a.txt"],
  ["a deleted file", "rm a.txt", "echo y >> a.txt", "a.txt"],
  ["an untracked file", "echo x > new", "echo y > new", "new"],
  ["an untracked folder", "echo x > new", "mkdir new; echo y > new/y", "new/y"],
  ["an ignored file", "echo x > my.log; git add -f my.log", "echo y > my.log", "my.log"],
  ["a file that the attempt stops ignoring", ": > .gitignore; echo x > my.log", "echo y > my.log", "my.log"],
  ["an ignored file in a replaced folder", "rm -r d; echo x > d", "echo y > d/my.log", "d/my.log"],
  ["an ignored link where a folder goes", "mkdir l.log; echo x > l.log/x; git add -f l.log", "ln -s d l.log", "l.log"],
])("a clash over %s is named, and nothing changes", async (_, work, edit, path) => {
  const { repo, id } = await raceWith(
    `${work}; echo x > other`,
    "seq 20 > a.txt; mkdir d; touch d/x; echo '*.log' > .gitignore",
  );
  sh(repo.root, edit);
  const before = readTree(repo.root);
  const error = await applyAttempt(repo, id, 1).catch((error) => error);
  expect(error).toBeInstanceOf(Conflict);
  expect(error.paths).toEqual([path]);
  expect(readTree(repo.root)).toEqual(before);
  expect((await readRace(repo, id)).applies).toEqual([]);
});

test("an undo that clashes with a later edit changes nothing", async () => {
  const { repo, id } = await raceWith("echo x | tee new other");
  await applyAttempt(repo, id, 1);
  sh(repo.root, "echo mine >> new");
  await expect(undoApply(repo, id)).rejects.toThrow("later edits to new");
  expect(read(repo.root, "other")).toBe("x\n");
});

test("undo removes an ignored file that the attempt added, and spares one that it exposed", async () => {
  const { repo, id } = await raceWith(
    "echo '*.gen' > .gitignore; echo x > a.gen; git add -f a.gen",
    "echo .env > .gitignore",
    "echo s > .env",
  );
  const before = readTree(repo.root);
  expect((await applyAttempt(repo, id, 1)).paths).toEqual([".gitignore", "a.gen"]);
  await undoApply(repo, id);
  expect(readTree(repo.root)).toEqual(before);
});

test("refuses what does not exist, and of two applies at once lets one through", async () => {
  const { repo, race, id } = await raceWith("echo 1 > one");
  await race.run("echo 2 > two", 2);
  await race.run(":", 3);
  await expect(applyAttempt(repo, "../x", 1)).rejects.toThrow("no race");
  await expect(applyAttempt(repo, id, 4)).rejects.toThrow("no saved work");
  expect((await applyAttempt(repo, id, 3)).paths).toEqual([]);
  await expect(undoApply(repo, id)).rejects.toThrow("nothing to undo");
  const results = await Promise.allSettled([applyAttempt(repo, id, 1), applyAttempt(repo, id, 2)]);
  expect(results.flatMap((result) => result.reason?.message ?? [])).toEqual([expect.stringContaining("Undo it first")]);
  expect(Object.keys(readTree(repo.root))).toHaveLength(2);
});

test("a refused authorization changes nothing, and edits made while asking are merged and asked about", async () => {
  const { repo, id } = await raceWith("sed -i 15s/.*/attempt/ a.txt");
  const before = readTree(repo.root);
  await expect(applyAttempt(repo, id, 1, { authorize: () => Promise.reject(new Error("denied")) })).rejects.toThrow(
    "denied",
  );
  expect(readTree(repo.root)).toEqual(before);
  const asked = [];
  const authorize = async (paths) => {
    sh(repo.root, asked.push(paths) === 1 ? "mv a.txt b.txt" : "sed -i 2s/.*/user/ b.txt");
  };
  await applyAttempt(repo, id, 1, { authorize });
  expect(asked).toEqual([["a.txt"], ["b.txt"]]);
  expect(sh(repo.root, "grep [a-z] b.txt")).toBe("user\nattempt");
});

test("stage adds only the applied paths, and undo restores their entries unless restaged", async () => {
  const { repo, id } = await raceWith(
    "echo x | tee -a a.txt new; rm gone",
    "echo 1 | tee a.txt gone mine",
    "echo 2 > mine",
  );
  sh(repo.root, "touch .git/index.lock");
  await expect(applyAttempt(repo, id, 1, { stage: true })).rejects.toThrow("index.lock");
  sh(repo.root, "rm .git/index.lock");
  expect(sh(repo.root, "git status -s")).toBe(" M mine");
  await applyAttempt(repo, id, 1, { stage: true });
  expect(sh(repo.root, "git status -s")).toBe("M  a.txt\nD  gone\n M mine\nA  new");
  sh(repo.root, "git add mine");
  await undoApply(repo, id);
  expect(sh(repo.root, "git status -s")).toBe("M  mine");
});
