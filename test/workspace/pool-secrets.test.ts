import { expect, test } from "bun:test";
import fs from "node:fs";
import { createRace } from "../../src/workspace/index.ts";
import { acquireWorktree } from "../../src/workspace/pool/acquire.ts";
import { inStore, makeRepo, read, sh, useSandbox } from "./fixture.ts";

useSandbox();

const WITHHELD = [".env", "tracked.key", "brought-back.pem", "odd/a b[1]*é.txt"];

/** The base is HEAD, as a snapshot that leaves the withheld files out would be. */
async function start() {
  const repo = await makeRepo(
    "echo a > a; echo committed > tracked.key; printf '*.pem\\n!brought-back.pem\\n' > .gitignore",
    "mkdir odd; echo SECRET | tee .env tracked.key brought-back.pem 'odd/a b[1]*é.txt'",
  );
  const commit = sh(repo.root, "git rev-parse HEAD");
  const raceId = `race_${commit.slice(0, 6)}_${repo.root.split("-").at(-1)}`;
  await createRace(repo, raceId, commit, {});
  const acquire = (request = {}) =>
    acquireWorktree(repo, { raceId, attempt: 1, commit, withheld: WITHHELD, ...request });
  return { repo, commit, acquire };
}

const readAll = (root) => WITHHELD.map((file) => read(root, file));

test("withheld files are there for the tests, and in nothing that git shows or stores", async () => {
  const { repo, commit, acquire } = await start();
  const worktree = await acquire();
  expect(readAll(worktree.root)).toEqual(Array(4).fill("SECRET\n"));
  expect(sh(worktree.root, "git status --porcelain -uall; git diff; git diff HEAD --stat")).toBe("");
  sh(
    worktree.root,
    `echo b > b; git stash -qu; git stash pop -q; git add -A; git commit -qm work
     git add -f .env && exit 1; echo c > c; git stash -qu; git clean -fdq; git reset -q --hard; git add -A`,
  );
  expect(readAll(worktree.root)).toEqual(Array(4).fill("SECRET\n"));
  expect(sh(worktree.root, "git status --porcelain -uall")).toBe("");
  const saved = await worktree.save();
  expect([inStore(repo, `git diff --name-only ${commit} ${saved.commit}`), saved.ignored]).toEqual(["b", undefined]);
  const all = "git cat-file --batch-all-objects --batch";
  expect([sh(worktree.root, all), sh(repo.root, all), inStore(repo, all)].join()).not.toContain("SECRET");
  await worktree.release();
});

test("a change to one is kept aside, and reaches a follow-up but no test run", async () => {
  const { repo, commit, acquire } = await start();
  const worktree = await acquire();
  sh(worktree.root, "echo CHANGED | tee .env tracked.key");
  const saved = await worktree.save();
  await worktree.release();
  expect(inStore(repo, `git diff ${commit} ${saved.commit}`)).toBe("");
  expect(saved.ignored.paths).toEqual([".env", "tracked.key"]);
  expect(read(repo.root, ".env")).toBe("SECRET\n");

  const scratch = await acquire({ scratch: true });
  expect(readAll(scratch.root)).toEqual(Array(4).fill("SECRET\n"));
  await scratch.release();
  const followUp = await acquire({ root: worktree.root });
  expect(readAll(followUp.root).slice(0, 2)).toEqual(["CHANGED\n", "CHANGED\n"]);
  await followUp.release();

  const without = await acquire({ attempt: 2, withheld: [] });
  expect([read(without.root, "tracked.key"), fs.existsSync(`${without.root}/.env`)]).toEqual(["committed\n", false]);
  await without.release();
});

test("a withheld path outside the repository is refused", async () => {
  const { acquire } = await start();
  await expect(acquire({ withheld: ["../other"] })).rejects.toThrow('inside the repository, got "../other"');
});
