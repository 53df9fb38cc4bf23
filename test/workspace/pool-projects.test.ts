import { expect, test } from "bun:test";
import fs from "node:fs";
import { describeWarning } from "../../src/format/people/warnings.ts";
import { acquireWorktree } from "../../src/workspace/pool/acquire.ts";
import {
  inStore,
  makeFolder,
  makeRepo,
  openRepo,
  read,
  readTree,
  setEnv,
  sh,
  startRace,
  useSandbox,
} from "./fixture.ts";

useSandbox();

const PACKAGE = "mkdir -p src/app; echo 'VALUE = 1' > src/app/__init__.py";
const SITE = "site=$(echo $venv/lib/python*/site-packages)";
const IMPORT = "-c 'import app; print(app.VALUE)'";

/** A launcher as pip writes it. */
const LAUNCHER = `printf '#!%s/bin/python\\nimport sys, app\\nprint(sys.prefix, app.VALUE)\\n' "$PWD/$venv" > $venv/bin/tool; chmod +x $venv/bin/tool`;

test("a virtualenv becomes the attempt's own, with its editable install", async () => {
  const repo = await makeRepo(
    `${PACKAGE}; printf '.venv\\n__pycache__\\n*.egg-info\\n*.so\\n_version.py\\n' > .gitignore`,
    `venv=.venv; python3 -m venv --without-pip $venv; ${SITE}; ${LAUNCHER}
     echo "import __editable___app_finder" > $site/__editable__.app.pth
     echo "import sys; sys.path.append('$PWD/src')" > $site/__editable___app_finder.py
     printf '%s/src\\n.' $PWD > $site/app.egg-link; echo $PWD-sibling > $site/other.pth
     mkdir $site/app-1.dist-info src/app.egg-info; echo '{"url": "file://'$PWD'"}' > $site/app-1.dist-info/direct_url.json
     touch src/app.egg-info/PKG-INFO src/app/_version.py src/app/fast.cpython-311-x86_64-linux-gnu.so src/libplain.so
     .venv/bin/tool`,
  );
  const before = readTree(repo.root);
  const worktree = await (await startRace(repo)).acquire();
  const naming = Object.entries(readTree(worktree.root)).filter(([, content]) => content.includes(repo.root));
  expect(naming.map(([file]) => file)).toEqual([expect.stringMatching(/other\.pth$/)]);
  expect(fs.readdirSync(`${worktree.root}/src`, { recursive: true }).sort()).toEqual([
    "app",
    "app.egg-info",
    "app.egg-info/PKG-INFO",
    "app/__init__.py",
    "app/_version.py",
    "app/fast.cpython-311-x86_64-linux-gnu.so",
  ]);
  expect(worktree.warnings.map(describeWarning)).toEqual([expect.stringMatching(/needs a rebuild: src\/app\/fast/)]);

  sh(worktree.root, "echo 'VALUE = 2' > src/app/__init__.py");
  expect(
    sh(worktree.root, `.venv/bin/tool; . .venv/bin/activate; command -v python; python ${IMPORT}`).split("\n"),
  ).toEqual([`${worktree.root}/.venv 2`, `${worktree.root}/.venv/bin/python`, "2"]);
  expect((await worktree.save()).ignored).toBeUndefined();
  expect(readTree(repo.root)).toEqual(before);
  await worktree.release();
});

test("pip installs into the attempt's virtualenv, and the next test run does not see it", async () => {
  const repo = await makeRepo("echo env/ > .gitignore", "mkdir api; touch api/x; python3 -m venv api/env");
  const wheels = makeFolder(`mkdir dep-1.dist-info; touch dep.py dep-1.dist-info/RECORD
    printf 'Metadata-Version: 2.1\\nName: dep\\nVersion: 1\\n' > dep-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > dep-1.dist-info/WHEEL
    python3 -m zipfile -c dep-1-py3-none-any.whl dep.py dep-1.dist-info`);
  const before = readTree(repo.root);
  const race = await startRace(repo);
  const { root, commit, warnings } = await race.run(
    `api/env/bin/pip install -q --no-index ${wheels}/*.whl; api/env/bin/python -c 'import dep'`,
  );
  expect(readTree(repo.root)).toEqual(before);
  expect(warnings.map(describeWarning)).toEqual([
    expect.stringMatching(/tests run without them: api\/env.*dep-1.dist-info\. /),
  ]);
  const scratch = await acquireWorktree(repo, { raceId: race.id, attempt: 1, commit, scratch: true });
  expect(scratch.root).toBe(root);
  expect(() => sh(root, "api/env/bin/python -c 'import dep'")).toThrow("No module named 'dep'");
  await scratch.release();
});

