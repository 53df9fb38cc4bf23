import { expect, setSystemTime, test } from "bun:test";
import fs from "node:fs";
import { describeWarning } from "../../src/format/people/warnings.ts";
import {
  applyAttempt,
  discardRace,
  readRace,
  salvageAndSweep,
  setRaceRunning,
  surveyRaces,
  updateRace,
} from "../../src/workspace/index.ts";
import { inStore, makeRepo, sh, startProcess, startRace, useSandbox } from "./fixture.ts";

useSandbox();

test("a race survives gc, and discard removes its refs once it has ended", async () => {
  const repo = await makeRepo();
  const [old, race] = [await startRace(repo), await startRace(repo)];
  const { commit } = await race.run("echo x > b");
  const record = { task: "a\0\n%(refname) é" };
  await updateRace(repo, race.id, () => record);
  sh(repo.root, "git gc -q --prune=now; git fsck; git log --all");
  expect((await surveyRaces(repo)).races).toMatchObject([
    { id: race.id, record, attempts: { 1: commit }, state: "running" },
    { id: old.id },
  ]);
  await expect(discardRace(repo, race.id)).rejects.toThrow("still running");
  await setRaceRunning(repo, race.id, false);
  await discardRace(repo, race.id);
  expect(inStore(repo, `git for-each-ref refs/boomerang/${race.id}`)).toBe("");
  await expect(updateRace(repo, race.id, () => 1)).rejects.toThrow("no race");
  expect(await readRace(repo, "*")).toBeUndefined();
});

test("updates from two processes are all kept", async () => {
  const repo = await makeRepo();
  const { id } = await startRace(repo);
  const code = `await Promise.all(Array.from({ length: 10 }, () => ws.updateRace(repo, "${id}", ({ n = 0 }) => ({ n: n + 1 }))))`;
  await Promise.all([startProcess(repo.root, code).ended, startProcess(repo.root, code).ended]);
  expect((await readRace(repo, id)).record).toEqual({ n: 20 });
});

test("a stale lock on one of our refs is cleared", async () => {
  const repo = await makeRepo();
  const { id } = await startRace(repo);
  sh(repo.root, `touch -d yesterday ${repo.store}/refs/boomerang/${id}/record.lock`);
  expect((await updateRace(repo, id, () => "new")).record).toBe("new");
});

test("a record from a newer release is named and left alone", async () => {
  const repo = await makeRepo();
  const { id } = await startRace(repo);
  inStore(repo, `git update-ref refs/boomerang/${id}/record $(echo '{"version":4}' | git hash-object -w --stdin)`);
  await expect(readRace(repo, id)).rejects.toThrow("format version 4");
  expect((await surveyRaces(repo)).races).toEqual([]);
  expect((await salvageAndSweep(repo)).warnings.map(describeWarning)).toEqual([
    expect.stringContaining("format version 4"),
  ]);
});

test("races and idle folders expire after 14 days, unapplied work after 90, running races never", async () => {
  const repo = await makeRepo();
  const names = ["empty", "applied", "partly", "waiting", "running"];
  const races = {};
  for (const name of names) races[name] = await startRace(repo);
  const { root } = await races.empty.run(":");
  const commits = {};
  for (const name of names.slice(1)) commits[name] = (await races[name].run(`echo x | tee ${name} ${name}2`)).commit;
  await applyAttempt(repo, races.applied.id, 1);
  await applyAttempt(repo, races.partly.id, 1, { files: ["partly"] });
  for (const name of names.slice(0, -1)) await setRaceRunning(repo, races[name].id, false);
  const sweepAfter = async (days) => {
    setSystemTime(Date.now() + days * 86_400_000);
    const { expired } = await salvageAndSweep(repo).finally(() => setSystemTime());
    return Object.fromEntries(
      expired.map(({ id, commits }) => [names.find((name) => races[name].id === id), commits[1]]),
    );
  };
  expect([await sweepAfter(13), fs.existsSync(root)]).toEqual([{}, true]);
  expect([await sweepAfter(15), fs.existsSync(root)]).toEqual([
    { empty: races.empty.base.commit, applied: commits.applied },
    false,
  ]);
  expect(await sweepAfter(89)).toEqual({});
  expect(await sweepAfter(91)).toEqual({ partly: commits.partly, waiting: commits.waiting });
  expect((await surveyRaces(repo)).races.map((race) => race.id)).toEqual([races.running.id]);
});
