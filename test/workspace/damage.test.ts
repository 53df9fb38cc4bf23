import { expect, test } from "bun:test";
import { execFileSync, spawnSync } from "node:child_process";
import {
  applyAttempt,
  createBranch,
  discardRace,
  measureRaceBytes,
  salvageAndSweep,
  setRaceRunning,
  surveyRaces,
  undoApply,
} from "../../src/workspace/index.ts";
import { inStore, makeFolder, makeRepo, PREAMBLE, read, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const TOOLS = `object() { echo $GIT_DIR/objects/$(git rev-parse $1 | sed 's|..|&/|'); }
  empty() { file=$(object $1); rm -f $file; : > $file; }`;

async function damageOne(damage) {
  const repo = await makeRepo(undefined, "echo draft > notes; touch -d yesterday notes");
  const [bad, good] = [await startRace(repo), await startRace(repo)];
  await bad.run("echo bad > one");
  await good.run("echo good > two");
  await setRaceRunning(repo, bad.id, false);
  inStore(repo, `${TOOLS}; R=refs/boomerang/${bad.id}; ${damage}`);
  return { repo, bad, good };
}

test.each([
  ["a torn record", `git update-ref $R/record $(echo '{"version":2,"crea' | git hash-object -w --stdin)`],
  ["a record of another shape", `git update-ref $R/record $(echo '{"version":1}' | git hash-object -w --stdin)`],
  ["an empty record", "empty $R/record"],
  ["an empty commit", "empty $R/1"],
  ["a missing commit, packed", "git pack-refs --all; rm -f $(object $R/1)"],
  ["a lost base", "git update-ref -d $R/base"],
  ["torn refs", "for ref in $GIT_DIR/$R/*; do : > $ref; done"],
  ["a torn journal", "git update-ref $R/pending $(git commit-tree -m Apply -m '{' $R/base^{tree})"],
])("a race with %s is named, blocks nothing and can be discarded", async (_, damage) => {
  const { repo, bad, good } = await damageOne(damage);
  expect(await surveyRaces(repo)).toMatchObject({
    races: [{ id: good.id }],
    damaged: [{ id: bad.id, reason: expect.stringMatching(new RegExp(`${bad.id}.* is damaged`)) }],
  });
  await expect(applyAttempt(repo, bad.id, 1)).rejects.toThrow("is damaged");
  expect((await applyAttempt(repo, good.id, 1)).paths).toEqual(["two"]);
  await undoApply(repo, good.id);
  expect(await measureRaceBytes(repo)).toBeGreaterThan(0);
  expect((await salvageAndSweep(repo)).expired).toEqual([]);
  await (await startRace(repo)).run("echo new > three");
  await discardRace(repo, bad.id);
  expect((await surveyRaces(repo)).damaged).toEqual([]);
  inStore(repo, "git gc -q");
});

test.each([
  ["an attempt's tree is empty", "empty $R/1^{tree}"],
  ["an attempt's file is empty", "empty $R/1:one"],
  ["the base's tree is empty", "empty $R/base^{tree}"],
  ["the base's file is missing", "rm -f $(object $R/base:notes)"],
])("a new race with the same content is whole though %s", async (_, damage) => {
  const { repo } = await damageOne(damage);
  const race = await startRace(repo);
  await race.run("echo bad > one");
  await applyAttempt(repo, race.id, 1);
  expect([read(repo.root, "one"), inStore(repo, `git show ${race.base.commit}:notes`)]).toEqual(["bad\n", "draft"]);
});

test("damage deep in an attempt is named when it is applied, and changes nothing", async () => {
  const { repo, bad } = await damageOne("empty $R/1:one");
  await expect(applyAttempt(repo, bad.id, 1)).rejects.toThrow(`${bad.id} is damaged`);
  inStore(repo, `${TOOLS}; rm -f $(object refs/boomerang/${bad.id}/1:one)`);
  await expect(createBranch(repo, bad.id, 1, { name: "fix", message: "Fix" })).rejects.toThrow("is damaged");
  expect(sh(repo.root, "ls")).toBe("a.txt\nnotes");
  await discardRace(repo, bad.id);
});

test("empty objects that a crashed apply left do not block the next", async () => {
  const { repo, good } = await damageOne(":");
  await applyAttempt(repo, good.id, 1, { authorize: () => Promise.reject(new Error("stop")) }).catch(() => {});
  const unreferenced = inStore(repo, "git prune -n | grep commit | cut -d' ' -f1").split("\n");
  inStore(repo, `${TOOLS}; ${unreferenced.map((id) => `empty ${id}`).join("; ")}`);
  expect((await applyAttempt(repo, good.id, 1)).paths).toEqual(["two"]);
});

const withSmallDisk = (disk) => ["--dev-bind", "/", "/", "--size", String(2 ** 22), "--tmpfs", disk];
const canMount = spawnSync("bwrap", [...withSmallDisk("/tmp"), "true"]).status === 0;

test.skipIf(!canMount && !process.env.CI)(
  "on a full disk, a race that cannot record its end can be discarded",
  async () => {
    const [repo, disk] = [await makeRepo(), makeFolder()];
    const source = `${PREAMBLE}
    fs.cpSync(".", "${disk}/repo", { recursive: true });
    const repo = await ws.openRepo("${disk}/repo");
    await ws.createRace(repo, "full", (await ws.snapshot(repo)).commit, {});
    try { for (;;) fs.appendFileSync("${disk}/filler", Buffer.alloc(4096)); } catch {}
    console.log(await ws.setRaceRunning(repo, "full", false).catch(() => "refused"));
    console.log((await ws.readRace(repo, "full")).state);
    await ws.discardRace(repo, "full");
    console.log(await ws.readRace(repo, "full"));`;
    const options = { cwd: repo.root, env: { ...process.env, XDG_DATA_HOME: disk }, encoding: "utf8" };
    const said = execFileSync("bwrap", [...withSmallDisk(disk), process.execPath, "-e", source], options);
    expect(said).toBe("refused\nabandoned\nundefined\n");
  },
);