test.each([
  ["that ignores itself", "venv=py; python3 -m venv --without-pip $venv; echo '*' > $venv/.gitignore"],
  ["that nothing ignores", "venv=py; python3 -m venv --without-pip $venv"],
  ["inside an ignored folder", "venv=ignored/py; python3 -m venv --without-pip $venv"],
  ["linked from outside", "venv=ignored; python3 -m venv --without-pip $PWD-venv; ln -s $PWD-venv $venv"],
  [
    "made through a link to the tree",
    "ln -s $PWD $PWD-link; cd $PWD-link; venv=ignored; python3 -m venv --without-pip $PWD/$venv",
  ],
])("so does a virtualenv %s, also in a folder with a space in its path", async (_, create) => {
  const repo = await makeRepo(
    `${PACKAGE}; printf 'ignored\\n__pycache__\\n' > .gitignore`,
    `${create}; ${SITE}; ${LAUNCHER}; echo $PWD/src > $site/app.pth`,
  );
  const venv = /venv=([\w/]+)/.exec(create)[1];
  const saved = setEnv({ XDG_DATA_HOME: `${makeFolder()}/Application Support` });
  try {
    const worktree = await (await startRace(repo)).acquire();
    sh(worktree.root, "echo 'VALUE = 2' > src/app/__init__.py");
    expect(sh(worktree.root, `${venv}/bin/tool; . ${venv}/bin/activate; command -v python; git status -s`)).toBe(
      `${worktree.root}/${venv} 2\n${worktree.root}/${venv}/bin/python\n M src/app/__init__.py`,
    );
    await worktree.release();
  } finally {
    setEnv(saved);
  }
});

test("a virtualenv that git tracks is not rewritten, and the attempt is warned", async () => {
  const worktree = await (await startRace(await makeRepo("python3 -m venv --without-pip py"))).acquire();
  expect(worktree.warnings.map(describeWarning)).toEqual([expect.stringContaining("Git tracks the virtualenv py")]);
  await worktree.release();
});

test("pnpm's launchers name the attempt, vendored packages come along, and build output does not", async () => {
  const repo = await makeRepo(
    "printf 'vendor/\\ntarget/\\n*.o\\n.env\\ndata/\\n.DS_Store\\n__pycache__\\n*.log\\n' > .gitignore; mkdir src; touch src/a",
    `mkdir -p node_modules/.bin vendor target data src/__pycache__
     printf '#!/bin/sh\\nexport NODE_PATH="%s/node_modules/.pnpm/node_modules:/elsewhere"\\necho $NODE_PATH' $PWD > node_modules/.bin/tool
     chmod +x node_modules/.bin/tool
     touch vendor/modules.txt target/app src/a.o src/.env data/rows .DS_Store src/__pycache__/a.pyc a.log`,
  );
  const worktree = await (await startRace(repo)).acquire();
  expect(sh(worktree.root, "node_modules/.bin/tool")).toBe(
    `${worktree.root}/node_modules/.pnpm/node_modules:/elsewhere`,
  );
  expect(Object.keys(readTree(worktree.root)).sort()).toEqual([
    ".gitignore",
    "node_modules/.bin/tool",
    "src/a",
    "vendor/modules.txt",
  ]);
  expect(worktree.leftOut).toEqual(["src/.env", "data/", "a.log", "target/"]);
  await worktree.release();
});

