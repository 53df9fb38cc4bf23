// The samples in `v3/` are from one session of OpenCode 1.x with the scripted model. Its fork ran `rm key.txt`, a
// program that appended to `a.txt`, and a write of `new.txt`.
import { expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import path from "node:path";
import { listUnreported } from "../../src/fork/change/finish.ts";
import { readJournal } from "../../src/fork/change/journal.ts";
import { recordOf, saveOwnChange } from "../../src/fork/change/save.ts";
import { Registry } from "../../src/fork/registry.ts";
import { formatRace } from "../../src/format/model/race.ts";
import { readFolds } from "../../src/host/folds.ts";
import { toRace } from "../../src/race/store.ts";
import { dataDirectory } from "../../src/util/paths.ts";
import { mergeSavedChange, readSavedChange } from "../../src/workspace/changes/saved.ts";
import { ensureStore } from "../../src/workspace/git/store.ts";
import { readRace } from "../../src/workspace/index.ts";
import { openStore } from "../../src/workspace/repo.ts";
import { inStore, makeRepo, readTree, sh, useSandbox } from "../workspace/fixture.ts";

useSandbox();

const FORK = "ses_d31a21e9affeyL9rKc4tJc3tgd";
const RECORD = { version: 1, unknown: [], unkept: [], privateFiles: [["key.txt", 0o600]] };
const sample = (name: string) => path.join(import.meta.dir, "v3", name);
const text = (name: string) => readFileSync(sample(name), "utf8");

/** The files as the fork left them, and a store with its change. */
async function openChange() {
  const store = await openStore((await makeRepo("printf 'one\\ntwo\\n' > a.txt; echo new > new.txt")).root);
  sh(ensureStore(store), `git fetch -q "${sample("change.bundle")}" "refs/*:refs/*"`);
  return store;
}

test("a fork's saved change opens, and is undone", async () => {
  const store = await openChange();
  expect(recordOf(await readSavedChange(store, FORK))).toEqual(RECORD);
  await mergeSavedChange(store, FORK, { reverse: true });
  expect(readTree(store.root)).toEqual({ "a.txt": "644 one\n", "key.txt": "644 private\n" });
});

test("a fork's journal opens whole, and is saved as the same change", async () => {
  const store = await openChange();
  const app = { host: { directory: store.root }, registry: new Registry() };
  cpSync(sample("change.jsonl"), path.join(dataDirectory(), "changes", "ses_other.jsonl"));
  const lines = text("change.jsonl").trim().split("\n");
  expect(readJournal("ses_other")).toEqual(lines.map((line) => JSON.parse(line)));
  expect((await listUnreported(app, "ses_other")).paths).toEqual([]);
  const { from, to } = await readSavedChange(store, FORK);
  expect(await saveOwnChange(app, "ses_other")).toMatchObject({ from, to, record: RECORD });
});

test("a chat's folds open whole", () => {
  const stored = JSON.parse(text("folds.json"));
  expect(readFolds(stored)).toEqual(stored.folds);
});

test("a version 3 race opens whole from its store", async () => {
  const repo = await makeRepo();
  const head = sh(repo.root, "git rev-parse HEAD");
  ensureStore(repo);
  inStore(
    repo,
    `git update-ref refs/boomerang/race_3/record $(git hash-object -w "${sample("race.json")}")
     for name in base 1 2; do git update-ref refs/boomerang/race_3/$name ${head}; done`,
  );
  const race = toRace(await readRace(repo, "race_3"));
  expect(race).toMatchObject(JSON.parse(text("race.json")).record);
  expect(formatRace(race).content).toContain("attempt 1 (recommended)");
});
