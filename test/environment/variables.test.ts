import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { prepareCheckoutShell } from "../../src/race/environment/checkout.ts";
import { PathMover } from "../../src/race/environment/path-mover.ts";
import { wrapShell } from "../../src/race/environment/shell.ts";
import { quoteShell } from "../../src/util/shell.ts";
import { describeUnless } from "../support/describe.ts";
import { openRepo } from "../workspace/fixture.ts";
import {
  afterTest,
  describeBothWays,
  lacks,
  makeFolder,
  makeRepo,
  open,
  openIn,
  runShell,
  setVariables,
  sh,
  takeFolder,
  useEnvironments,
} from "./fixture.ts";

useEnvironments();

const program = (file, words) => `mkdir -p ${path.dirname(file)}; echo 'echo ${words}' > ${file}; chmod +x ${file}`;

function makeTrees() {
  const base = makeFolder("mkdir -p 'my app/src' 'my app 2' 'my apple' shared copy/src; ln -s 'my app' link");
  const trees = { userRoot: `${base}/my app`, root: `${base}/copy`, directory: `${base}/copy` };
  return { base, ...trees, mover: new PathMover(trees, {}) };
}

test("moves every spelling of a path into the tree, and nothing else", () => {
  const { base, mover } = makeTrees();
  const cases = {
    "@/my app": "@/copy",
    "/usr/bin:@/my app/src:@/link/src": "/usr/bin:@/copy/src:@/copy/src",
    "-I@/my app/include -L@/link/lib -Wl,-rpath,@/link": "-I@/copy/include -L@/copy/lib -Wl,-rpath,@/copy",
    '--require "@/my app/x.js" --import=file://@/link/y.js': '--require "@/copy/x.js" --import=file://@/copy/y.js',
    "sqlite:///@/link/db?mode=ro": "sqlite:///@/copy/db?mode=ro",
    "@/shared/../my app/src": "@/copy/src",
    "src:../my app/src:../shared": "src:@/copy/src:@/shared",
  };
  for (const same of ["@/my apple", "@/my app 2/src", "@/link/../shared", "/other@/link", "http://host/x"])
    cases[same] = same;
  const fill = (text) => text.replaceAll("@", base);
  expect(Object.keys(cases).map((value) => mover.move(fill(value)))).toEqual(Object.values(cases).map(fill));
});

test("moving twice is moving once, and a quoted value reaches the shell as it is", () => {
  const { base, mover } = makeTrees();
  const piece = fc.constantFrom(`${base}/link`, `${base}/my app`, "/src", ":", " ", "-I", "'", '"', "$x", "\n", "\\");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      const moved = mover.move(pieces.join(""));
      expect(mover.move(moved)).toBe(moved);
      expect(spawnSync("sh", ["-c", `printf %s ${quoteShell(moved)}`], { encoding: "utf8" }).stdout).toBe(moved);
    }),
    { seed: 1, numRuns: 60 },
  );
});

