import { expect, test } from "bun:test";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { discardRace, salvageAndSweep, setRaceRunning } from "../../src/workspace/index.ts";
import { acquireWorktree } from "../../src/workspace/pool/acquire.ts";
import { inStore, makeFolder, makeRepo, openRepo, PREAMBLE, read, sh, startProcess, useSandbox } from "./fixture.ts";

useSandbox();

const IMPORTS = ["acquire", "disk", "sweep"].map((name) => {
  const file = JSON.stringify(path.join(import.meta.dir, `../../src/workspace/pool/${name}.ts`));
  return `...await import(${file})`;
});
const start = (id) => `const pool = { ${IMPORTS} };
  const { commit } = await ws.snapshot(repo);
  await ws.createRace(repo, "${id}", commit, {});
  const acquire = (attempt) => pool.acquireWorktree(repo, { raceId: "${id}", attempt, commit });`;

/** Leaves attempt 1 unsaved, with a commit, an edit and an ignored file. */
async function crash(id, after = ":") {
  const repo = await makeRepo("echo a > a; printf 'notes\\nCLAUDE.md\\n' > .gitignore", after);
  const other = startProcess(repo.root, `${start(id)} console.log((await acquire(1)).root); process.stdin.resume();`);
  const root = await other.said;
  sh(root, "echo committed > b; git add b; git commit -qm b; echo edited > a; echo kept > notes");
  other.child.kill("SIGKILL");
  await other.ended;
  return { repo, root };
}

function rename({ root }) {
  fs.renameSync(root, `${root}-renamed`);
  return openRepo(`${root}-renamed`);
}

async function expectSalvage(repo, id) {
  const { salvaged, kept, warnings } = await salvageAndSweep(repo);
  expect([salvaged, kept, warnings]).toMatchObject([[{ raceId: id, ignored: { paths: ["notes"] } }], [], []]);
  expect(inStore(repo, `git grep '' refs/boomerang/${id}/1 -- a b CLAUDE.md | cut -d: -f3`)).toBe("edited\ncommitted");
  expect(read(salvaged[0].ignored.folder, "notes")).toBe("kept\n");
  return salvaged[0];
}

test("work is salvaged after the repository is renamed, and can be followed up in its folder", async () => {
  const library = await makeRepo();
  const { repo, root } = await crash("moved", `git -c protocol.file.allow=always submodule -q add ${library.root} sub`);
  const renamed = await rename(repo);
  const { commit } = await expectSalvage(renamed, "moved");
  const worktree = await acquireWorktree(renamed, { raceId: "moved", attempt: 1, commit, root });
  expect(sh(root, "cat a notes; git status -s")).toBe("edited\nkept");
  await worktree.release();
});

test("also when another repository has taken its path, and was swept first", async () => {
  const { repo, root } = await crash("replaced");
  const renamed = await rename(repo);
  sh(path.dirname(repo.root), `git clone -q ${renamed.root} ${repo.root}`);
  expect(await salvageAndSweep(await openRepo(repo.root))).toMatchObject({ salvaged: [], kept: [{ root }] });
  await expectSalvage(renamed, "replaced");
});

test("a copy of the repository neither salvages nor discards the original's folder", async () => {
  const { repo } = await crash("copied");
  const copy = await openRepo(makeFolder(`cp -R ${repo.root}/. .`));
  expect((await salvageAndSweep(copy)).salvaged).toEqual([]);
  await setRaceRunning(copy, "copied", false);
  await discardRace(copy, "copied");
  await expectSalvage(repo, "copied");
});

test("a folder in the first release's format is salvaged after a rename", async () => {
  const { repo, root } = await crash("first", "echo mine > CLAUDE.md");
  const { job } = JSON.parse(read(`${root}.state`, "state.json"));
  const { size, mtimeMs, ctimeMs, ino, mode } = fs.statSync(`${root}/CLAUDE.md`);
  const files = [["CLAUDE.md", ["original", [size, mtimeMs, ctimeMs, ino, mode].join(":")]]];
  const state = { version: 1, phase: "working", job, config: "digest", used: true, updatedAt: 1 };
  fs.writeFileSync(`${root}.state/state.json`, JSON.stringify(state));
  fs.writeFileSync(`${root}.state/copies.json`, JSON.stringify({ version: 1, files, inner: [], tips: [job.commit] }));
  sh(root, `rm -r ${root}.state/stamps-v1 ${root}.state/borrowed; sed -i.old '2,$d' .git/objects/info/alternates`);
  await expectSalvage(await rename(repo), "first");
});

test.each(['{"version":3,"phase":"free","updatedAt":0}', '{"version":2,"phase":"idle"}', '{"vers'])(
  "a folder whose record is %s is named, and not reused",
  async (text) => {
    const id = `odd${text.length}`;
    const { repo, root } = await crash(id);
    fs.writeFileSync(`${root}.state/state.json`, text);
    expect((await salvageAndSweep(repo)).warnings.map(describeWarning)).toEqual([
      `${root} is left alone: its record cannot be read.`,
    ]);
    const worktree = await acquireWorktree(repo, {
      raceId: id,
      attempt: 2,
      commit: sh(repo.root, "git rev-parse HEAD"),
    });
    expect([worktree.root === root, read(root, "a")]).toEqual([false, "edited\n"]);
    await worktree.release();
  },
);

