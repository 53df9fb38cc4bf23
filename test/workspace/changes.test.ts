import { expect, setSystemTime, test } from "bun:test";
import { expireChanges, mergeSavedChange, readSavedChange, saveChange } from "../../src/workspace/changes/saved.ts";
import { compareSnapshots, storeFile, takeSnapshot } from "../../src/workspace/changes/snapshots.ts";
import { summarizeDiff } from "../../src/workspace/git/diff.ts";
import { openStore } from "../../src/workspace/repo.ts";
import { makeFolder, makeRepo, read, readGitState, readTree, sh, startProcess, useSandbox } from "./fixture.ts";

useSandbox();

const FILES = "seq 20 | tee a twin > gone; echo .env > .gitignore; echo KEY=1 > .env";
const open = async (after) => openStore((await makeRepo(FILES, after)).root);
const undo = (store, more) => mergeSavedChange(store, "ses_1", { reverse: true, ...more });

async function run(store, script) {
  const before = await takeSnapshot(store);
  sh(store.root, script);
  return (await compareSnapshots(store, before, await takeSnapshot(store))).edits;
}

async function edit(store, path, script) {
  const before = await storeFile(store, path);
  sh(store.root, script);
  return { path, before, after: await storeFile(store, path) };
}

test.each([
  ["in git", open],
  ["outside git", () => openStore(makeFolder(FILES))],
])("%s, a change is saved, shown, undone and made again", async (_, make) => {
  const store = await make();
  const before = readTree(store.root);
  const edits = [
    ...(await run(store, "echo x >> a; rm gone; mkdir d; printf '\\0' > d/é")),
    await edit(store, ".env", "echo KEY=2 > .env"),
    await edit(store, "a", "chmod +x a"),
  ];
  const after = readTree(store.root);
  const saved = await saveChange(store, "ses_1", edits, { note: "a\n\nb" });
  expect(await readSavedChange(store, "ses_1")).toMatchObject({
    from: saved.from,
    to: saved.to,
    record: { note: "a\n\nb" },
  });
  expect((await summarizeDiff(store, saved.from, saved.to)).map(({ path }) => path)).toEqual([
    ".env",
    "a",
    "d/é",
    "gone",
  ]);
  expect((await undo(store)).paths).toHaveLength(4);
  expect([readTree(store.root), (await undo(store)).paths]).toEqual([before, []]);
  await undo(store, { reverse: false });
  expect(readTree(store.root)).toEqual(after);
});

test("an undo keeps later edits and the index, and a clash or a refusal changes nothing", async () => {
  const store = await open();
  await saveChange(store, "ses_1", await run(store, "sed -i 2s/.*/fork/ a gone"), {});
  sh(store.root, "sed -i 15s/.*/mine/ a; sed -i s/fork/mine/ gone; git add a");
  const [files, state] = [readTree(store.root), readGitState(store)];
  await expect(undo(store)).rejects.toMatchObject({ code: "conflict", paths: ["gone"] });
  const authorize = (paths) => Promise.reject(new Error(`not ${paths}`));
  await expect(undo(store, { files: ["a"], authorize })).rejects.toThrow("not a");
  expect(readTree(store.root)).toEqual(files);
  await undo(store, { files: ["a"] });
  expect([sh(store.root, "grep '[a-z]' a"), readGitState(store)]).toEqual(["mine", state]);
});

test("a file that is gone is not mistaken for one that resembles it", async () => {
  const store = await open();
  await saveChange(store, "ses_1", await run(store, "echo x >> a"), {});
  sh(store.root, "rm a; echo x >> twin");
  await expect(undo(store)).rejects.toMatchObject({ paths: ["a"] });
});

test("what somebody wrote between two edits is no part of the change", async () => {
  const store = await open();
  const edits = await run(store, "sed -i 2s/.*/fork/ a gone");
  sh(store.root, "sed -i 10s/.*/mine/ a; sed -i s/fork/mine/ gone");
  edits.push(...(await run(store, "sed -i 18s/.*/fork/ a gone")));
  expect((await saveChange(store, "ses_1", edits, {})).mixed).toEqual(["gone"]);
  await expect(undo(store)).rejects.toMatchObject({ paths: ["gone"] });
  await undo(store, { files: ["a"] });
  expect(sh(store.root, "grep -n '[a-z]' a")).toBe("10:mine");
});

test("a file that only starts or stops being ignored, or is too large, is no edit", async () => {
  const store = await open("echo x > notes; truncate -s 101M huge");
  const before = await takeSnapshot(store);
  sh(store.root, "echo notes > .gitignore; echo small > huge");
  const found = await compareSnapshots(store, before, await takeSnapshot(store));
  expect(found).toMatchObject({ edits: [{ path: ".gitignore" }], unrecorded: ["huge"] });
  await expect(storeFile(store, "../a")).rejects.toMatchObject({ code: "invalid" });
});

test("a change is out of git's sight, holds only its own files, and survives gc", async () => {
  const store = await open("echo staged > s; git add s; touch -d yesterday s");
  const objects = sh(store.root, "git cat-file --batch-all-objects --batch-check");
  await takeSnapshot(store);
  expect(sh(store.root, "git cat-file --batch-all-objects --batch-check")).toBe(objects);
  const forget = "git reflog expire --expire=now --all; git gc -q --prune=now";
  sh(store.root, `git reset -q; ${forget}`);
  await saveChange(store, "ses_1", await run(store, "rm s .gitignore"), {});
  sh(store.root, `git commit -qa --amend -m other; ${forget}`);
  expect(sh(store.store, "git fsck --no-dangling 2>/dev/null; git ls-tree --name-only boomerang/ses_1/change^")).toBe(
    ".gitignore\ns",
  );
  await undo(store);
  expect([read(store.root, "s"), read(store.root, ".gitignore")]).toEqual(["staged\n", ".env\n"]);
});

