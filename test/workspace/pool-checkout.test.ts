import { expect, test } from "bun:test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { describeWhyKept } from "../../src/format/people/race-notes.ts";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { discardRace, isWorktreeDirectory, setRaceRunning } from "../../src/workspace/index.ts";
import { openCheckout } from "../../src/workspace/pool/checkout.ts";
import { cleanFolders, measureFolders } from "../../src/workspace/pool/disk.ts";
import { makeRepo, read, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const MB = 2 ** 20;

async function start() {
  const repo = await makeRepo(
    "echo base > a; echo reports > .gitignore",
    `mkdir -p node_modules/dep; echo 'module.exports = 1' > node_modules/dep/index.js; head -c ${MB} /dev/urandom > node_modules/big`,
  );
  const race = await startRace(repo);
  const { commit } = await race.run("echo attempt > a; mkdir reports; echo audit > reports/audit.md");
  const checkOut = (more = {}) => openCheckout(repo, { raceId: race.id, attempt: 1, commit, ...more });
  return { repo, race, checkOut };
}

test("a checkout runs the attempt's code, and keeps the user's edits whatever follows", async () => {
  const { repo, race, checkOut } = await start();
  const [first, twin] = await Promise.all([checkOut(), checkOut()]);
  expect([first.reused, twin.reused, twin.root, isWorktreeDirectory(first.root)]).toEqual([
    false,
    true,
    first.root,
    false,
  ]);
  expect(sh(first.directory, `cat a reports/audit.md; node -p 'require("dep")'; git status -s`)).toBe(
    "attempt\naudit\n1",
  );
  sh(first.root, "echo mine >> a");
  expect(await checkOut()).toMatchObject({ root: first.root, warnings: [{ code: "checkout-edited" }] });

  const { commit } = await race.run("echo again > a");
  const second = await checkOut({ commit });
  expect([second.reused, read(second.root, "a")]).toEqual([false, "again\n"]);
  expect(second.warnings.map(describeWarning)).toEqual([expect.stringContaining(first.root)]);

  await setRaceRunning(repo, race.id, false);
  await discardRace(repo, race.id);
  sh(repo.root, "git gc -q --prune=now");
  expect((await cleanFolders(repo)).kept).toEqual([{ root: first.root, reason: { code: "checkout-edited" } }]);
  expect(fs.existsSync(second.root)).toBe(false);
  expect(sh(first.root, "git show HEAD:a; git diff --stat; cat a")).toMatch(/^attempt\n a \| 1 \+.*attempt\nmine$/s);
});

test.each([
  ["a stash", "echo mine > a; git stash -q"],
  ["an edit in a package", "echo 2 >> node_modules/dep/index.js"],
  ["a new ignored file", "touch reports/mine"],
])("%s in a checkout is work that cleaning keeps", async (_, script) => {
  const { repo, checkOut } = await start();
  const { root } = await checkOut();
  sh(root, script);
  expect((await cleanFolders(repo)).kept).toEqual([{ root, reason: { code: "checkout-edited" } }]);
});

test("cleaning frees what was measured, and leaves what is in use or holds work", async () => {
  const { repo, race, checkOut } = await start();
  const [working, broken, idle] = await Promise.all([2, 3, "base"].map((attempt) => race.acquire(attempt)));
  sh(broken.root, "echo junk > .git/index");
  await Promise.all([broken.release(), idle.release()]);
  const { root } = await checkOut();
  sh(root, "mkdir node_modules/.cache; touch node_modules/.cache/x a.pyc");
  const megabytes = (sizes) => Object.values(sizes).map((bytes) => Math.floor(bytes / MB));
  expect(megabytes(await measureFolders(repo))).toEqual([4, 1]);

  const server = spawn("cat", { cwd: root });
  await once(server, "spawn");
  const deleted = [];
  const { freedBytes, kept } = await cleanFolders(repo, (folder) => deleted.push(folder));
  server.stdin.end();
  await once(server, "exit");
  expect([deleted, fs.existsSync(idle.root), megabytes([freedBytes])]).toEqual([[idle.root], false, [1]]);
  expect(Object.fromEntries(kept.map((one) => [one.root, describeWhyKept(one.reason)]))).toEqual({
    [working.root]: "a race is using it",
    [broken.root]: `it holds unsaved work of attempt 3 of race ${race.id}`,
    [root]: "it is a checkout in which a program is running",
  });
  await working.release();
  await cleanFolders(repo);
  expect([fs.existsSync(root), megabytes(await measureFolders(repo))]).toEqual([false, [1, 0]]);
});
