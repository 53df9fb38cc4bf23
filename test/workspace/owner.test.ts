import { expect, test } from "bun:test";
import fs from "node:fs";
import path from "node:path";
import { isAlive, isThisProcess, ownerSchema, thisProcess } from "../../src/util/owner.ts";
import { dataDirectory } from "../../src/util/paths.ts";
import { applyAttempt, readRace, setRaceRunning } from "../../src/workspace/index.ts";
import { tryLock } from "../../src/workspace/lock.ts";
import { inStore, makeRepo, startProcess, startRace, useSandbox } from "./fixture.ts";

useSandbox();

const source = (name) => JSON.stringify(path.join(import.meta.dir, "../../src", name));

/** Runs `code` in another process, which then prints its owner and waits. */
async function withOther(repo, code, check) {
  const other = startProcess(
    repo.root,
    `${code}; console.log(JSON.stringify((await import(${source("util/owner.ts")})).thisProcess())); process.stdin.resume();`,
  );
  const kill = () => other.child.kill("SIGKILL") && other.ended;
  try {
    await check(ownerSchema.parse(JSON.parse(await other.said)), kill);
  } finally {
    await kill();
  }
}

test("an owner is alive until it is killed, whatever its host is called and wherever it ran", async () => {
  await withOther(await makeRepo(), "", async (owner, kill) => {
    const host = "another-name";
    const owners = {
      renamed: { ...owner, host },
      firstRelease: { pid: owner.pid, started: owner.started, host },
      // In another container, its pid is that of an unrelated live process here.
      container: { ...owner, host, pid: process.pid, started: undefined, namespace: "pid:[1]" },
      machine: { ...owner, host, pid: process.pid, started: undefined, boot: "another-kernel" },
    };
    const listAlive = () => Object.keys(owners).filter((name) => isAlive(owners[name]));
    const silence = () => fs.utimesSync(path.join(dataDirectory(), "owners", owner.beacon), 1, 1);
    expect(listAlive()).toEqual(Object.keys(owners));
    expect(Object.values(owners).filter(isThisProcess)).toEqual([]);
    await kill();
    expect(listAlive()).toEqual(["machine"]);
    silence();
    expect(listAlive()).toEqual([]);
  });
});

test("this process knows itself under another host name", () => {
  expect(isThisProcess({ ...thisProcess(), host: "another-name" })).toBe(true);
});

test("a race and a lock of another container are left alone while it lives, and taken over at its death", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  await race.run("echo x > new");
  const code = `await ws.createRace(repo, "theirs", "${race.base.commit}", {});
    (await import(${source("workspace/lock.ts")})).tryLock(".git/boomerang/tree.lock", { beacons: ".git/boomerang" })`;
  await withOther(repo, code, async (_, kill) => {
    const disguise = `sed 's/"host":"[^"]*"/"host":"box"/; s/"pid":[0-9]*/"pid":1/; s/"started":"[0-9]*",//; s/pid:\\[/box:[/'`;
    inStore(
      repo,
      `R=refs/boomerang/theirs/record; git update-ref $R $(git show $R | ${disguise} | git hash-object -w --stdin)
       ${disguise} -i .git/boomerang/tree.lock/*`,
    );
    expect((await readRace(repo, "theirs")).state).toBe("running");
    await expect(setRaceRunning(repo, "theirs", false)).rejects.toThrow("process 1 on box");
    expect(
      tryLock(`${repo.gitDirectory}/boomerang/tree.lock`, { beacons: `${repo.gitDirectory}/boomerang` }),
    ).toBeUndefined();
    await kill();
    expect((await readRace(repo, "theirs")).state).toBe("abandoned");
    expect((await setRaceRunning(repo, "theirs", false)).state).toBe("ended");
    expect((await applyAttempt(repo, race.id, 1)).paths).toEqual(["new"]);
  });
});
