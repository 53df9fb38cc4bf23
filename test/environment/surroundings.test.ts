// What a project takes from its path: the folders beside it, its Compose name, and tools' approvals.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import path from "node:path";
import { redirect } from "../../src/fork/guard/worktree-rules.ts";
import { RACE_TEXT } from "../../src/format/model/race.ts";
import { confine } from "../../src/race/environment/sandbox.ts";
import { findNamedSiblings, linkSiblings } from "../../src/race/environment/siblings.ts";
import { runSetup } from "../../src/race/worktree.ts";
import { describeUnless } from "../support/describe.ts";
import { openRepo } from "../workspace/fixture.ts";
import {
  describeBothWays,
  lacks,
  makeFolder,
  makeRepo,
  open,
  openIn,
  read,
  runShell,
  sandboxProblem,
  setVariables,
  sh,
  takeFolder,
  useEnvironments,
} from "./fixture.ts";

useEnvironments();

async function makeSiblings() {
  const base =
    makeFolder(`mkdir shared cache 'my data' 1; echo old | tee shared/a 'my data/b' > settings.json; touch go.work
    cp -R ${(await makeRepo("echo 'cat ../shared/a' > test.sh; mkdir src cache; touch cache/x; echo ../cache/x > src/a")).root} app`);
  return { base, repo: await openRepo(`${base}/app`) };
}

describeBothWays("what lies beside the tree", (sandbox) => {
  test("is found, and only the sandbox keeps it from being written", async () => {
    const { base, repo } = await makeSiblings();
    const protectedPaths = await findNamedSiblings(repo.root, []);
    const attempt = await open(repo, { sandbox, protectedPaths });
    expect(await attempt.ours("sh test.sh; cat '../my data/b' ../settings.json")).toBe("old\nold\nold");
    expect((await attempt.run("ls ../go.work || ls ../app")).exitCode).not.toBe(0);
    const files = ["../shared/a", "../cache/a", `${base}/shared/a`, `${base}/cache/a`];
    const written = await attempt.its(`for f in ${files.join(" ")}; do (echo new > $f) 2>/dev/null && echo $f; done`);
    expect(written.split("\n")).toEqual(sandbox ? [`${base}/cache/a`] : files);
    expect(read(base, "shared/a")).toBe(sandbox ? "old\n" : "new\n");
  });
});

describeUnless(sandboxProblem, "a sibling that is a relative link", () => {
  test("is found in the sandbox, and cannot be written", async () => {
    const base = makeFolder(`mkdir real work; echo old > real/a; ln -s ../real work/shared; git init -q work/app`);
    const repo = await openRepo(`${base}/work/app`);
    const attempt = await open(repo, {
      sandbox: true,
      protectedPaths: await findNamedSiblings(repo.root, ["../shared"]),
    });
    expect(await attempt.ours("(echo new > ../shared/a) 2>/dev/null; cat ../shared/a")).toBe("old");
  });
});

test("a file tool reaches a sibling by its real path, which the rules know", async () => {
  const { base, repo } = await makeSiblings();
  const { root } = await open(repo);
  const reach = (file) => redirect(file, root, { root, userRoot: repo.root });
  expect(["../shared/a", "test.sh", "/etc/hosts"].map(reach)).toEqual([`${base}/shared/a`, "test.sh", "/etc/hosts"]);
});

test("each environment has a Compose project of its own, whatever the user's variables and rc files say", async () => {
  const home = makeFolder("echo 'export COMPOSE_PROJECT_NAME=shop' > .bash_profile");
  setVariables({ COMPOSE_PROJECT_NAME: "shop", HOME: home });
  const folder = await takeFolder(await makeRepo());
  const teardown = `echo $COMPOSE_PROJECT_NAME > ${home}/torn-down`;
  const [attempt, show] = [await openIn(folder, { teardown }), "echo $COMPOSE_PROJECT_NAME"];
  const name = await attempt.its(show);
  expect(name).toMatch(/^boomerang-1-[a-z0-9]+$/);
  expect((await runShell(attempt.wrapper, ["-l", "-c", show], folder.root)).output).toEndWith(`${name}\n`);
  await attempt.close();
  expect(read(home, "torn-down")).toBe(`${name}\n`);
  expect(await (await openIn(folder)).ours(show)).not.toBe(name);
});

describeUnless(lacks("direnv version"), "direnv", () => {
  test("runs the .envrc that the user approved and no other, and forgets the worktree afterwards", async () => {
    const repo = await makeRepo("echo 'export GREETING=hello' > .envrc");
    const command = "direnv exec . printenv GREETING 2>/dev/null";
    expect((await (await open(repo, { attempt: 2 })).run(command)).exitCode).toBe(1);
    const listApprovals = () => sh(process.env.XDG_DATA_HOME, "ls direnv/allow");
    sh(repo.root, "direnv allow");
    const before = listApprovals();
    const folder = await takeFolder(repo);
    const attempt = await openIn(folder);
    expect(await attempt.ours(command)).toBe("hello");
    await attempt.its("echo 'export MORE=1' >> .envrc");
    await attempt.close();
    expect([(await (await openIn(folder)).run(command)).exitCode, listApprovals()]).toEqual([1, before]);
  });
});

test("mise is told to trust a worktree only where the user trusts their own folder", async () => {
  const [repo, other] = [await makeRepo("mkdir web; touch web/mise.toml"), await makeRepo()];
  const state = makeFolder(`mkdir trusted-configs; ln -s ${repo.root}/web trusted-configs/web-1`);
  setVariables({ MISE_STATE_DIR: state });
  const [attempt, untrusted] = [await open(repo), await open(other)];
  const show = "echo $MISE_TRUSTED_CONFIG_PATHS";
  expect([await attempt.its(show), await untrusted.its(show)]).toEqual([path.join(attempt.root, "web"), ""]);
  expect(existsSync(`${attempt.root}/web/mise.toml`)).toBe(true);
});

test("a setup that such a tool refuses fails with the way out", async () => {
  const attempt = await open(await makeRepo());
  const command = "echo '/w/.envrc is blocked'; exit 1";
  const setUp = runSetup({ options: { timeoutMinutes: 1 } }, attempt, command, { text: RACE_TEXT });
  await expect(setUp).rejects.toThrow(/exit 1.*is blocked; hint: .*`direnv allow`/);
});

describeUnless(sandboxProblem, "a tree at the top of the file system", () => {
  test("has all of it for siblings, read-only, and the sandbox still starts", async () => {
    const { root, directory } = await takeFolder(await makeRepo());
    const layout = { userRoot: "/usr", root, directory, folder: makeFolder() };
    const [program, ...args] = confine(linkSiblings(layout));
    const check = "test -f ../etc/passwd && test ! -w ../tmp && test -w /tmp";
    expect((await runShell(program, [...args, "sh", "-c", check], root)).exitCode).toBe(0);
  });
});
