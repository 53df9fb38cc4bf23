// What a release stored must open, whole, in every later one. Never edit a sample: add a folder for a new version.
import { afterAll, expect, test } from "bun:test";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { readRecord } from "../../src/fork/store/record.ts";
import { formatRace } from "../../src/format/model/race.ts";
import { toRace } from "../../src/race/store.ts";
import { readRace } from "../../src/workspace/index.ts";
import { Sandbox } from "../support/sandbox.ts";
import { openRepo } from "../workspace/fixture.ts";

const sample = (name: string, version = "v1") => path.join(import.meta.dir, version, name);
const parsed = (name: string, version = "v1") => JSON.parse(readFileSync(sample(name, version), "utf8"));
const sandbox = new Sandbox();
afterAll(() => sandbox.remove());

/** The fields that version 3 keeps as they are. The lines of the result show the others. */
function keptFields({ version: _v, isolated: _i, split: _s, judgeUsage, decision, ...rest }) {
  const { doubt: _, ...decided } = decision ?? {};
  return decision ? { ...rest, judgeUsage, decision: decided } : rest;
}

// In those of `v2/`, the paths and the host's name were replaced.
test.each(["v1/fork.json", "v2/fork.json", "v2/attempt.json"])("the fork record %s opens", (name) => {
  const stored = parsed(name, ".");
  // That field is the host adapter's, which reads it itself.
  const { cacheGroup: _, ...record } = stored;
  expect(readRecord({ parentID: stored.source, stored })).toEqual(record);
});

test("a version 1 race opens from its refs", async () => {
  sandbox.git("update-ref", "refs/boomerang/race_1/record", sandbox.git("hash-object", "-w", sample("race.json")));
  for (const name of ["base", "1", "2"]) sandbox.git("update-ref", `refs/boomerang/race_1/${name}`, "HEAD");
  const race = toRace(await readRace(await openRepo(sandbox.workspace), "race_1"));
  expect(race).toMatchObject(keptFields(parsed("race.json").record));
  expect(formatRace(race).content).toContain("attempt 1 (recommended)");
});

test.each([
  ["race", ["1", "2", "3", "base-3"], "attempt 3 (recommended)"],
  ["split", ["0", "1", "2"], "left out: part 2 (conflicts with part 1 in c.txt)"],
])("a version 2 %s opens from its refs", async (id, names, line) => {
  const blob = sandbox.git("hash-object", "-w", sample(`${id}.json`, "v2"));
  sandbox.git("update-ref", `refs/boomerang/${id}/record`, blob);
  for (const name of ["base", ...names]) sandbox.git("update-ref", `refs/boomerang/${id}/${name}`, "HEAD");
  const race = toRace(await readRace(await openRepo(sandbox.workspace), id));
  expect(race).toMatchObject(keptFields(parsed(`${id}.json`, "v2").record));
  expect([...Object.keys(race.commits), ...Object.keys(race.bases).map((number) => `base-${number}`)]).toEqual(names);
  expect(formatRace(race).content).toContain(line);
});

function readHistory(version: string, now: number) {
  mkdirSync(sandbox.data, { recursive: true });
  copyFileSync(sample("history.jsonl", version), path.join(sandbox.data, "history.jsonl"));
  const source = `import { Registry } from "./src/fork/registry.ts";
    import { readSpend } from "./src/fork/run/spend.ts";
    import { readRatings } from "./src/race/ratings.ts";
    Date.now = () => ${now};
    console.log(JSON.stringify([await readRatings(), (await readSpend({ registry: new Registry() })).daily.toFixed(5)]));`;
  const { stdout } = Bun.spawnSync([process.execPath, "-e", source], {
    cwd: path.join(import.meta.dir, "../.."),
    env: sandbox.env,
  });
  return JSON.parse(stdout.toString());
}

test("the history of each release still gives its ratings and spend", () => {
  expect(readHistory("v2", 1798747250000)[1]).toBe("0.00168");
  expect(readHistory("v1", 1798180960000)).toMatchObject([
    [
      { model: "alpha/main", rating: 1216 },
      { model: "beta/main", rating: 1184 },
    ],
    "0.00072",
  ]);
});
