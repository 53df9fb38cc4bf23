import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import path from "node:path";
import { labelNote } from "../../src/format/people/race-notes.ts";
import { dataDirectory } from "../../src/util/paths.ts";
import { describeUnless } from "../support/describe.ts";
import { openRepo } from "../workspace/fixture.ts";
import { makeFolder, makeRepo, open, read, sandboxProblem, setVariables, sh, useEnvironments } from "./fixture.ts";

useEnvironments();

/** Prints the files that could be written. */
const write = (...files) => `for f in ${files.join(" ")}; do (echo new > $f) 2>/dev/null && echo $f; done; true`;

describeUnless(sandboxProblem, "the sandbox", () => {
  test("shows the copy at the user's path, and keeps writes from their tree, rivals and our data", async () => {
    const repo = await makeRepo();
    const [attempt, rival] = [await open(repo, { sandbox: true }), await open(repo, { attempt: 2 })];
    const denied = [`${rival.root}/x`, `${attempt.root}.state/x`, `${dataDirectory()}/history.jsonl`, attempt.wrapper];
    const allowed = [`${process.env.HOME}/cache`, `${repo.root}/a.txt`, `${repo.gitDirectory}/x`];
    for (const run of [attempt.its, attempt.ours])
      expect(await run(write(...denied, ...allowed))).toBe(allowed.join("\n"));
    expect(read(attempt.root, "a.txt")).toBe("new\n");
    expect([sh(repo.root, "git status --short"), existsSync(`${repo.gitDirectory}/x`)]).toEqual(["", false]);
  });

  test("git works at both paths, in a submodule too, and the network is the user's", async () => {
    const inner = await makeRepo();
    const repo = await makeRepo(`seq 3 > a.txt; git -c protocol.file.allow=always submodule -q add ${inner.root} sub`);
    const attempt = await open(repo, { sandbox: true });
    for (const folder of [attempt.root, repo.root]) {
      const script = `cd ${folder}; echo x >> a.txt; git commit -qam edit; git log --format=%s main; git -C sub log --format=%s`;
      expect(await attempt.its(script)).toBe("first\nfirst");
    }
    using server = Bun.serve({ hostname: "127.0.0.1", port: attempt.port, fetch: () => new Response("hello") });
    const get = `${process.execPath} -e 'console.log(await (await fetch("${server.url}")).text())'`;
    expect(await attempt.ours(get)).toBe("hello");
  });

  test("protects a linked worktree's git folder, with a subfolder opened", async () => {
    const main = await makeRepo("mkdir app; touch app/x", "git worktree add -q linked");
    const repo = await openRepo(`${main.root}/linked/app`);
    const attempt = await open(repo, { sandbox: true });
    const files = [`${repo.commonDirectory}/hooks/pre-commit`, `${repo.gitDirectory}/HEAD`];
    expect(await attempt.its(`${write(...files)}; pwd; git log --format=%s main`)).toBe(`${attempt.root}/app\nfirst`);
  });

  test("when the workspace is the home folder, its toolchains and caches stay as they are", async () => {
    const tracked = "mkdir -p notes .config/mine; echo old | tee .profile notes/a > .config/mine/rc";
    const ignored = "mkdir -p .cache .config/other Photos .local/bin; echo 'echo tool' > .local/bin/tool";
    const ignore = "printf '.cache\\n.local\\nother\\nPhotos\\n' > .gitignore";
    const repo = await makeRepo(`${tracked}; ${ignore}`, `${ignored}; chmod +x .local/bin/tool`);
    const home = repo.root;
    setVariables({ HOME: home, XDG_DATA_HOME: `${home}/.local/share`, PATH: `${home}/.local/bin:${process.env.PATH}` });
    const attempt = await open(repo, { sandbox: true });
    const allowed = [".profile", "notes/a", ".config/mine/rc", ".config/other/x", ".cache/x"];
    const denied = ["new", "Photos/x", ".git/x", ".local/share/opencode-boomerang/x"];
    expect(await attempt.its(`cd; ${write(...denied, ...allowed)}`)).toBe(allowed.join("\n"));
    expect(await attempt.its("tool; echo $HOME; git log --format=%s main")).toBe(`tool\n${home}\nfirst`);
    expect([sh(home, "git status --short"), read(home, ".cache/x")]).toEqual(["", "new\n"]);
    expect(sh(attempt.root, "git diff --name-only")).toBe(".config/mine/rc\n.profile\nnotes/a");
  });
});

/** Asks in a new process, since the answer is kept, with a stand-in for bwrap. */
function choose(standIn) {
  const PATH = makeFolder(standIn ? `printf '#!/bin/sh\\n%s\\n' '${standIn}' > bwrap; chmod +x bwrap` : ":");
  const source = (file) => JSON.stringify(path.join(import.meta.dir, "../../src", file));
  const code = `import { decideSandbox } from ${source("race/permissions.ts")};
    import { RACE_TEXT } from ${source("format/model/race.ts")};
    const app = (sandbox) => ({ host: { notify() {} }, options: { race: { sandbox } }, registry: { part: () => ({}) } });
    const answers = ["off", "auto", "required"].map((mode) => decideSandbox(app(mode), RACE_TEXT).catch(String));
    console.log(JSON.stringify(await Promise.all(answers)));`;
  return JSON.parse(spawnSync(process.execPath, ["-e", code], { env: { PATH }, encoding: "utf8" }).stdout);
}

describeUnless(process.platform !== "linux" && "it is about bubblewrap", "a sandbox that does not hold", () => {
  test.each([
    ["", /not on PATH. Install bubblewrap/],
    ['echo "No permissions to create a new namespace" >&2; exit 1', /No permissions.*user namespaces/],
    ['while [ "$1" != -- ]; do shift; done; shift; exec "$@"', /a write that it must stop went through/],
    ["exit 0", /a write that it must allow failed/],
  ])("is not used, and says why: %s", (standIn, why) => {
    const [off, auto, required] = choose(standIn);
    expect(off).toEqual({ sandbox: false, notes: [] });
    expect([auto.sandbox, auto.notes.map(labelNote)]).toEqual([false, [expect.stringMatching(why)]]);
    expect(required).toMatch(/^Refusal: race.sandbox is "required"/);
    expect(required).toMatch(why);
  });
});