test("ignored instructions and skills come along, and a change to them is noticed", async () => {
  const wanted = [
    "CLAUDE.md",
    "CLAUDE.local.md",
    "app/CONTEXT.md",
    ".claude/skills/s/SKILL.md",
    ".agents/skills/t/SKILL.md",
  ];
  wanted.push("private/rules/a.md", "private/global.md", "app/private/near.md", "private/key");
  const unwanted = [".claude/worktrees/w/file", "private/rules/b.txt", "private/other.md"];
  const repo = await makeRepo(
    `printf 'CLAUDE*\\nCONTEXT.md\\n.claude\\n.agents\\nprivate\\n' > .gitignore; mkdir app; touch app/a
     echo '{ /* mine */ "instructions": ["**/rules/*.md", "private/near.md", "../out",], "x": "{file:private/key}" }' > opencode.jsonc`,
    `for f in ${[...wanted, ...unwanted].join(" ")}; do mkdir -p $(dirname $f); echo 1 > $f; done`,
  );
  const config = makeFolder(`mkdir opencode; echo '{"instructions": ["private/global.md"]}' > opencode/opencode.json`);
  const saved = setEnv({ XDG_CONFIG_HOME: config });
  try {
    const opened = await openRepo(`${repo.root}/app`);
    const changedAfter = async (script) => {
      sh(repo.root, script);
      const worktree = await (await startRace(opened)).acquire();
      expect([...wanted, ...unwanted].filter((file) => fs.existsSync(`${worktree.root}/${file}`))).toEqual(wanted);
      await worktree.release();
      return worktree.configChanged;
    };
    expect(await changedAfter(":")).toBe(false);
    expect(await changedAfter("echo {} > .claude/settings.local.json")).toBe(false);
    expect(await changedAfter("echo 2 > .claude/skills/s/SKILL.md")).toBe(true);
    expect(await changedAfter("echo 2 > private/rules/a.md")).toBe(true);
  } finally {
    setEnv(saved);
  }
});

test("the attempt's git has the user's settings for the file system, and no others", async () => {
  const settings = { ignoreCase: "true", fileMode: "false", precomposeUnicode: "false" };
  const set = Object.entries(settings).map(([name, value]) => `git config core.${name} ${value}`);
  const repo = await makeRepo(
    undefined,
    `${set.join("\n")}; git config alias.mine status; git remote add origin /none`,
  );
  const worktree = await (await startRace(repo)).acquire();
  for (const [name, value] of Object.entries(settings))
    expect(sh(worktree.root, `git config core.${name}`)).toBe(value);
  expect(sh(worktree.root, "git config alias.mine || git remote")).toBe("");
  await worktree.release();
});

test("in a partial clone an attempt can read history and build on an old branch, but cannot push", async () => {
  const origin = await makeRepo(
    "echo first > a",
    `git config uploadpack.allowFilter true; git checkout -qb side; echo side > s; git add s; git commit -qm side
     echo later > s; git commit -qam later; git checkout -q main; echo second > a; git commit -qam second`,
  );
  const repo = await openRepo(makeFolder(`git clone -q --filter=blob:none file://${origin.root} .`));
  const before = readTree(`${repo.gitDirectory}/objects/pack`);
  const race = await startRace(repo);
  const worktree = await race.acquire();
  expect([sh(worktree.root, "git show HEAD~:a"), worktree.warnings]).toEqual(["first", []]);
  expect(readTree(`${repo.gitDirectory}/objects/pack`)).toEqual(before);
  sh(worktree.root, "git push $(git remote) HEAD:refs/heads/pushed && exit 1; git merge -q origin/side");
  expect(inStore(repo, `git show ${(await worktree.save()).commit}:s`)).toBe("later");
  await worktree.release();

  sh(repo.root, "git config --unset remote.origin.url");
  const cutOff = await race.acquire(2);
  expect(cutOff.warnings.map(describeWarning)).toEqual([
    expect.stringContaining("old versions of files cannot be read"),
  ]);
  await cutOff.release();
});

test("other attempts can be read as revisions, and are not taken for the attempt's own work", async () => {
  const repo = await makeRepo();
  const race = await startRace(repo);
  const first = await race.run("echo one > one");
  const request = { raceId: race.id, attempt: 2, commit: race.base.commit };
  const worktree = await acquireWorktree(repo, { ...request, revisions: { "attempt/1": first.commit } });
  sh(worktree.root, "git show attempt/1:one > two; git branch look attempt/1");
  expect([read(worktree.root, "two"), (await worktree.save()).warnings]).toEqual(["one\n", []]);
  await worktree.release();
  await expect(acquireWorktree(repo, { ...request, revisions: { "../x": first.commit } })).rejects.toThrow(
    'got "../x"',
  );
});