test.each([
  ["converted line endings", "git config core.autocrlf true; rm a; git checkout -q a"],
  [
    "a filter that keeps the size",
    "git config filter.x.clean 'tr 1 X'; echo 'a filter=x' > .gitattributes; git add --renormalize a",
  ],
  ["an edit that git is told to overlook", "git update-index --assume-unchanged a; sed -i s/1/X/ a"],
  ["a split index", "git update-index --split-index"],
  [
    "a sparse index",
    "mkdir far; echo 1 > far/b; git add -A; git commit -qm far; git sparse-checkout set --sparse-index x",
  ],
  ["an unresolved merge", "sed -i s/1/X/ a; git stash -q; echo y > a; git commit -qam y; ! git stash pop"],
])("with %s, the bytes on disk come back", async (_, script) => {
  const store = await open(`${script}; touch -d yesterday a twin; git update-index -q --refresh || :`);
  const before = readTree(store.root);
  expect((await saveChange(store, "ses_1", await run(store, "rm a twin"), {})).edits).toHaveLength(2);
  await undo(store);
  expect(readTree(store.root)).toEqual(before);
});

test("files of Git LFS are named and never copied, and a file of an inner repository is stored", async () => {
  const lfs =
    "mkdir .git/lfs; echo 'twin filter=lfs' > .gitattributes; echo large > twin; git init -q inner; echo x > inner/x";
  const store = await open(lfs);
  const before = await takeSnapshot(store);
  sh(store.root, "echo larger > twin");
  expect(await compareSnapshots(store, before, await takeSnapshot(store))).toEqual({ edits: [], unrecorded: ["twin"] });
  expect(sh(store.store, "git cat-file --batch-all-objects --batch")).not.toContain("large");
  await saveChange(store, "ses_1", [await edit(store, "inner/x", "echo y > inner/x")], {});
  await undo(store);
  expect(read(store.root, "inner/x")).toBe("x\n");
});

test("edits and commits in a submodule or an inner repository are named", async () => {
  const { root } = await makeRepo("echo 1 | tee x y > z");
  const store = await open(
    `git -c protocol.file.allow=always submodule -q add ${root} sub; git clone -q ${root} inner; echo 2 > sub/z`,
  );
  const unrecorded = async (script) => {
    const before = await takeSnapshot(store);
    sh(store.root, script);
    const found = await compareSnapshots(store, before, await takeSnapshot(store));
    return [...found.edits, ...found.unrecorded.sort()];
  };
  expect(await unrecorded("git -C sub status")).toEqual([]);
  expect(await unrecorded("echo 22 > sub/x; rm inner/y; touch inner/new")).toEqual(["inner/new", "inner/y", "sub/x"]);
  expect(await unrecorded("echo 22 > sub/y; git -C sub commit -qm y y")).toEqual(["sub"]);
});

test("files and folders swap places, packages are passed over, and a damaged cache costs nothing", async () => {
  const store = await open("mkdir d; echo 1 > d/x");
  await takeSnapshot(store);
  sh(store.root, "echo junk > .git/boomerang/changes.index");
  const before = readTree(store.root);
  const install = "mkdir -p node_modules/p env; touch node_modules/p/i.js env/pyvenv.cfg";
  await saveChange(store, "ses_1", await run(store, `rm -r d a; ln -s twin d; mkdir a; echo 1 > a/y; ${install}`), {});
  expect((await undo(store)).paths).toEqual(["a", "a/y", "d", "d/x"]);
  sh(store.root, "rm -r node_modules env");
  expect(readTree(store.root)).toEqual(before);
});

test("a folder that holds the store itself gets no snapshot", async () => {
  await expect(takeSnapshot(await openStore(process.env.HOME))).rejects.toMatchObject({ code: "unsupported" });
});

test("a killed undo is rolled back, and changes expire after 14 days", async () => {
  const store = await open();
  await saveChange(store, "ses_1", await run(store, "echo x | tee a twin"), {});
  const after = readTree(store.root);
  const source = (name) => `(await import("${import.meta.dir}/../../src/workspace/${name}.ts"))`;
  const code = `const rename = fs.renameSync;
    fs.renameSync = (from, to) => (to.endsWith("/twin") ? process.kill(process.pid, "SIGKILL") : rename(from, to));
    await ${source("changes/saved")}.mergeSavedChange(await ${source("repo")}.openStore("."), "ses_1", { reverse: true });`;
  expect(await startProcess(store.root, code).ended).toBe("SIGKILL");
  expect(readTree(store.root)).not.toEqual(after);
  const readAfter = async (days) => {
    setSystemTime(Date.now() + days * 86_400_000);
    await expireChanges(store).finally(() => setSystemTime());
    return readSavedChange(store, "ses_1");
  };
  expect([await readAfter(13), readTree(store.root)]).toMatchObject([{ id: "ses_1" }, after]);
  expect([await readAfter(15), sh(store.store, "find objects -type f")]).toEqual([undefined, ""]);
  await saveChange(store, "ses_1", await run(store, "rm a"), {});
  await undo(store);
  expect(readTree(store.root)).toEqual(after);
});