describeBothWays("variables", (sandbox) => {
  test("point into the copy, for our commands and the attempt's shell alike", async () => {
    const repo = await makeRepo(program("scripts/greet", "user"));
    setVariables({
      PATH: `${repo.root}/scripts:${process.env.PATH}`,
      NODE_PATH: repo.root,
      GIT_DIR: repo.gitDirectory,
    });
    const attempt = await open(repo, { sandbox, attempt: 2 });
    sh("/", program(`${attempt.root}/scripts/greet`, "attempt"));
    const show = "echo $(greet) $NODE_PATH $PWD $BOOMERANG_ATTEMPT $BOOMERANG_PORT $GIT_DIR";
    const expected = `attempt ${attempt.root} ${attempt.root} 2 ${attempt.port}`;
    expect([await attempt.ours(show), await attempt.its(show)]).toEqual([expected, expected]);
    const client = { ...process.env, PATH: `${repo.root}/scripts:/usr/bin:/bin`, NODE_PATH: `${repo.root}/other` };
    const { output } = await runShell(attempt.wrapper, ["-c", "echo $(greet) $NODE_PATH"], attempt.root, client);
    expect(output).toBe(`attempt ${attempt.root}/other\n`);
  });

  test("an ignored toolchain stays usable, and the user's own build does not", async () => {
    const ignored = `${program(".tools/bin/compile", "compiled")}; ${program("target/debug/app", "stale")}`;
    const repo = await makeRepo("printf '.tools\\ntarget\\n' > .gitignore", ignored);
    setVariables({ PATH: `${repo.root}/.tools/bin:${repo.root}/target/debug:${process.env.PATH}` });
    const attempt = await open(repo, { sandbox });
    expect(await attempt.its("compile")).toBe("compiled");
    expect(await attempt.run("app")).toMatchObject({ exitCode: 127 });
    await attempt.close();
    expect(existsSync(`${attempt.root}/.tools`)).toBe(false);
  });

  test("build and temporary folders are its own, and start empty at each use", async () => {
    const shared = makeFolder();
    setVariables({ CARGO_TARGET_DIR: shared, PYTHONPYCACHEPREFIX: shared, TMPDIR: shared, MYPY_CACHE_DIR: ".cache" });
    const folder = await takeFolder(await makeRepo());
    const use = 'for d in "$CARGO_TARGET_DIR" "$PYTHONPYCACHEPREFIX" "$TMPDIR"; do ls -A $d; touch $d/x; done';
    for (const _ of [1, 2]) {
      const attempt = await openIn(folder, { sandbox });
      expect(await attempt.its(`${use}; echo $MYPY_CACHE_DIR`)).toBe(".cache");
      const temporary = await attempt.ours("echo $TMPDIR");
      expect(temporary.length).toBeLessThan(45);
      await attempt.close();
      expect(existsSync(temporary)).toBe(false);
    }
    expect(sh(shared, "ls -A")).toBe("");
  });

  test("start-up files cannot lead back into the user's tree", async () => {
    const repo = await makeRepo(program("scripts/greet", "user"));
    const rc = `export PATH=/usr/bin:/bin VIRTUAL_ENV=${repo.root}/.venv`;
    const home = makeFolder(`echo '${rc}' | tee .bash_profile > .bashrc`);
    setVariables({ HOME: home, PATH: `${repo.root}/scripts:${process.env.PATH}` });
    const attempt = await open(repo, { sandbox });
    sh("/", program(`${attempt.root}/scripts/greet`, "attempt"));
    const show = "echo $(greet) $VIRTUAL_ENV";
    const outputs = await Promise.all([
      runShell(attempt.wrapper, ["-l", "-c", `source ~/.bashrc\ncd -- "$1"\n${show}`, "opencode", attempt.root], "/"),
      runShell(attempt.wrapper, ["-c", show], "/", { ...process.env, BASH_ENV: `${home}/.bashrc` }),
      attempt.run(`bash -lc '${show}'`),
    ]);
    expect(outputs.map(({ output }) => output)).toEqual(Array(3).fill(`attempt ${attempt.root}/.venv\n`));
  });
});

test("the wrapper has the real shell's name, and is only for attempts' folders", async () => {
  const { repo, directory } = await takeFolder(await makeRepo());
  const wrapper = wrapShell(directory, "/bin/sh");
  expect([path.basename(wrapper), wrapShell(directory, wrapper)]).toEqual(["sh", wrapper]);
  expect(wrapShell(repo.root, "/bin/sh")).toBeUndefined();
  const fish = `${makeFolder()}/fish`;
  symlinkSync("/bin/sh", fish);
  expect(path.basename(wrapShell(directory, fish))).toMatch(/^(ba|z)sh$/);
});

test("a subfolder's environment runs there", async () => {
  const { root } = await makeRepo("mkdir app; touch app/x");
  const attempt = await open(await openRepo(`${root}/app`));
  expect(await attempt.its("pwd")).toBe(`${attempt.root}/app`);
});

async function checkCheckout(shell, rcFile) {
  const repo = await makeRepo();
  const home = makeFolder();
  writeFileSync(`${home}/${rcFile}`, `export VIRTUAL_ENV=${repo.root}/.venv\n`);
  setVariables({ HOME: home, ZDOTDIR: undefined, SHELL: Bun.which(shell), NODE_PATH: `${repo.root}/lib` });
  const folder = await takeFolder(repo, 3);
  const { argv, env, activate } = await prepareCheckoutShell(folder);
  afterTest(() => sh("/", `rmdir ${env.TMPDIR}`));
  const show = "echo $BOOMERANG_ATTEMPT $BOOMERANG_PORT $NODE_PATH $VIRTUAL_ENV";
  const expected = `3 ${env.BOOMERANG_PORT} ${folder.root}/lib ${folder.root}/.venv`;
  const opened = await runShell(argv[0], [...argv.slice(1), "-c", show], folder.root, { ...process.env, ...env });
  expect(opened.output).toContain(expected);
  expect(sh(home, `. ./${rcFile}; . ${activate}; ${show}`)).toBe(expected);
  expect(sh(folder.root, "git status --short")).toBe("");
}

test("a checkout's bash has the same variables, whatever its rc file sets", () => checkCheckout("bash", ".bashrc"));

describeUnless(lacks("zsh --version"), "zsh", () => {
  test("in a checkout has the same variables", () => checkCheckout("zsh", ".zshrc"));

  test("reads .zshenv before every command, which cannot lead back into the user's tree", async () => {
    const repo = await makeRepo();
    setVariables({ ZDOTDIR: makeFolder(`echo 'export VIRTUAL_ENV=${repo.root}/.venv' > .zshenv`) });
    const { directory } = await open(repo);
    const { output } = await runShell(wrapShell(directory, "zsh"), ["-c", "echo $VIRTUAL_ENV"], directory);
    expect(output).toBe(`${directory}/.venv\n`);
  });
});
