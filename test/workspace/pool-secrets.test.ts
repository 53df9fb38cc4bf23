import { expect, test } from "bun:test";
import fs from "node:fs";
import { createRace } from "../../src/workspace/index.ts";
import { acquireSlot } from "../../src/workspace/pool/acquire.ts";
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
  const acquire = (request = {}) => acquireSlot(repo, { raceId, attempt: 1, commit, withheld: WITHHELD, ...request });
  return { repo, commit, acquire };
}

const readAll = (root) => WITHHELD.map((file) => read(root, file));

test("withheld files are there for the tests, and in nothing that git shows or stores", async () => {
  const { repo, commit, acquire } = await start();
  const slot = await acquire();
  expect(readAll(slot.root)).toEqual(Array(4).fill("SECRET\n"));
  expect(sh(slot.root, "git status --porcelain -uall; git diff; git diff HEAD --stat")).toBe("");
  sh(
    slot.root,
    `echo b > b; git stash -qu; git stash pop -q; git add -A; git commit -qm work
     git add -f .env && exit 1; echo c > c; git stash -qu; git clean -fdq; git reset -q --hard; git add -A`,
  );
  expect(readAll(slot.root)).toEqual(Array(4).fill("SECRET\n"));
  expect(sh(slot.root, "git status --porcelain -uall")).toBe("");
  const saved = await slot.save();
  expect([inStore(repo, `git diff --name-only ${commit} ${saved.commit}`), saved.ignored]).toEqual(["b", undefined]);
  const all = "git cat-file --batch-all-objects --batch";
  expect([sh(slot.root, all), sh(repo.root, all), inStore(repo, all)].join()).not.toContain("SECRET");
  await slot.release();
});

test("a change to one is kept aside, and reaches a follow-up but no test run", async () => {
  const { repo, commit, acquire } = await start();
  const slot = await acquire();
  sh(slot.root, "echo CHANGED | tee .env tracked.key");
  const saved = await slot.save();
  await slot.release();
  expect(inStore(repo, `git diff ${commit} ${saved.commit}`)).toBe("");
  expect(saved.ignored.paths).toEqual([".env", "tracked.key"]);
  expect(read(repo.root, ".env")).toBe("SECRET\n");

  const scratch = await acquire({ scratch: true });
  expect(readAll(scratch.root)).toEqual(Array(4).fill("SECRET\n"));
  await scratch.release();
  const followUp = await acquire({ root: slot.root });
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