// Without capabilities, root too is bound by permissions.
const withSmallDisk = (disk) => [...`--cap-drop ALL --dev-bind / / --size ${8 * 2 ** 20} --tmpfs`.split(" "), disk];
const canMount = spawnSync("bwrap", [...withSmallDisk("/tmp"), "true"]).status === 0;
const testOnSmallDisk = test.skipIf(!canMount && !process.env.CI);

/** Runs code with an 8 MB disk for our data, and for the repository too if `both`. Gives what it passed to `say`. */
function runOnSmallDisk(repo, code, both = false) {
  const disk = makeFolder();
  const source = `${PREAMBLE}
    const say = (value) => console.log(JSON.stringify(value instanceof Error ? value.message : value));
    const fill = () => { try { for (;;) fs.appendFileSync("${disk}/filler", Buffer.alloc(4096)); } catch {} };
    const free = () => fs.rmSync("${disk}/filler");
    const used = () => { const { blocks, bfree, bsize } = fs.statfsSync("${disk}"); return (blocks - bfree) * bsize >> 20; };
    if (${both}) fs.cpSync(".", "${disk}/repo", { recursive: true });
    const repo = await ws.openRepo(${both} ? "${disk}/repo" : ".");
    ${start("full")} ${code}`;
  const options = { cwd: repo.root, env: { ...process.env, XDG_DATA_HOME: disk }, encoding: "utf8" };
  const output = execFileSync("bwrap", [...withSmallDisk(disk), process.execPath, "-e", source], options);
  return JSON.parse(`[${output.trim().split("\n")}]`);
}

testOnSmallDisk.each([false, true])("work that a full disk refuses is saved later (one disk: %p)", async (both) => {
  const said = runOnSmallDisk(
    await makeRepo("echo notes > .gitignore"),
    `const worktree = await acquire(1);
     for (const name of ["work", "notes"]) fs.writeFileSync(worktree.root + "/" + name, name);
     fill();
     say(worktree.root);
     await worktree.save().catch(say);
     await worktree.release();
     await ws.salvageAndSweep(repo).then(({ salvaged, kept }) => say([salvaged.length, kept[0].reason.message]));
     say(pool.hasUnsavedWork(repo));
     free();
     const [saved] = (await ws.salvageAndSweep(repo)).salvaged;
     say([(await ws.summarizeDiff(repo, commit, saved.commit))[0].path, saved.ignored.paths, pool.hasUnsavedWork(repo)]);`,
    both,
  );
  const message = expect.stringContaining(
    `race full could not be saved: the disk is full. Its files are kept in ${said[0]}`,
  );
  expect(said.slice(1)).toEqual([message, [0, message], true, ["work", ["notes"], false]]);
});

testOnSmallDisk.each([
  ["copies", "mkdir node_modules; head -c 3000000 /dev/urandom > node_modules/big", /copies need 3 MB.*room for/],
  ["tracked files", "head -c 3000000 /dev/urandom > big", /the disk is full/],
])("%s that do not fit are refused, and leave the disk with room", async (_, script, cause) => {
  const said = runOnSmallDisk(
    await makeRepo(undefined, script),
    `await acquire(1); await acquire(2); await acquire(3).catch(say); say(used());`,
  );
  expect(said).toEqual([expect.stringMatching(cause), 5]);
});

testOnSmallDisk("discarding and cleaning need no free space", async () => {
  const said = runOnSmallDisk(
    await makeRepo(undefined, "mkdir node_modules; head -c 2200000 /dev/urandom > node_modules/big"),
    `const [kept, idle] = [await acquire(1), await acquire(2)];
     fs.writeFileSync(kept.root + "/.git/index", "junk");
     await Promise.all([kept.release(), idle.release(), ws.setRaceRunning(repo, "full", false)]);
     fill();
     await acquire(3).catch(say);
     await ws.discardRace(repo, "full");
     fill();
     say((await pool.cleanFolders(repo)).kept);
     say([kept.root, idle.root].map(fs.existsSync));`,
  );
  expect(said).toEqual([expect.stringContaining("the disk is full"), [], [false, false]]);
});

testOnSmallDisk("ignored files that cannot be read are named, and cost the attempt nothing else", async () => {
  const said = runOnSmallDisk(
    await makeRepo("echo data > .gitignore"),
    `const worktree = await acquire(1);
     fs.mkdirSync(worktree.root + "/data/locked", { recursive: true });
     for (const name of ["work", "data/open", "data/closed", "data/locked/x"]) fs.writeFileSync(worktree.root + "/" + name, "");
     for (const name of ["closed", "locked"]) fs.chmodSync(worktree.root + "/data/" + name, 0o100);
     const { ignored, warnings } = await worktree.save();
     await worktree.release();
     say([ignored.paths, warnings, fs.readdirSync((await acquire(2)).root).sort()]);`,
  );
  const warning = "Ignored files that could not be read are not kept: data/closed, data/locked.";
  expect(said).toEqual([[["data/open"], [expect.anything()], [".git", ".gitignore"]]]);
  expect(describeWarning(said[0][1][0])).toBe(warning);
});
