// host: any
// What happens to stored races: a power cut, old age, and a crash followed by a new host name or folder name.
import { describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { STALL } from "../support/model.ts";
import { field } from "../support/opencode.ts";
import { findRace, LACKS_BWRAP, useHarness } from "./harness.ts";

const STORE = ".git/boomerang/races";
const DAY_MS = 86_400_000;
const oc = useHarness({ snapshots: false });
const { sandbox } = oc;

async function isolate(name: string) {
  const { chat, result } = await oc.fork(oc.writes(name), { isolate: true });
  const id = field(result, "race_id");
  return { chat, id, control: (action: string) => chat.call("fork_control", { action, id }) };
}

/** Kills OpenCode while an isolated fork has written one.txt, which is not saved yet. */
async function crashAtWork() {
  const [chat, prompt] = [await oc.chat(), oc.script(...oc.writes("one"), STALL)];
  chat.call("fork_session", { prompt, isolate: true }).catch(() => {});
  await oc.model.reached(prompt, 1);
  await oc.host.kill();
  return chat;
}

describe("a stored race", () => {
  const git = (...args: string[]) => sandbox.git(`--git-dir=${STORE}`, ...args);

  function storeBlob(ref: string, text: string): void {
    writeFileSync(path.join(sandbox.base, "blob"), text);
    git("update-ref", ref, git("hash-object", "-w", path.join(sandbox.base, "blob")));
  }

  function emptyObject(revision: string): void {
    const file = sandbox.path(`${STORE}/objects/${git("rev-parse", revision).replace(/^../, "$&/")}`);
    rmSync(file);
    writeFileSync(file, "");
  }

  const DAMAGE: Record<string, (refs: string) => void> = {
    "a torn record": (refs) => storeBlob(`${refs}/record`, git("show", `${refs}/record`).slice(0, 200)),
    "an empty record": (refs) => emptyObject(`${refs}/record`),
    "an empty commit": (refs) => emptyObject(`${refs}/1`),
    "a torn ref": (refs) => writeFileSync(sandbox.path(`${STORE}/${refs}/1`), ""),
  };

  test("with a torn or empty record, commit or ref is named, blocks nothing and can be discarded", async () => {
    const names = Object.keys(DAMAGE);
    const [whole, ...broken] = await Promise.all(["one", ...names].map((name) => isolate(name.replaceAll(" ", "-"))));
    for (const [at, { id }] of broken.entries()) DAMAGE[names[at]](`refs/boomerang/${id}`);
    const listed = await oc.expectNothingLostOrLeft(whole.chat);
    expect(await whole.control("apply")).toStartWith("Applied");
    for (const { id, control } of broken) {
      expect(listed).toContain(`${id} · damaged`);
      expect(await control("apply")).toMatch(new RegExp(`${id} (is damaged|cannot be read)`));
      expect(await control("discard")).toStartWith(`Discarded ${id}`);
    }
    expect(oc.listNewFiles()).toEqual(["one.txt"]);
    expect(await oc.expectNothingLostOrLeft(whole.chat)).not.toContain("damaged");
  });

  test("with an empty file of its change is refused by name, and the same work can be done again", async () => {
    const broken = await isolate("hollow");
    emptyObject(`refs/boomerang/${broken.id}/1:hollow.txt`);
    expect(await broken.control("apply")).toContain(`${broken.id} is damaged`);
    expect(oc.listNewFiles()).toEqual([]);
    expect(await broken.control("discard")).toStartWith("Discarded");
    expect(await (await isolate("hollow")).control("apply")).toStartWith("Applied");
    expect(sandbox.read("hollow.txt")).toBe("hollow\n");
  });

  /** Gives the commit of its attempt. */
  function age(id: string, days: number): string {
    const [refs, then] = [`refs/boomerang/${id}`, Date.now() - days * DAY_MS];
    const record = JSON.parse(git("show", `${refs}/record`));
    storeBlob(`${refs}/record`, JSON.stringify({ ...record, createdAt: then, updatedAt: then }));
    sandbox.env.GIT_COMMITTER_DATE = new Date(then).toISOString();
    const base = git("commit-tree", "-p", sandbox.git("rev-parse", "HEAD"), "-m", "Base", `${refs}/base^{tree}`);
    const work = git("commit-tree", "-p", base, "-m", "Work", `${refs}/1^{tree}`);
    delete sandbox.env.GIT_COMMITTER_DATE;
    git("update-ref", `${refs}/base`, base);
    git("update-ref", `${refs}/1`, work);
    return work;
  }

  test("with work is kept for 90 days, and a start-up sweeps it and a crashed one once", async () => {
    const [kept, gone] = await Promise.all([isolate("kept"), isolate("gone")]);
    const chat = await crashAtWork();
    age(kept.id, 89);
    const commit = age(gone.id, 91);
    const announcement = new RegExp(`${gone.id} was removed for its age.*(git fetch .*:refs/heads/rescued)`);
    await oc.restart();
    await oc.toast(announcement);
    // Nobody may have been there to see the notice.
    const listed = await oc.expectNothingLostOrLeft(chat);
    expect(listed).toContain("isolated fork, interrupted");
    expect(git("for-each-ref", `refs/boomerang/${gone.id}`)).toBe("");
    execFileSync("sh", ["-c", announcement.exec(listed)[1]], {
      cwd: sandbox.workspace,
      env: sandbox.env,
      stdio: "pipe",
    });
    expect(sandbox.git("rev-parse", "rescued")).toBe(commit);
    expect(await kept.control("apply")).toStartWith("Applied");

    const calls = await oc.traps.listGitCalls(() => chat.call("fork_control", { action: "list" }));
    // A sweep reads all races' refs again, and settling writes them.
    expect(calls.filter((line) => /for-each-ref .* refs\/boomerang\/$|update-ref/.test(line))).toEqual([
      expect.stringContaining("for-each-ref"),
    ]);
  });
});

describe("after a crash", () => {
  test.skipIf(LACKS_BWRAP)("and a new host name, the fork, the race and its locks are recovered", async () => {
    const earlier = await isolate("two");
    const holdsLock = oc.traps.hang("git *update refs/boomerang/*/applied *");
    earlier.control("apply").catch(() => {});
    await holdsLock;
    const chat = await crashAtWork();
    const seen = path.join(sandbox.base, "hostname");
    oc.confine(["--unshare-uts", "--hostname", "elsewhere"], `uname -n > ${seen}`);
    await oc.restart();
    expect(readFileSync(seen, "utf8")).toBe("elsewhere\n");
    expect(await oc.expectNothingLostOrLeft(chat)).toMatch(/isolated, race_\w+ · interrupted/);
    expect(await (await findRace(chat)).control("apply")).toStartWith("Applied");
    expect(oc.listNewFiles()).toEqual(["one.txt"]);
  });

  test("and a rename of the repository, unsaved work is salvaged, listed and applied", async () => {
    await crashAtWork();
    const workspace = path.join(sandbox.base, "renamed");
    renameSync(sandbox.workspace, workspace);
    Object.assign(sandbox, { workspace });
    Object.assign(oc, { host: oc.anotherHost() });
    await oc.restart();
    const chat = await oc.chat();
    expect(await oc.expectNothingLostOrLeft(chat)).toMatch(
      /^This chat has no forks.\nrace_\w+ · another chat's · nothing applied · .*interrupted/,
    );
    expect(await (await findRace(chat)).control("apply")).toStartWith("Applied");
    expect(oc.listNewFiles()).toEqual(["one.txt"]);
    await oc.expectNothingLostOrLeft(chat);
  });
});
