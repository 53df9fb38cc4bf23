import { expect, test } from "bun:test";
import {
  applyAttempt,
  findMarkers,
  measureRaceBytes,
  mergeChange,
  overlayFiles,
  snapshot,
} from "../../src/workspace/index.ts";
import { inStore, makeRepo, readTree, sh, startRace, useSandbox } from "./fixture.ts";

useSandbox();

test("a change is merged off the tree, with labelled markers that can be found again", async () => {
  const repo = await makeRepo("seq 20 | tee a é gone; printf '<<<<<<< HEAD\\n' > guide");
  const race = await startRace(repo);
  const { commit: to } = await race.run("sed -i 15s/.*/theirs/ a é; rm gone");
  sh(repo.root, "sed -i 2s/.*/mine/ a gone; sed -i 15s/.*/mine/ é");
  const before = readTree(repo.root);
  const request = { onto: (await snapshot(repo)).commit, from: race.base.commit, to };
  const merged = await mergeChange(repo, request);
  expect(merged.conflicts).toEqual(["gone", "é"]);
  expect(await mergeChange(repo, request)).toEqual(merged);
  expect(inStore(repo, `git rev-parse ${merged.commit}^@`)).toBe(request.onto);
  expect(inStore(repo, `git show ${merged.commit}:a | grep -v ^[0-9]`)).toBe("mine\ntheirs");
  expect(await findMarkers(repo, merged.commit, ["a", "é", "gone", "guide", "absent"])).toEqual(["é"]);
  expect(await findMarkers(repo, merged.commit, [])).toEqual([]);
  expect(readTree(repo.root)).toEqual(before);
  const text = "@@ line 13 @@\n13\n14\n<<<<<<< your-tree\nmine\n=======\ntheirs\n>>>>>>> the-attempt\n16\n17";
  expect((await applyAttempt(repo, race.id, 1).catch((error) => error)).hunks).toEqual([{ path: "é", text }]);
});

test("a conflict's hunks are bounded", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  await race.run("seq 9000 | sed s/$/x/ > a.txt");
  sh(repo.root, "seq 9000 | sed s/$/y/ > a.txt");
  const [{ text }] = (await applyAttempt(repo, race.id, 1).catch((error) => error)).hunks;
  expect([text.length < 2010, text.endsWith("y\n[…]")]).toEqual([true, true]);
});

test("one attempt's files are laid over another's", async () => {
  const repo = await makeRepo("mkdir t; echo 0 | tee code t/old");
  const race = await startRace(repo);
  const [one, two] = [await race.run("echo 1 > code"), await race.run("echo 2 | tee code t/new; rm t/old", 2)];
  const commit = await overlayFiles(repo, { onto: one.commit, from: two.commit, paths: ["t/new", "t/old"] });
  expect(inStore(repo, `git grep . ${commit} | cut -d: -f2-`)).toBe("code:1\nt/new:2");
});

test("races are measured without the user's history", async () => {
  const repo = await makeRepo("head -c 500000 /dev/urandom > committed");
  expect(await measureRaceBytes(repo)).toBe(0);
  await (await startRace(repo)).run("head -c 100000 /dev/urandom > new");
  expect(Math.round((await measureRaceBytes(repo)) / 10_000)).toBe(10);
});
